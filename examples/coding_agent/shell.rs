//! A shell that starts in the sandbox's folder. It can leave it: a process is not bound by the sandbox.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::Command;
use toolwright::{Context, ToolError, tool};

use crate::files::workspace;

const OUTPUT_LIMIT_BYTES: u64 = 1 << 20;

/// All that a command gets of this process's variables, among which are the model's API keys.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "TMPDIR", "TZ"];

/// Run a shell command in the project's folder, and return what it printed.
#[tool(effects(execute), timeout = "2m", approval = needs_a_yes)]
pub async fn shell(command: &str, #[context] context: &Context) -> Result<String, ToolError> {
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
    let _group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));

    let stdout = child.stdout.take().ok_or("the shell has no output")?;
    let mut lines = BufReader::new(stdout.take(OUTPUT_LIMIT_BYTES)).split(b'\n');
    let mut printed = String::new();
    while let Some(line) = lines.next_segment().await? {
        let line = String::from_utf8_lossy(&line);
        printed.extend([&line, "\n"]);
        context.progress(line);
    }
    // A command that goes on printing past the limit now meets a closed pipe.
    drop(lines);
    Ok(format!("{printed}[{}]", child.wait().await?))
}

/// Lists what is harmless, because no list of what is harmful would be complete.
async fn needs_a_yes(args: &ShellArgs, _: &Context) -> bool {
    let is_one_plain_command = args.command.chars().all(|c| c.is_ascii_alphanumeric() || " -_./".contains(c));
    let program = args.command.split_whitespace().next();
    let stays_inside = !args.command.contains(" /") && !args.command.contains("..");
    !(is_one_plain_command && stays_inside && matches!(program, Some("ls" | "pwd")))
}

/// Kills the shell and all that it started when the tool's future is dropped, as on a timeout.
struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // It fails only if the group is gone already.
        self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}
