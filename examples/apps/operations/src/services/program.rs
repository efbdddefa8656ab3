use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::net::TcpSocket;

use crate::Folder;

const LONGEST_START: Duration = Duration::from_secs(60);

/// A loopback port for a program to listen on. Until this is dropped, the system gives it to nobody else.
#[derive(Debug)]
pub struct Port {
    pub number: u16,
    _reservation: TcpSocket,
}

impl Port {
    pub fn reserve() -> std::io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        Ok(Self { number: socket.local_addr()?.port(), _reservation: socket })
    }
}

/// A program in the background. Dropping it ends the program and all that it started.
#[derive(Debug)]
pub struct Program {
    name: String,
    child: Child,
    log: PathBuf,
}

impl Program {
    /// Its output goes to a log file named after it.
    pub fn start(command: &mut Command, folder: &Folder) -> anyhow::Result<Self> {
        let name = command.get_program().display().to_string();
        let log = folder.services().join(format!("{name}.log"));
        let output = File::create(&log).with_context(|| format!("cannot create {}", log.display()))?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).process_group(0);
        let child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        Ok(Self { name, child, log })
    }

    pub async fn wait_for_port(&mut self, port: &Port) -> anyhow::Result<()> {
        self.wait_until(|_| TcpStream::connect((Ipv4Addr::LOCALHOST, port.number)).ok().map(drop)).await
    }

    /// Waits for a whole line of output that `read` accepts.
    pub async fn wait_for_line<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> anyhow::Result<T> {
        self.wait_until(|log| fs::read_to_string(log).ok()?.rsplit_once('\n')?.0.lines().find_map(&read)).await
    }

    async fn wait_until<T>(&mut self, ready: impl Fn(&Path) -> Option<T>) -> anyhow::Result<T> {
        let began = Instant::now();
        while self.child.try_wait()?.is_none() && began.elapsed() < LONGEST_START {
            if let Some(found) = ready(&self.log) {
                return Ok(found);
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        bail!("{} did not start:\n{}", self.name, String::from_utf8_lossy(&fs::read(&self.log)?))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // Once a child has been waited for, its id may belong to another process.
        if matches!(self.child.try_wait(), Ok(None))
            && kill_process_group(Pid::from_child(&self.child), Signal::TERM).is_ok()
        {
            drop(self.child.wait());
        }
    }
}
