//! The process that a command runs in: its standard streams, which may be closed, and its exit.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use serde::Serialize;

use super::outcome::{Outcome, Stop, Verdict};
use crate::printable::{printable_json, printable_lines};
use crate::sync::{BoxFuture, lock};

pub(super) struct Console {
    /// The arguments that may hold a password. A message that quotes one, as about a misspelt
    /// option, does not show it.
    private_arguments: Vec<String>,
    is_stdin_taken: AtomicBool,
    clean_ups: Mutex<Vec<BoxFuture<'static, ()>>>,
}

impl Console {
    pub fn new(arguments: &[OsString]) -> Self {
        let values = arguments.iter().map(|argument| {
            let argument = argument.to_string_lossy();
            let option = argument.split_once('=').filter(|(name, _)| name.starts_with("--"));
            option.map_or(&*argument, |(_, value)| value).to_owned()
        });
        let private_arguments = values.filter(|value| may_hold_password(value)).collect();
        Self { private_arguments, is_stdin_taken: AtomicBool::new(false), clean_ups: Mutex::default() }
    }

    /// Keeps `clean_up` for the end of the command, however it ends.
    pub fn at_exit(&self, clean_up: impl Future<Output = ()> + Send + 'static) {
        lock(&self.clean_ups).push(Box::pin(clean_up));
    }

    pub async fn exit(self, outcome: Outcome) -> ExitCode {
        let verdict = outcome.unwrap_or_else(|stop| self.report(stop));
        let clean_ups = std::mem::take(&mut *lock(&self.clean_ups));
        join_all(clean_ups).await;
        verdict.into()
    }

    pub fn take_stdin(&self) -> Result<io::Stdin, Stop> {
        if self.is_stdin_taken.swap(true, Ordering::Relaxed) {
            return Err("standard input can be read only once: give a file in place of one `-`".into());
        }
        Ok(io::stdin())
    }

    /// Writes data. A reader that has left, as `head` does, changes nothing about the command.
    pub fn print(&self, data: impl Display) -> Result<(), Stop> {
        let mut stdout = io::stdout().lock();
        match writeln!(stdout, "{data}").and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot write to standard output: {error}").into())
            }
            _ => Ok(()),
        }
    }

    pub fn print_json_line(&self, value: &impl Serialize) -> Result<(), Stop> {
        self.print(printable_json(&serde_json::to_string(value)?))
    }

    pub fn print_json(&self, value: &impl Serialize) -> Result<(), Stop> {
        self.print(printable_json(&serde_json::to_string_pretty(value)?))
    }

    /// `items` were asked for with one to spare, which tells whether there are more.
    pub fn print_page<T: Serialize>(
        &self,
        items: &[T],
        limit: u32,
        which: &str,
        json: bool,
        table: fn(&[T]) -> String,
    ) -> Result<(), Stop> {
        let (page, more) = items.split_at(items.len().min(limit as usize));
        if json { self.print_json(&page) } else { self.print(table(page)) }?;
        if !more.is_empty() {
            self.tell(format_args!("these are the {which} {limit}; --limit shows more"));
        }
        Ok(())
    }

    /// Writes to standard error, which has nowhere to report its own failure.
    pub fn tell(&self, message: impl Display) {
        let hide = |message: String, private: &String| {
            message.replace(private, "[hidden]").replace(&private.escape_debug().to_string(), "[hidden]")
        };
        let message = self.private_arguments.iter().fold(message.to_string(), hide);
        writeln!(io::stderr(), "{}", printable_lines(message.trim_end())).ok();
    }

    pub fn warn(&self, message: impl Display) {
        self.tell(format_args!("warning: {message}"));
    }

    pub fn report(&self, stop: Stop) -> Verdict {
        self.tell(format_args!("error: {}", stop.message));
        stop.verdict
    }
}

/// A URL with `user:password@`, even a mistyped one, or a `password=` parameter.
pub(super) fn may_hold_password(argument: &str) -> bool {
    let is_url = argument.contains("://") || argument.to_ascii_lowercase().starts_with("postgres");
    is_url && argument.rsplit_once('@').is_some_and(|(before, _)| before.contains(':'))
        || argument.to_ascii_lowercase().contains("password=")
}
