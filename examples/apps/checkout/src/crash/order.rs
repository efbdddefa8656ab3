//! One order under test, and the ways in which it is mistreated.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use futures_util::future::try_join_all;
use rustix::process::Signal;
use serde_json::json;
use toolwright::Journal;

use super::Harness;
use super::audit::{Counts, audit};
use super::process::{Exit, Process};
use crate::services::Effect;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Back,
}

/// Short, since the harness must wait it out after each kill.
const DOOMED_LEASE_MS: &str = "2000";

/// The life of an undisturbed process.
#[derive(Clone, Copy)]
pub struct Life {
    /// How many journal boundaries it passed.
    pub boundaries: u32,
    /// The time from the first of them to its end.
    pub span: Duration,
}

pub struct Order<'a> {
    pub harness: &'a Harness,
    pub id: String,
    pub journal: String,
}

impl Order<'_> {
    pub fn start(&self, direction: Direction, more: &[&str]) -> anyhow::Result<Process> {
        let Harness { options, services, .. } = self.harness;
        let address = services.0.to_string();
        let mut arguments = vec!["order", &self.id, "--journal", &self.journal, "--services", &address];
        arguments.extend((direction == Direction::Back).then_some("--roll-back"));
        arguments.extend(options.without_started.then_some("--without-started"));
        Process::start(&arguments.iter().chain(more).map(ToString::to_string).collect::<Vec<_>>())
    }

    pub fn start_doomed(&self, direction: Direction, more: &[&str]) -> anyhow::Result<Process> {
        self.start(direction, &[&["--lease-ms", DOOMED_LEASE_MS], more].concat())
    }

    /// Runs it undisturbed.
    pub async fn finish(&self, direction: Direction) -> anyhow::Result<Life> {
        let mut process = self.start(direction, &[])?;
        process.reach(1).await?;
        let began = Instant::now();
        match process.exit().await? {
            Exit::Finished { boundaries } => Ok(Life { boundaries, span: began.elapsed() }),
            other => bail!("the order did not finish: {other:?}"),
        }
    }

    pub async fn kill_at(&self, direction: Direction, boundary: u32) -> anyhow::Result<()> {
        self.start_doomed(direction, &["--kill-at", &boundary.to_string()])?.exit().await?.expect_killed()
    }

    /// Kills it some time after a boundary, wherever it is by then. It stops itself at its `last`
    /// boundary, so it cannot outrun the signal.
    pub async fn kill_after(
        &self,
        direction: Direction,
        boundary: u32,
        delay: Duration,
        last: u32,
    ) -> anyhow::Result<()> {
        let mut process = self.start_doomed(direction, &["--stop-at", &last.to_string()])?;
        process.reach(boundary).await?;
        tokio::time::sleep(delay).await;
        process.signal(Signal::KILL)?;
        process.exit().await?.expect_killed()
    }

    /// Starts it in eight processes at once.
    pub async fn race(&self) -> anyhow::Result<()> {
        try_join_all((0..8).map(|_| self.finish(Direction::Forward))).await.map(drop)
    }

    /// Pauses its owner at a boundary, lets another finish it, and wakes the first.
    pub async fn pause_at(&self, journal: &Journal, boundary: u32) -> anyhow::Result<()> {
        let paused = self.start_doomed(Direction::Forward, &["--stop-at", &boundary.to_string()])?;
        paused.halt().await?;
        match self.start(Direction::Forward, &[])?.exit().await? {
            Exit::Finished { .. } => {}
            // It was paused while renewing its lease, and holds SQLite's lock.
            Exit::Failed(why) if why.contains("locked") => bail!(Stalled(why)),
            other => bail!("the successor did not finish: {other:?}"),
        }
        let stored = async || journal.report(&self.id).await.map(|run| (run.summary().clone(), json!(run.records())));
        let before = stored().await?;
        paused.signal(Signal::CONT)?;
        let exit = paused.exit().await?;
        ensure!(matches!(&exit, Exit::Failed(why) if why.contains("lease")), "the woken owner went on: {exit:?}");
        ensure!(stored().await? == before, "the woken owner wrote to the journal");
        Ok(())
    }

    pub async fn effects(&self) -> std::io::Result<Vec<Effect>> {
        self.harness.services.effects(&self.id).await
    }

    pub async fn audit(&self, journal: &Journal, last: Direction) -> anyhow::Result<Counts> {
        let (report, effects) = (journal.report(&self.id).await?, self.effects().await?);
        audit(&report, &effects, last == Direction::Back).with_context(|| format!("order {}", self.id))
    }
}

/// The machine held a doomed process up until it renewed or lost its short lease. The trial did not
/// get to its signal as planned, so it is made again.
#[derive(Debug)]
pub struct Stalled(String);

impl std::fmt::Display for Stalled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the process keeps stalling: {}", self.0)
    }
}

impl Exit {
    fn expect_killed(self) -> anyhow::Result<()> {
        match self {
            Self::Killed => Ok(()),
            Self::Failed(why) if why.contains("the lease on run") => bail!(Stalled(why)),
            other => bail!("the process was not killed: {other:?}"),
        }
    }
}
