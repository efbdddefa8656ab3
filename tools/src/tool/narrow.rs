//! Settings that depend on a call's arguments.
//!
//! A call with fewer effects than its tool declares is made with a copy of the tool that declares only
//! those. So policy, sandbox, retry and the journal need not know of narrowing.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{OfArguments, Tool};
use crate::effect::Effects;
use crate::schema::Decoder;

pub(super) fn of_arguments<A: DeserializeOwned, T: Default>(
    decoder: Arc<Decoder>,
    hook: impl Fn(&A) -> T + Send + Sync + 'static,
) -> OfArguments<T> {
    Arc::new(move |input| {
        let answer = || decoder.decode(input).map(|arguments| hook(&arguments)).unwrap_or_default();
        catch_unwind(AssertUnwindSafe(answer)).unwrap_or_default()
    })
}

impl Tool {
    #[inline]
    fn narrowed(&self) -> &[(Effects, Self)] {
        if self.settings().effects_for.is_none() {
            return &[];
        }
        self.0.narrowed.0.get_or_init(|| {
            let with = |part: Effects| {
                self.changed(|it| (it.settings.effects, it.settings.effects_for) = (part.to_vec(), None))
            };
            Effects::of(self.effects()).parts().map(|part| (part, with(part))).collect()
        })
    }

    /// The tool as it is for a call with these effects. Anything but a part of its own leaves it as declared.
    #[inline]
    pub(crate) fn with_only(&self, effects: Effects) -> &Self {
        self.narrowed().iter().find(|(part, _)| *part == effects).map_or(self, |(_, tool)| tool)
    }

    /// The tool as it is for a call with these checked arguments.
    #[inline]
    pub(crate) fn for_arguments(&self, input: &str) -> &Self {
        self.settings().effects_for.as_ref().map_or(self, |hook| self.with_only(Effects::of(&hook(input))))
    }

    /// The tool as any call may find it.
    pub(crate) fn forms(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.narrowed().iter().map(|(_, tool)| tool))
    }

    /// The limit on an attempt with these checked arguments, which is never more than `limit`.
    #[inline]
    pub(crate) fn timeout_within(&self, limit: Option<Duration>, input: &str) -> Option<Duration> {
        let Some(hook) = &self.settings().timeout_for else { return limit };
        hook(input).filter(|asked| !asked.is_zero()).into_iter().chain(limit).min()
    }
}
