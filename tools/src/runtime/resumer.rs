//! The loop that finds the runs which can go on, and hands each to the host.

use std::collections::BTreeMap;
use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select;
use tokio::task::JoinSet;

use super::config::Config;
use super::error::{DispatchError, RunError};
use super::guard::catching;
use super::run::open::RunBuilder;
use crate::error::BoxError;
use crate::journal::{Due, JournalError, RunReport, RunStatus};
use crate::sync::BoxFuture;
use crate::{Journal, RunId};

type GoOn = Arc<dyn Fn(Ready) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync>;

/// Makes runs go on by themselves. See [`Runtime::resumer`](crate::Runtime::resumer).
#[must_use = "it does nothing until it is run"]
pub struct Resumer {
    config: Arc<Config>,
    name: String,
    go_on: GoOn,
    interval: Duration,
    at_once: usize,
}

/// A run that can go on.
pub struct Ready {
    config: Arc<Config>,
    report: RunReport,
}

impl Resumer {
    pub(super) fn new(config: Arc<Config>, name: String, go_on: GoOn) -> Self {
        Self { config, name, go_on, interval: Duration::from_millis(250), at_once: 64 }
    }

    /// How long it waits before it looks again, when it has found nothing. A quarter of a second by default.
    pub fn every(self, interval: Duration) -> Self {
        Self { interval: interval.max(Duration::from_millis(1)), ..self }
    }

    /// How many runs this process works on at once. 64 by default.
    pub fn at_once(self, runs: usize) -> Self {
        Self { at_once: runs.max(1), ..self }
    }

    /// Goes on until it is dropped, which drops the work on its runs too. It outlasts a journal that is
    /// down, and fails only if the runtime has none.
    pub async fn run(self) -> Result<(), RunError> {
        self.run_until(std::future::pending()).await
    }

    /// As [`run`](Self::run) until `stop` ends. Then it takes no more runs, and waits for those that it has.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), RunError> {
        let journal = self.config.journal.as_ref().ok_or(RunError::NoJournal)?;
        let mut working = JoinSet::new();
        let looking = async {
            loop {
                match self.start_due(journal, &mut working).await {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(error) => tracing::error!(target: "toolwright", %error, "cannot look for runs that can go on"),
                }
                tokio::time::sleep(self.interval).await;
            }
        };
        drop(select(pin!(stop), Box::pin(looking)).await);
        while working.join_next().await.is_some() {}
        Ok(())
    }

    /// Works on the runs that can go on now, and returns when none is left: for a cron job or a test.
    pub async fn run_due(self) -> Result<(), RunError> {
        let journal = self.config.journal.as_ref().ok_or(RunError::NoJournal)?;
        let mut working = JoinSet::new();
        while self.start_due(journal, &mut working).await? || working.join_next().await.is_some() {}
        Ok(())
    }

    /// Waits for room and fills it. Says whether it found a run.
    async fn start_due(&self, journal: &Journal, working: &mut JoinSet<()>) -> Result<bool, JournalError> {
        while working.try_join_next().is_some() || working.len() >= self.at_once && working.join_next().await.is_some()
        {
        }
        let due = journal.take_due(&self.name, u32::try_from(self.at_once - working.len()).unwrap_or(u32::MAX)).await?;
        let has_found = !due.is_empty();
        for due in due {
            working.spawn(hand_over(Arc::clone(&self.config), journal.clone(), Arc::clone(&self.go_on), due));
        }
        Ok(has_found)
    }
}

async fn hand_over(config: Arc<Config>, journal: Journal, go_on: GoOn, due: Due) {
    let tried = match journal.report(&due.run).await {
        Ok(report) => catching(|| go_on(Ready { config, report }))
            .await
            .unwrap_or_else(|panic| Err(panic.causes().concat().into())),
        Err(error) => Err(error.into()),
    };
    let Err(error) = tried else { return };
    let cause = error.downcast_ref().or_else(|| error.downcast_ref().map(DispatchError::error));
    // Whoever has it open will leave it as due as it then is.
    if !matches!(cause, Some(RunError::Busy(_))) {
        tracing::error!(target: "toolwright", run = %due.run, tries = due.tries, %error, "a run failed to go on");
        journal.mark_unless_settled(&due).await.ok();
    }
}

impl Ready {
    /// The run's scope and id.
    pub fn id(&self) -> &RunId {
        self.report.summary().id()
    }

    /// Its labels, which tell whose state it needs.
    pub fn labels(&self) -> &BTreeMap<String, String> {
        self.report.labels()
    }

    /// Where it stands. One that is [rolling back](RunStatus::RollingBack) goes on with [`rollback`](crate::Run::rollback).
    pub fn status(&self) -> RunStatus {
        self.report.status()
    }

    /// All that is stored of it.
    pub fn report(&self) -> &RunReport {
        &self.report
    }

    /// Starts describing the run, to give it its state and open it.
    pub fn run(&self) -> RunBuilder {
        RunBuilder::new(Arc::clone(&self.config), self.id().clone()).existing()
    }
}

impl fmt::Debug for Resumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resumer").field("name", &self.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for Ready {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ready").field("id", self.id()).field("status", &self.status()).finish_non_exhaustive()
    }
}
