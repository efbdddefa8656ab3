//! One return under test, with a journal and a world of its own.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::Value;
use tempfile::TempDir;
use toolwright::journal::{JournalError, Ownership, RunReport, RunStatus, Settlement};
use toolwright::{Journal, Record};
use toolwright_harness::{Counts, Outran, Program, connect, none_twice};

use super::audit::{audit, kept_answers};
use crate::cast::Part;
use crate::desk::RECEIPT;
use crate::world::World;

const ORDER: &str = "1042";
/// A return that has not ended this long after its kill has been forgotten.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Sabotage {
    /// Take an answer as stored once its process has started.
    EarlyReceipt,
    /// Start again with an empty journal.
    Amnesia,
}

pub struct Case {
    story: &'static [Part],
    /// How many of its parts need not be played again.
    played: usize,
    address: String,
    journal: Journal,
    world: World,
    sabotage: Option<Sabotage>,
    folder: TempDir,
}

impl Case {
    pub async fn new(
        postgres: Option<&str>,
        sabotage: Option<Sabotage>,
        story: &'static [Part],
    ) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let address = match postgres {
            Some(url) => {
                format!("{url}{}schema=return_{}", if url.contains('?') { '&' } else { '?' }, fastrand::u64(..))
            }
            None => folder.path().join("journal").display().to_string(),
        };
        let (journal, world) = (connect(&address).await?, World(folder.path().join("effects")));
        Ok(Self { story, played: 0, address, journal, world, sabotage, folder })
    }

    /// Plays the parts before this one undisturbed, and gives its program.
    pub async fn play_up_to(&mut self, part: Part) -> anyhow::Result<Program> {
        loop {
            let next = self.next_part(self.report().await?.as_ref())?.context("the return did not get this far")?;
            if self.story[self.played] == part {
                return Ok(next);
            }
            next.finish().await?;
            self.played += 1;
        }
    }

    /// `None` if the process finished before it could be killed. Its return is audited all the same.
    pub async fn suffer(
        mut self,
        part: Part,
        kill: impl AsyncFnOnce(Program) -> anyhow::Result<Vec<String>>,
    ) -> anyhow::Result<Option<Counts>> {
        let said = match kill(self.play_up_to(part).await?).await {
            Err(error) if error.is::<Outran>() => {
                self.played += 1;
                return self.go_on_to_the_end().await.map(|_| None);
            }
            said => said?,
        };
        let is_early = self.sabotage == Some(Sabotage::EarlyReceipt) && part != Part::Begin;
        self.played += usize::from(is_early || said.iter().any(|line| line == RECEIPT));
        if self.sabotage == Some(Sabotage::Amnesia) {
            (self.address, self.played) = (self.folder.path().join("empty").display().to_string(), 0);
            self.journal = connect(&self.address).await?;
        }
        self.go_on_to_the_end()
            .await
            .map(Some)
            .with_context(|| format!("after the process had said:\n{}", said.join("\n")))
    }

    /// Only what got no receipt is sent again. All else is left to the resumer, and doubt to an operator.
    async fn go_on_to_the_end(&mut self) -> anyhow::Result<Counts> {
        let (began, mut doubts) = (Instant::now(), Vec::new());
        loop {
            let (report, effects) = (self.report().await?, self.world.effects()?);
            none_twice(effects.iter().map(|effect| &effect.action))?;
            ensure!(began.elapsed() < PATIENCE, "the return did not go on: {:#?}", report.map(|it| it.details()));
            if let Some(report) = &report {
                kept_answers(report, &self.story[..self.played])?;
                if report.summary().ownership() == Ownership::Held {
                    tokio::time::sleep(Duration::from_millis(250)).await;
                    continue;
                }
                if let Some(doubt) = report.records().into_iter().find(|it| it.is_in_doubt() && it.slot().depth() > 0) {
                    let has_happened = effects.iter().any(|effect| effect.action == doubt.name());
                    let found = if has_happened { Settlement::Happened(Value::Null) } else { Settlement::DidNotHappen };
                    self.journal.settle(ORDER, doubt.slot(), found).await?;
                    doubts.push(has_happened);
                    continue;
                }
                if has_ended(report) {
                    let counts = audit(report, &effects, self.story, doubts.contains(&false))?;
                    return Ok(Counts { in_doubt: counts.in_doubt + doubts.len(), ..counts });
                }
            }
            // A return that has lost a call will fail, and one that is rolling back needs no asking.
            let is_failing =
                doubts.contains(&false) || report.as_ref().is_some_and(|it| it.status() == RunStatus::RollingBack);
            if let Some(next) = self.next_part(report.as_ref())?.filter(|_| !is_failing) {
                match next.finish().await {
                    Ok(_) => self.played += 1,
                    // A server can finish a dead process's commit after the report was read, and give it the lease.
                    Err(error) if error.to_string().contains("is busy") => {}
                    Err(error) => return Err(error),
                }
            } else if self.program("resume").finish().await?.boundaries == 0 {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    fn next_part(&self, report: Option<&RunReport>) -> anyhow::Result<Option<Program>> {
        let Some(part) = self.story.get(self.played) else { return Ok(None) };
        let command = part.command(ORDER, report.map(RunReport::details).as_ref(), &self.world)?;
        Ok(command.map(|command| self.program(&command)))
    }

    fn program(&self, command: &str) -> Program {
        let effects = self.world.0.to_string_lossy();
        Program::new(command.split(' ').chain(["--journal", &self.address, "--effects", &effects]))
    }

    async fn report(&self) -> Result<Option<RunReport>, JournalError> {
        match self.journal.report(ORDER).await {
            Err(JournalError::NotFound(_)) => Ok(None),
            report => report.map(Some),
        }
    }
}

fn has_ended(report: &RunReport) -> bool {
    report.summary().ownership() == Ownership::Free
        && report.status() != RunStatus::RollingBack
        && report.records().first().map(Record::name) == Some("return_order")
        && report.records().iter().all(|record| !record.is_in_doubt())
}
