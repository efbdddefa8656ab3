//! Starting this program again as a real process, following it, and sending it signals.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::trials::Stalled;

/// Short, since the harness must wait it out after each kill.
const DOOMED_LEASE_MS: &str = "2000";

/// This program with some arguments. It must take [`Signals`](crate::Signals).
pub struct Program(Vec<String>);

/// The life of an undisturbed process.
#[derive(Clone, Copy)]
pub struct Life {
    /// How many journal boundaries it passed.
    pub boundaries: u32,
    /// The time from the first of them to its end.
    pub span: Duration,
}

impl Program {
    pub fn new<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self(arguments.into_iter().chain(["--narrate"]).map(str::to_owned).collect())
    }

    pub fn start(&self) -> anyhow::Result<Process> {
        Process::start(self.0.iter().map(String::as_str))
    }

    pub fn start_doomed(&self, signals: &[&str]) -> anyhow::Result<Process> {
        let arguments = self.0.iter().map(String::as_str).chain(["--lease-ms", DOOMED_LEASE_MS]);
        Process::start(arguments.chain(signals.iter().copied()))
    }

    /// Runs it undisturbed.
    pub async fn finish(&self) -> anyhow::Result<Life> {
        let mut process = self.start()?;
        process.reach(1).await?;
        let began = Instant::now();
        match process.exit().await? {
            Exit::Finished { boundaries } => Ok(Life { boundaries, span: began.elapsed() }),
            other => bail!("`{}` did not finish: {other:?}", self.0.join(" ")),
        }
    }

    /// Gives the lines that it printed.
    pub async fn kill_at(&self, boundary: u32) -> anyhow::Result<Vec<String>> {
        self.start_doomed(&["--kill-at", &boundary.to_string()])?.last_words(boundary).await
    }

    /// Kills it some time after a boundary, wherever it is by then. It stops itself at its `last`
    /// boundary, so it cannot outrun the signal.
    pub async fn kill_after(&self, boundary: u32, delay: Duration, last: u32) -> anyhow::Result<Vec<String>> {
        let mut process = self.start_doomed(&["--stop-at", &last.to_string()])?;
        process.reach(boundary).await?;
        tokio::time::sleep(delay).await;
        process.signal(Signal::KILL)?;
        process.last_words(last).await
    }
}

/// It is killed when dropped.
pub struct Process {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    said: Vec<String>,
    /// How many journal boundaries it has reported.
    boundaries: u32,
}

#[derive(Debug, PartialEq)]
pub enum Exit {
    Finished { boundaries: u32 },
    Killed,
    Failed(String),
}

/// A doomed process has finished with fewer boundaries than expected, as when calls that overlap share a write.
#[derive(Debug)]
pub struct Outran;

impl std::fmt::Display for Outran {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the process finished before its signal was due")
    }
}

impl Process {
    pub fn start<'a>(arguments: impl IntoIterator<Item = &'a str>) -> anyhow::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut child =
            command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("the child has no output")?).lines();
        Ok(Self { child, lines, said: Vec::new(), boundaries: 0 })
    }

    pub async fn line(&mut self) -> anyhow::Result<Option<String>> {
        let line = self.lines.next_line().await?;
        self.boundaries += u32::from(line.as_ref().is_some_and(|line| line.starts_with("  #")));
        self.said.extend(line.clone());
        Ok(line)
    }

    /// Waits until it has come to this boundary, or has ended.
    pub async fn reach(&mut self, boundary: u32) -> anyhow::Result<()> {
        while self.boundaries < boundary && self.line().await?.is_some() {}
        Ok(())
    }

    /// Waits until it has stopped itself, or has ended.
    pub async fn halt(&self) -> anyhow::Result<()> {
        let options = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        while waitid(WaitId::Pid(self.pid()?), options)?.is_none() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    }

    pub fn signal(&self, signal: Signal) -> anyhow::Result<()> {
        Ok(kill_process(self.pid()?, signal)?)
    }

    fn pid(&self) -> anyhow::Result<Pid> {
        self.child.id().and_then(|id| Pid::from_raw(id.cast_signed())).context("the child is gone")
    }

    pub async fn exit(mut self) -> anyhow::Result<Exit> {
        self.reach(u32::MAX).await?;
        let output = self.child.wait_with_output().await?;
        Ok(if output.status.success() {
            Exit::Finished { boundaries: self.boundaries }
        } else if output.status.signal() == Some(Signal::KILL.as_raw()) {
            Exit::Killed
        } else {
            Exit::Failed(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim()))
        })
    }

    /// All that it printed. It must have been killed by this boundary.
    async fn last_words(mut self, boundary: u32) -> anyhow::Result<Vec<String>> {
        self.reach(u32::MAX).await?;
        let said = std::mem::take(&mut self.said);
        match self.exit().await? {
            Exit::Killed => Ok(said),
            Exit::Finished { boundaries } if boundaries < boundary => bail!(Outran),
            Exit::Failed(why) if why.contains("the lease on run") => bail!(Stalled(why)),
            other => bail!("the process was not killed: {other:?}"),
        }
    }
}
