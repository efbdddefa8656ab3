//! Takes what a running tool reports to its run's readers, with the call's secrets masked.

use std::sync::{Arc, Weak};

use serde_json::Value;

use super::site::Site;
use crate::Slot;
use crate::record::{ResolvedCall, Secrets, StreamMask};
use crate::runtime::run::events::Event;
use crate::runtime::run::state::RunState;
use crate::sync::BoxFuture;
use crate::tool::{Follower, Mask};

struct OfCall {
    /// Weak, so that a context which the tool keeps does not keep the run open.
    run: Weak<RunState>,
    slot: Slot,
    secrets: Option<Arc<dyn Fn() -> Arc<Secrets> + Send + Sync>>,
}

#[inline]
pub(super) fn follower(site: &Site, slot: Slot, resolved: &ResolvedCall) -> Option<Arc<dyn Follower>> {
    if site.run.is_none() && !resolved.has_secrets() {
        return None;
    }
    let secrets = resolved.has_secrets().then(|| Arc::new(resolved.secrets()));
    Some(following(site, slot, secrets.map(|secrets| move || Arc::clone(&secrets))))
}

#[inline]
pub(super) fn following(
    site: &Site,
    slot: Slot,
    secrets: Option<impl Fn() -> Arc<Secrets> + Send + Sync + 'static>,
) -> Arc<dyn Follower> {
    let run = site.run.as_ref().map(Arc::downgrade).unwrap_or_default();
    Arc::new(OfCall { run, slot, secrets: secrets.map(|secrets| Arc::new(secrets) as _) })
}

impl Follower for OfCall {
    fn progress(&self, mut update: Value) {
        let Some(run) = self.run.upgrade() else { return };
        run.events.announce(|| {
            if let Some(secrets) = &self.secrets {
                secrets().scrub_value(&mut update);
            }
            Event::Progress { slot: self.slot, update }
        });
    }

    fn output(&self, text: &str) {
        if let Some(run) = self.run.upgrade() {
            run.events.announce(|| Event::Output { slot: self.slot, text: text.to_owned() });
        }
    }

    fn room(&self) -> Option<BoxFuture<'static, ()>> {
        self.run.upgrade()?.events.room()
    }

    fn mask(&self) -> Option<Box<dyn Mask>> {
        Some(Box::new(StreamMask::new(self.secrets.clone()?)))
    }
}
