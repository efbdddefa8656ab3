//! Asking the person at the terminal.

use std::io::{self, IsTerminal, Write};

use tokio::sync::{Mutex, MutexGuard, oneshot};

use crate::printable::{printable, printable_json};
use crate::{Approval, Decision, ToolError};

/// A line that a thread is reading.
type Reading = oneshot::Receiver<io::Result<String>>;

/// Held for the length of a question. A read cannot be interrupted, so one that outlives its
/// question is kept here for the next.
static KEYBOARD: Mutex<Option<Reading>> = Mutex::const_new(None);

/// An approver that asks on standard error and reads the answer from standard input, one question
/// at a time. Give it to [`RuntimeBuilder::approver`](crate::RuntimeBuilder::approver).
///
/// `y` or `yes` approves, and `a` or `abort` stops the run. Anything else denies; text other than
/// `n` or `no` is passed to the model as the reason.
///
/// What was typed before a question appears does not answer it. Answers from a pipe or a file are
/// taken in order.
pub async fn ask_on_terminal(approval: Approval) -> Result<Decision, ToolError> {
    let mut asking = Asking(KEYBOARD.lock().await);
    // An answer that came too late was meant for the question before.
    asking.0.take_if(|reading| !reading.is_empty());
    let question = question(&approval);
    let shown = tokio::task::spawn_blocking(move || {
        discard_typed_input()?;
        io::stderr().write_all(question.as_bytes())
    });
    shown.await??;
    let reading = match &mut *asking.0 {
        Some(reading) => reading,
        idle => idle.insert(read_line()?),
    };
    let line = reading.await;
    *asking.0 = None;
    Ok(decision(&line??))
}

fn question(approval: &Approval) -> String {
    let arguments = printable_json(&format!("{:#}", approval.arguments())).replace('\n', "\n  ");
    let reason = approval.reason().map(|reason| format!("You are asked because: {}\n", printable(reason)));
    format!(
        "The model wants to call {} with\n  {arguments}\n{}Allow it? [y]es, [N]o, [a]bort, or say why not: ",
        printable(approval.tool()),
        reason.unwrap_or_default(),
    )
}

fn decision(line: &str) -> Decision {
    match line.trim().to_lowercase().as_str() {
        "y" | "yes" => Decision::Approve,
        "a" | "abort" => Decision::abort("the user stopped the run"),
        "" | "n" | "no" => Decision::deny("the user said no"),
        _ => Decision::deny(line.trim()),
    }
}

/// Withdraws the question if it is dropped without an answer, as when it expires.
struct Asking(MutexGuard<'static, Option<Reading>>);

impl Drop for Asking {
    fn drop(&mut self) {
        if self.0.is_some() {
            writeln!(io::stderr(), "\nThe question was withdrawn, and the call will not run.").ok();
        }
        if is_interruptible() {
            *self.0 = None;
        }
    }
}

fn read_line() -> io::Result<Reading> {
    let (read, reading) = oneshot::channel();
    // Not the blocking pool, for which a runtime waits when it shuts down.
    std::thread::Builder::new().name("toolwright-approver".into()).spawn(move || {
        // Reading only what is there leaves later lines to the host, once the question is withdrawn.
        while is_interruptible() && !read.is_closed() && !is_typed_soon() {}
        if !read.is_closed() {
            let mut line = String::new();
            drop(read.send(io::stdin().read_line(&mut line).map(|_| line)));
        }
    })?;
    Ok(reading)
}

/// A terminal hands over a line at a time, so none hides in the standard library's buffer, as it may with a pipe.
fn is_interruptible() -> bool {
    cfg!(unix) && io::stdin().is_terminal()
}

#[cfg(unix)]
fn is_typed_soon() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let moment = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
    let ready = poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&moment));
    !matches!(ready, Ok(0) | Err(rustix::io::Errno::INTR))
}

#[cfg(not(unix))]
fn is_typed_soon() -> bool {
    true
}

fn discard_typed_input() -> io::Result<()> {
    #[cfg(unix)]
    if io::stdin().is_terminal() {
        rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{RunId, Slot};

    #[test]
    fn the_question_shows_control_characters_and_does_not_obey_them() {
        let arguments = json!({ "to\u{9b}": "ls\u{1b}[2K\rrm \u{202e}txt.exe\u{200b}\u{7f} blåbær" });
        let approval = json!({ "id": "", "run": RunId::new(""), "slot": Slot::FIRST, "tool": "pay", "arguments": arguments, "expiresAt": null });
        let screen = question(&serde_json::from_value(approval).unwrap());
        assert!(screen.contains(r#""to\u009b": "ls\u001b[2K\rrm \u202etxt.exe\u200b\u007f blåbær""#), "{screen}");
    }

    #[test]
    fn only_a_yes_approves() {
        for (typed, meant) in [
            ("y\n", Decision::Approve),
            (" YES\r\n", Decision::Approve),
            ("\n", Decision::deny("the user said no")),
            ("", Decision::deny("the user said no")),
            ("yesterday's file only\n", Decision::deny("yesterday's file only")),
            ("a\n", Decision::abort("the user stopped the run")),
        ] {
            assert_eq!(decision(typed), meant);
        }
    }
}
