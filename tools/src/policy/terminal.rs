use std::io::{self, BufRead, Write};

use crate::{Approval, Decision, ToolError};

/// An approver that asks on standard error and reads the answer from standard input, one question
/// at a time. Give it to [`RuntimeBuilder::approver`](crate::RuntimeBuilder::approver).
pub async fn ask_on_terminal(approval: Approval) -> Result<Decision, ToolError> {
    let (answered, answer) = tokio::sync::oneshot::channel();
    // Not the blocking pool: a runtime waits for that at shutdown, and a read cannot be interrupted.
    std::thread::Builder::new().name("toolwright-approver".into()).spawn(move || {
        let input = io::stdin().lock();
        if !answered.is_closed() {
            drop(answered.send(ask_on(&approval, input, io::stderr())));
        }
    })?;
    Ok(answer.await??)
}

/// Shows an approval on `output`, with control characters escaped, and reads one line from `input`.
///
/// `y` or `yes` approves, and `a` or `abort` stops the run. Anything else denies; text other than
/// `n` or `no` is passed to the model as the reason.
pub fn ask_on(approval: &Approval, mut input: impl BufRead, mut output: impl Write) -> io::Result<Decision> {
    writeln!(output, "The model wants to call {} with", printable(approval.tool()))?;
    for line in serde_json::to_string_pretty(approval.arguments())?.lines() {
        writeln!(output, "  {}", printable(line))?;
    }
    if let Some(reason) = approval.reason() {
        writeln!(output, "You are asked because: {}", printable(reason))?;
    }
    write!(output, "Allow it? [y]es, [N]o, [a]bort, or say why not: ")?;
    output.flush()?;
    let mut line = String::new();
    input.read_line(&mut line)?;
    Ok(match line.trim().to_lowercase().as_str() {
        "y" | "yes" => Decision::Approve,
        "a" | "abort" => Decision::abort("the user stopped the run"),
        "" | "n" | "no" => Decision::deny("the user said no"),
        _ => Decision::deny(line.trim()),
    })
}

/// Escapes what a terminal would obey or hide: controls, direction marks and invisible characters.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '"' | '\'' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown
}
