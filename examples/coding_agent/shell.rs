//! A shell that starts in the sandbox's folder. It can leave it: a process is not bound by the sandbox.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use toolwright::{Context, ToolError, tool};

use crate::folder::workspace;

/// All that a command gets of this process's variables, among which are the model's API keys.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "TMPDIR", "TZ"];

/// Run a shell command in the project's folder, and return what it printed. Whatever it starts ends with it.
#[tool(title = "Shell", effects(execute), timeout = "30m", timeout_for = asked_timeout, approval = needs_a_yes)]
pub async fn shell(
    command: &str,
    /// How long it may take.
    #[arg(range(min = 1, max = 1800), default = 120)]
    seconds: u64,
    #[context] context: &Context,
) -> Result<String, ToolError> {
    // The runtime keeps the time, by way of `asked_timeout`.
    let _ = seconds;
    let mut child = Command::new("sh")
        .args(["-c", r#"exec sh -c "$0" 2>&1"#, command])
        .env_clear()
        .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .current_dir(workspace(context)?.path())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .process_group(0)
        .spawn()
        .map_err(ToolError::permanent)?;
    let group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));

    let mut stdout = child.stdout.take().ok_or("the shell has no output")?;
    let copy = async {
        let mut chunk = vec![0; 32 << 10];
        while let length @ 1.. = stdout.read(&mut chunk).await? {
            context.write(&chunk[..length]).await;
        }
        Ok(())
    };
    let wait = async {
        // What it left in the background would keep the output open.
        let _group = group;
        child.wait().await
    };
    let ((), status) = tokio::try_join!(copy, wait)?;
    match status.success() {
        true => Ok(context.written()),
        false => Err(ToolError::failed(format!("{status}\n{}", context.written()).trim_end())),
    }
}

fn asked_timeout(args: &ShellArgs) -> Option<Duration> {
    Some(Duration::from_secs(args.seconds))
}

/// Lists what is harmless, because no list of what is harmful would be complete.
async fn needs_a_yes(args: &ShellArgs, _: &Context) -> bool {
    let is_one_plain_command = args.command.chars().all(|c| c.is_ascii_alphanumeric() || " -_./".contains(c));
    let program = args.command.split_whitespace().next();
    let stays_inside = !args.command.contains(" /") && !args.command.contains("..");
    !(is_one_plain_command && stays_inside && matches!(program, Some("ls" | "pwd")))
}

/// Kills the shell and all that it started when it is dropped, as with the tool's future on a timeout.
struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // It fails only if the group is gone already.
        self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}
