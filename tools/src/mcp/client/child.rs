//! A server's process, which ends with its connection, and so does all that it started.

use std::ffi::OsStr;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use super::endpoint::Endpoint;
use super::stderr::{self, Relayed};
use crate::mcp::lines::{Input, Output};

/// The variables that programs need in order to start, on Unix and on Windows.
#[rustfmt::skip]
const INHERITED: [&str; 23] = [
    "HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    "APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
    "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
];

/// How long a server has to exit after the end of its input, and again after being told to.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Child {
    process: tokio::process::Child,
    /// A launcher such as `npx` passes no signal on to the server that it starts.
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
    #[cfg(unix)]
    _watcher: Option<tokio::process::Child>,
}

pub(super) fn spawn(endpoint: &Endpoint, program: &OsStr) -> Result<(Child, Input, Output, Relayed), String> {
    // Windows finds only an `.exe` by its bare name, and `npx` is a `.cmd`.
    #[cfg(windows)]
    let program = &which::which(program).map_or_else(|_| program.to_owned(), Into::into);
    let mut command = Command::new(program);
    if !endpoint.inherits_environment {
        command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    }
    command.args(&endpoint.arguments).envs(endpoint.environment.iter().cloned()).kill_on_drop(true);
    if let Some(directory) = &endpoint.directory {
        if !directory.is_dir() {
            return Err(format!("there is no folder `{}` to start in", directory.display()));
        }
        command.current_dir(directory);
    }
    #[cfg(unix)]
    command.process_group(0);
    let spawned = stderr::relay(endpoint.name()).and_then(|(stderr, relayed)| {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn()?;
        let (input, output) = process.stdout.take().zip(process.stdin.take()).ok_or(std::io::ErrorKind::BrokenPipe)?;
        let child = Child {
            #[cfg(unix)]
            group: process.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())),
            #[cfg(unix)]
            _watcher: process.id().and_then(watch_over),
            process,
        };
        Ok((child, Box::new(input) as Input, Box::new(output) as Output, relayed))
    });
    spawned.map_err(|error| format!("`{}` could not be started: {error}", program.display()))
}

/// Joins the server's group, and kills it once our end of a pipe is closed: also if this process is
/// killed, and can do nothing itself. Without a shell, the server gets only the end of its input.
#[cfg(unix)]
fn watch_over(leader: u32) -> Option<tokio::process::Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' TERM; read _; sleep 1; kill -KILL 0"]).process_group(leader.cast_signed()).env_clear();
    shell.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

impl Child {
    /// For after its input has been closed.
    pub async fn end(mut self) {
        if tokio::time::timeout(GRACE, self.process.wait()).await.is_err() {
            #[cfg(unix)]
            self.signal(rustix::process::Signal::TERM);
            drop(tokio::time::timeout(GRACE, self.process.wait()).await);
            drop(self.process.kill().await);
        }
    }

    /// It fails only if the group is gone already.
    #[cfg(unix)]
    fn signal(&self, signal: rustix::process::Signal) {
        self.group.map(|leader| rustix::process::kill_process_group(leader, signal));
    }
}

#[cfg(unix)]
impl Drop for Child {
    fn drop(&mut self) {
        self.signal(rustix::process::Signal::KILL);
    }
}
