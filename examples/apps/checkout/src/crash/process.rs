//! Starting the checkout as a real process, following it, and sending it signals.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

/// This program, started again. It is killed when dropped.
pub struct Process {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// How many journal boundaries it has reported.
    boundaries: u32,
}

#[derive(Debug, PartialEq)]
pub enum Exit {
    Finished { boundaries: u32 },
    Killed,
    Failed(String),
}

impl Process {
    pub fn start(arguments: &[String]) -> anyhow::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut child =
            command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("the child has no output")?).lines();
        Ok(Self { child, lines, boundaries: 0 })
    }

    pub async fn line(&mut self) -> anyhow::Result<Option<String>> {
        let line = self.lines.next_line().await?;
        self.boundaries += u32::from(line.as_ref().is_some_and(|line| line.starts_with("  #")));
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
}
