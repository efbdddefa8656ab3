//! Code execution, isolated by bubblewrap: no network, no writable file, none of the host's
//! environment and, of its files, only the system's programs and libraries.

use std::process::Stdio;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use toolwright::{Context, ErrorKind, ToolError, tool};

use crate::support::agreed;

const LARGEST_OUTPUT: u64 = 64 * 1024;
const ISOLATION: &str = "--unshare-all --unshare-user --uid 65534 --gid 65534 --cap-drop ALL --clearenv --new-session \
    --die-with-parent --ro-bind /usr /usr --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --remount-ro /";
/// 128 MiB for each process. The program arrives on standard input.
const INTERPRETER: &str = "/usr/bin/prlimit --as=134217728 --nproc=16 --core=0 /usr/bin/python3 -I -S -";

/// How long a program may run.
#[derive(Debug)]
pub struct TimeLimit(pub Duration);

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Printed {
    pub stdout: String,
}

/// Run a Python program and return what it prints.
#[tool(effects(execute), idempotent, verify = prints_the_total)]
pub async fn run_code(
    /// The program. It must print its result.
    #[arg(length(min = 1, max = 4000))]
    code: &str,
    #[state] limit: &TimeLimit,
) -> Result<Printed, ToolError> {
    let mut command = Command::new("bwrap");
    command.args(ISOLATION.split(' ')).args(INTERPRETER.split(' ')).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let finished = tokio::time::timeout(limit.0, async { finish(command.spawn()?, code).await }).await;
    let outcome = finished.unwrap_or_else(|_| Err(format!("the program timed out after {:?}", limit.0).into()));
    // However it failed, the program cannot have changed anything.
    outcome.map_err(|error| error.with_kind(ErrorKind::Permanent))
}

async fn finish(mut child: Child, code: &str) -> Result<Printed, ToolError> {
    if let Some(mut stdin) = child.stdin.take() {
        // If the pipe is closed already, the exit status below says why.
        drop(stdin.write_all(code.as_bytes()).await);
    }
    let (stdout, stderr) = tokio::try_join!(capture(child.stdout.take()), capture(child.stderr.take()))?;
    let status = child.wait().await?;
    if !status.success() {
        return Err(format!("the program failed ({status}):\n{stderr}").into());
    }
    Ok(Printed { stdout })
}

async fn capture(pipe: Option<impl AsyncRead + Unpin>) -> Result<String, ToolError> {
    let mut bytes = Vec::new();
    if pipe.ok_or("no pipe")?.take(LARGEST_OUTPUT + 1).read_to_end(&mut bytes).await? as u64 > LARGEST_OUTPUT {
        return Err(format!("the program printed over {LARGEST_OUTPUT} bytes").into());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

async fn prints_the_total(_: &RunCodeArgs, printed: &Printed, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "stdout", printed.stdout.trim())
}
