//! One order under test, and the ways in which it is mistreated.

use anyhow::{Context, bail, ensure};
use futures_util::future::try_join_all;
use rustix::process::Signal;
use serde_json::json;
use toolwright::Journal;
use toolwright_harness::{Counts, Exit, Life, Program, Stalled};

use super::Harness;
use super::audit::audit;
use crate::services::Effect;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Back,
}

pub struct Order<'a> {
    pub harness: &'a Harness,
    pub id: String,
    pub journal: String,
}

impl Order<'_> {
    pub fn program(&self, direction: Direction) -> Program {
        let Harness { options, services, .. } = self.harness;
        let address = services.0.to_string();
        let mut arguments = vec!["order", &self.id, "--journal", &self.journal, "--services", &address];
        arguments.extend((direction == Direction::Back).then_some("--roll-back"));
        arguments.extend(options.without_started.then_some("--without-started"));
        Program::new(arguments)
    }

    pub async fn finish(&self, direction: Direction) -> anyhow::Result<Life> {
        self.program(direction).finish().await
    }

    /// Starts it in eight processes at once.
    pub async fn race(&self) -> anyhow::Result<()> {
        try_join_all((0..8).map(|_| self.finish(Direction::Forward))).await.map(drop)
    }

    /// Pauses its owner at a boundary, lets another finish it, and wakes the first.
    pub async fn pause_at(&self, journal: &Journal, boundary: u32) -> anyhow::Result<()> {
        let paused = self.program(Direction::Forward).start_doomed(&["--stop-at", &boundary.to_string()])?;
        paused.halt().await?;
        match self.program(Direction::Forward).start()?.exit().await? {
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
