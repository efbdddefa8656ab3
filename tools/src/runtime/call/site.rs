//! Where a call is made: the runtime's settings, the tools in reach and the run, if there is one.

use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use crate::journal::{CallLog, Fact, Ledger};
use crate::record::Timestamp;
use crate::runtime::config::Config;
use crate::runtime::halt::Halt;
use crate::runtime::run::events::Event;
use crate::runtime::run::state::RunState;
use crate::sync::Signal;
use crate::tool::{Environment, Resolved};
use crate::{Slot, ToolSet};

/// A write that runs on keeps it alive. Outside a run, all that concerns the run does nothing.
#[repr(C)]
pub(crate) struct Site {
    pub config: Arc<Config>,
    pub tools: ToolSet,
    pub environment: Arc<Environment>,
    pub run: Option<Arc<RunState>>,
    pub purpose: Purpose,
    /// The run's next turn waits for this, and so for every write of this one.
    _turn: Option<OwnedMutexGuard<()>>,
    /// Keeps the reference counts of different threads' sites out of one cache line.
    _apart: [u8; 64],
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
        Arc::new(Self { config, tools, environment, run: None, purpose, _turn: None, _apart: [0; 64] })
    }

    pub fn in_run(
        run: &Arc<RunState>,
        tools: ToolSet,
        purpose: Purpose,
        turn: Option<OwnedMutexGuard<()>>,
    ) -> Arc<Self> {
        let (config, environment, run) = (Arc::clone(&run.config), Arc::clone(&run.environment), Some(Arc::clone(run)));
        Arc::new(Self { config, tools, environment, run, purpose, _turn: turn, _apart: [0; 64] })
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
