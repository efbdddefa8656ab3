//! Where a call is made: the runtime's settings, the tools in reach and the run, if there is one.

use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use crate::journal::{CallLog, Fact, Ledger};
use crate::record::{Learnt, Timestamp};
use crate::runtime::config::Config;
use crate::runtime::error::RunError;
use crate::runtime::halt::Halt;
use crate::runtime::run::events::Event;
use crate::runtime::run::state::RunState;
use crate::sync::Signal;
use crate::tool::{Environment, Resolved};
use crate::{Slot, Tool, ToolSet};

/// A write that runs on keeps it alive. Outside a run, all that concerns the run does nothing.
#[repr(C)]
pub(crate) struct Site {
    pub config: Arc<Config>,
    pub tools: ToolSet,
    pub environment: Arc<Environment>,
    pub run: Option<Arc<RunState>>,
    pub purpose: Purpose,
    /// For inner calls.
    pub within: Option<Box<Within>>,
    /// The run's next turn waits for this, and so for every write of this one.
    _turn: Option<OwnedMutexGuard<()>>,
    /// Keeps the reference counts of different threads' sites out of one cache line.
    _apart: [u8; 64],
}

pub(crate) struct Within {
    /// The site of the turn's own calls.
    root: Arc<Site>,
    /// The secrets of the body, while it runs.
    pub learnt: Option<Arc<Learnt>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Calls,
    /// It goes on although the run was cancelled or aborted.
    Rollback,
    /// It only looks, so nothing is noted.
    Preview,
}

impl Site {
    pub fn outside_runs(config: &Arc<Config>) -> Arc<Self> {
        let (tools, environment) = (config.tools.clone(), Arc::new(config.environment.clone()));
        let (config, purpose) = (Arc::clone(config), Purpose::Calls);
        Arc::new(Self { config, tools, environment, run: None, purpose, within: None, _turn: None, _apart: [0; 64] })
    }

    pub fn in_run(
        run: &Arc<RunState>,
        tools: ToolSet,
        purpose: Purpose,
        turn: Option<OwnedMutexGuard<()>>,
    ) -> Arc<Self> {
        let (config, environment, run) = (Arc::clone(&run.config), Arc::clone(&run.environment), Some(Arc::clone(run)));
        Arc::new(Self { config, tools, environment, run, purpose, within: None, _turn: turn, _apart: [0; 64] })
    }

    /// The site for the calls that the body of `outer` makes of the tool `name`: one that it uses, or
    /// else one of the run's. A body that only reads was given no room for more.
    pub fn inside(self: &Arc<Self>, outer: &Tool, name: &str, learnt: Option<Arc<Learnt>>) -> Arc<Self> {
        let root = self.root();
        let is_runs = outer.uses().get(name).is_none()
            && root.tools.get(name).is_some_and(|it| it.is_read_only() || !outer.is_read_only());
        let tools = if is_runs { &root.tools } else { outer.uses() };
        self.with(tools.clone(), learnt)
    }

    /// The same site, for undos.
    pub fn rolling_back(self: &Arc<Self>) -> Arc<Self> {
        let tools = self.run.as_ref().map_or_else(|| self.root().tools.clone(), |run| run.known_tools());
        let (config, environment, run) = (Arc::clone(&self.config), Arc::clone(&self.environment), self.run.clone());
        Arc::new(Self {
            config,
            tools,
            environment,
            run,
            purpose: Purpose::Rollback,
            within: None,
            _turn: None,
            _apart: [0; 64],
        })
    }

    /// The site at which a stored call was made.
    pub fn of_call(self: &Arc<Self>, slot: Slot) -> Arc<Self> {
        let Some(parent) = slot.parent() else { return Arc::clone(self.root()) };
        let site = self.of_call(parent);
        let name =
            |slot| self.read(slot, |log| log.resolved.as_ref().map_or(log.call.name(), |it| &it.tool).to_owned());
        match (name(parent).and_then(|outer| site.tools.get(&outer).cloned()), name(slot)) {
            (Some(outer), Some(name)) => site.inside(&outer, &name, None),
            _ => site.with(ToolSet::new(), None),
        }
    }

    fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.within.as_ref().map_or(self, |within| &within.root)
    }

    fn with(self: &Arc<Self>, tools: ToolSet, learnt: Option<Arc<Learnt>>) -> Arc<Self> {
        let (config, environment, run) = (Arc::clone(&self.config), Arc::clone(&self.environment), self.run.clone());
        let within = Some(Box::new(Within { root: Arc::clone(self.root()), learnt }));
        Arc::new(Self { config, tools, environment, run, purpose: self.purpose, within, _turn: None, _apart: [0; 64] })
    }

    /// Whether someone will come back to a call that waits.
    pub fn can_wait(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.can_wait)
    }

    pub fn read<T>(&self, slot: Slot, look: impl FnOnce(&CallLog) -> T) -> Option<T> {
        self.ledger()?.read(|history| history.call(slot).map(look))
    }

    /// Why nothing more can be stored, if it cannot.
    pub fn fault(&self) -> Option<RunError> {
        self.ledger()?.health().err().map(Into::into)
    }

    #[inline(always)]
    pub fn resolve(&self, name: &str) -> Option<Resolved<'_>> {
        self.tools.resolve(name, self.config.repair)
    }

    pub fn ledger(&self) -> Option<&Arc<Ledger>> {
        self.run.as_ref().map(|run| &run.ledger)
    }

    pub fn is_durable(&self) -> bool {
        self.ledger().is_some_and(|ledger| ledger.is_durable())
    }

    pub fn cancel(&self) -> Option<&Signal> {
        self.run.as_ref().filter(|_| self.purpose != Purpose::Rollback).map(|run| &run.cancel)
    }

    /// The time to record for `instant`.
    #[inline]
    pub fn time_at(&self, instant: Instant) -> Timestamp {
        self.ledger().map_or_else(|| Timestamp::at(instant), |ledger| ledger.clock.latest_at(instant))
    }

    pub fn now(&self) -> Timestamp {
        self.time_at(Instant::now())
    }

    /// How long to wait so that a stored time has certainly passed.
    pub fn time_until(&self, time: Timestamp) -> std::time::Duration {
        time.since(self.ledger().map_or_else(Timestamp::now, |ledger| ledger.clock.earliest()))
    }

    #[inline]
    pub fn note(&self, fact: impl FnOnce() -> Fact) {
        if let Some(ledger) = self.ledger().filter(|_| self.purpose != Purpose::Preview) {
            ledger.note(fact());
        }
    }

    /// Whether all facts so far are stored. The ledger keeps a failure for the turn's result.
    pub async fn flush(&self) -> bool {
        match self.ledger() {
            Some(ledger) => ledger.flush().await.is_ok(),
            None => true,
        }
    }

    #[inline]
    pub fn announce(&self, event: impl FnOnce() -> Event) {
        if let Some(run) = &self.run {
            run.events.announce(event);
        }
    }

    /// What has happened to the call so far, if anything has.
    #[inline]
    pub fn past(&self, slot: Slot) -> Option<Box<CallLog>> {
        self.ledger()?.read(|history| history.call(slot).filter(|log| !log.is_new()).cloned().map(Box::new))
    }

    /// Why no new attempt may start, if none may.
    #[inline]
    pub fn halt(&self) -> Option<Halt> {
        match self.ledger()?.read_sound(|history| history.aborted.is_some()) {
            Err(_) => Some(Halt::Unrecorded),
            Ok(_) if self.cancel().is_some_and(Signal::is_raised) => Some(Halt::Cancelled),
            Ok(is_aborted) => (is_aborted && self.purpose != Purpose::Rollback).then_some(Halt::Aborted),
        }
    }
}
