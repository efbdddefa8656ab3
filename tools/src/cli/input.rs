//! Files and standard input, read as text of a bounded size.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::console::Console;
use super::outcome::Stop;
use crate::encoding::unmarked;
use crate::json::Tape;
use crate::wire::Turn;
use crate::{Dialect, Limits, Runtime};

/// A path, or `-`.
#[derive(Clone)]
pub(super) enum Input {
    Stdin,
    File(PathBuf),
}

impl From<OsString> for Input {
    fn from(argument: OsString) -> Self {
        if argument == "-" { Self::Stdin } else { Self::File(argument.into()) }
    }
}

impl Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdin => f.write_str("standard input"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

impl Input {
    pub fn fault(&self, cause: impl Display) -> Stop {
        format!("{self}: {cause}").into()
    }

    pub fn text(&self, console: &Console, limits: &Limits) -> Result<String, Stop> {
        self.decode(&self.read(console, limits.response_bytes, "response_bytes")?)
    }

    pub fn arguments(&self, console: &Console, limits: &Limits) -> Result<String, Stop> {
        self.decode(&self.read(console, limits.argument_bytes, "argument_bytes")?)
    }

    /// Text that is one JSON value.
    pub fn json_text(&self, console: &Console, limits: &Limits) -> Result<String, Stop> {
        self.validated(self.text(console, limits)?)
    }

    /// The same, but objects in a row, as in JSON Lines, are read as an array of them.
    pub fn json_list(&self, console: &Console, limits: &Limits) -> Result<String, Stop> {
        let text = self.text(console, limits)?;
        let values = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<&RawValue>, _>>();
        let values = values.map_err(|error| self.not_json(&text, &error))?;
        let is_lines = values.len() > 1 && values.iter().all(|value| value.get().starts_with('{'));
        let list = is_lines.then(|| serde_json::to_string(&values)).transpose().map_err(|error| self.fault(error))?;
        self.validated(list.unwrap_or(text))
    }

    pub fn validated(&self, text: String) -> Result<String, Stop> {
        Tape::validate(&text).map_err(|error| self.not_json(&text, &error))?;
        Ok(text)
    }

    fn not_json(&self, text: &str, error: &serde_json::Error) -> Stop {
        self.fault(format_args!("not valid JSON: {error}{}", culprit(text, error)))
    }

    pub fn json<T: DeserializeOwned>(&self, console: &Console, limits: &Limits) -> Result<T, Stop> {
        serde_json::from_str(&self.json_text(console, limits)?).map_err(|error| self.fault(error))
    }

    pub fn turn(&self, dialect: Dialect, console: &Console, runtime: &Runtime) -> Result<Turn, Stop> {
        // As bytes, since a saved stream may end inside a character.
        let bytes = self.read(console, runtime.limits().response_bytes, "response_bytes")?;
        let unreadable = |error| self.decode(&bytes).err().unwrap_or_else(|| self.fault(error));
        let mut turn = runtime.read(dialect, &bytes).map_err(unreadable)?;
        // An item such as a `shell_call` is taken for a call of our tool `shell`.
        for call in turn.sent_calls().iter_mut().filter(|call| call.unbound_item().is_some()) {
            call.tool = runtime.tools().get(&call.name).map(|tool| tool.name().to_owned());
        }
        let cut_off =
            turn.cut_off_reason().map(|reason| format!("the turn is cut off. The model would be told: {reason}"));
        let unread = turn.has_unread_calls().then(|| "a later choice has calls that were not read".to_owned());
        let unanswered = turn.unanswered().map(|item| format!("no tool answers the response's `{item}`"));
        for warning in [turn.fault().or(cut_off), unread, unanswered].into_iter().flatten() {
            console.warn(format_args!("{self}: {warning}"));
        }
        Ok(turn)
    }

    fn read(&self, console: &Console, limit: usize, limit_name: &str) -> Result<Vec<u8>, Stop> {
        let source: Box<dyn Read> = match self {
            Self::Stdin => Box::new(console.take_stdin()?),
            Self::File(path) => Box::new(File::open(path).map_err(|error| self.fault(error))?),
        };
        let mut bytes = Vec::new();
        source.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(|error| self.fault(error))?;
        if bytes.len() > limit {
            return Err(self.fault(format_args!("more than {limit} bytes (the limit `{limit_name}`; see --max)")));
        }
        Ok(bytes)
    }

    fn decode(&self, bytes: &[u8]) -> Result<String, Stop> {
        let text = unmarked(str::from_utf8(bytes).map_err(|error| {
            let line = 1 + bytes[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count();
            self.fault(format_args!(
                "line {line} is not UTF-8 text: if it is UTF-16 or a Windows code page, save it as UTF-8"
            ))
        })?);
        if text.trim().is_empty() { Err(self.fault("it is empty")) } else { Ok(text.to_owned()) }
    }
}

/// JSON that is given in place, or as `-`. It stays text, in which numbers have all their digits.
pub(super) fn json_argument(name: &str, given: String, console: &Console, limits: &Limits) -> Result<String, Stop> {
    let text = if given == "-" { Input::Stdin.arguments(console, limits)? } else { given };
    let hint = r#"text needs its own quotes, as in '"Friday"'"#;
    let tape = Tape::parse(&text).map_err(|error| format!("{name} is not valid JSON: {error}; {hint}"))?;
    if tape.conflicting_keys().next().is_some() {
        return Err(format!("{name} has a key twice, with different values").into());
    }
    Ok(text.trim().to_owned())
}

/// Enough to recognise a comment, a code fence or `NaN`, and too little to give a token away.
fn culprit(text: &str, error: &serde_json::Error) -> String {
    let line = text.lines().nth(error.line().saturating_sub(1)).filter(|_| error.is_syntax());
    let rest = line.and_then(|line| line.get(error.column().saturating_sub(1)..));
    rest.map(|rest| format!(", where it has {:?}", rest.chars().take(3).collect::<String>())).unwrap_or_default()
}
