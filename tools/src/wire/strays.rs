//! Finds an error that a server wrote into an event stream without making it an event.
//!
//! It comes as a bare JSON body or, from llama.cpp, as a field `error:`. An event decoder passes over both.

use serde_json::value::RawValue;

use super::error::ReadError;
use super::failure::{as_error, is_bare_error, refuse_error};
use super::object::{Document, Origin};

const ERROR_FIELD: &str = "error:";
const EVENT_FIELDS: [&str; 5] = ["data:", "event:", "id:", "retry:", ":"];

#[derive(Default)]
pub(super) struct Strays {
    line: Vec<u8>,
    /// The lines that belong to no event, from the first that may begin an error.
    kept: Vec<u8>,
}

impl Strays {
    pub fn feed(&mut self, bytes: &[u8]) {
        let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for piece in bytes.split_inclusive(ends_line) {
            self.line.extend_from_slice(piece);
            if piece.last().is_some_and(ends_line) {
                self.end_line();
            }
        }
    }

    pub fn refuse_error(&mut self) -> Result<(), ReadError> {
        self.end_line();
        let kept = String::from_utf8_lossy(&self.kept);
        let marked = kept.strip_prefix(ERROR_FIELD);
        let text = marked.unwrap_or(&kept);
        let first = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().next().and_then(Result::ok);
        let document = Document { text, origin: Origin::AfterLines(0) };
        let Some(object) = first.and_then(|value| document.object(value.get()).ok()) else {
            return marked.map_or(Ok(()), |words| Err(ReadError::provider(words)));
        };
        refuse_error(&object)?;
        if marked.is_some() || is_bare_error(&object) { Err(as_error(&object)) } else { Ok(()) }
    }

    fn end_line(&mut self) {
        let begins = |start: &&str| self.line.starts_with(start.as_bytes());
        let is_stray =
            if self.kept.is_empty() { ["{", ERROR_FIELD].iter().any(begins) } else { !EVENT_FIELDS.iter().any(begins) };
        if is_stray {
            self.kept.extend_from_slice(&self.line);
        }
        self.line.clear();
    }
}
