//! Feeds a response's documents to its dialect.

use std::fmt;

use super::draft::{Assemble, Draft};
use super::error::{ReadError, ReadErrorKind, quote};
use super::frames::Frames;
use super::object::Object;
use super::{Turn, failure};
use crate::{Dialect, Limits};

/// How much of the beginning is kept, to show what came if it was no response at all.
const HEAD_BYTES: usize = 200;

/// Reads a response as its bytes arrive.
///
/// It takes server-sent events, JSON lines, a JSON array of events, or one whole body, and finds
/// out which by itself. Where the pieces end makes no difference. Bedrock's binary frames must be
/// decoded first, to one JSON object for each event: `{"contentBlockDelta": {..}}`.
///
/// ```
/// use toolwright::wire::StreamReader;
/// use toolwright::{Dialect, Limits};
///
/// let mut reader = StreamReader::new(Dialect::OpenAiChat, &Limits::default());
/// reader.feed(b"data: {\"choices\":[{\"delta\":{\"content\":\"Hel\"}}]}\n\ndata: {\"choi")?;
/// assert_eq!(reader.text(), "Hel");
/// reader.feed(b"ces\":[{\"delta\":{\"content\":\"lo\"},\"finish_reason\":\"stop\"}]}\n\n")?;
/// assert_eq!(reader.finish()?.text(), "Hello");
/// # Ok::<(), toolwright::wire::ReadError>(())
/// ```
pub struct StreamReader {
    frames: Frames,
    assembly: Assembly,
    head: Vec<u8>,
    bytes: usize,
    max_bytes: usize,
    failure: Option<ReadError>,
}

struct Assembly {
    dialect: Dialect,
    assembler: Box<dyn Assemble>,
    draft: Draft,
    has_begun: bool,
}

impl StreamReader {
    /// A reader for one response.
    pub fn new(dialect: Dialect, limits: &Limits) -> Self {
        Self {
            frames: Frames::new(),
            assembly: Assembly {
                dialect,
                assembler: dialect.provider().assembler(),
                draft: Draft::new(*limits),
                has_begun: false,
            },
            head: Vec::new(),
            bytes: 0,
            max_bytes: limits.response_bytes,
            failure: None,
        }
    }

    /// Takes the next piece.
    ///
    /// # Errors
    ///
    /// As [`Turn::read`]. After an error the reader gives the same one again, and never a turn.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), ReadError> {
        if self.failure.is_none() {
            self.failure = self.take(bytes).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// The text the model has written so far, without its reasoning. It only ever grows.
    pub fn text(&self) -> &str {
        &self.assembly.draft.text
    }

    /// Ends the response. A stream that stopped before its finish reason gives a turn that
    /// [is cut off](Turn::is_cut_off).
    ///
    /// # Errors
    ///
    /// As [`Turn::read`].
    pub fn finish(mut self) -> Result<Turn, ReadError> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        let sink = &mut |object: &Object<'_>, is_error| self.assembly.take(object, is_error);
        let is_stream = self.frames.finish(sink)?;
        let Assembly { dialect, assembler, mut draft, has_begun } = self.assembly;
        if !has_begun {
            return Err(no_response(dialect, &self.head));
        }
        draft.is_stream |= is_stream;
        let echo = assembler.finish(&mut draft);
        Ok(Turn::new(dialect, draft, echo))
    }

    fn take(&mut self, bytes: &[u8]) -> Result<(), ReadError> {
        self.bytes = self.bytes.saturating_add(bytes.len());
        if self.bytes > self.max_bytes {
            return Err(ReadError::limit("bytes", "response_bytes", self.max_bytes));
        }
        self.head.extend(bytes.iter().take(HEAD_BYTES - self.head.len()));
        let sink = &mut |object: &Object<'_>, is_error| self.assembly.take(object, is_error);
        self.frames.feed(bytes, sink)
    }
}

impl Assembly {
    fn take(&mut self, object: &Object<'_>, is_error: bool) -> Result<(), ReadError> {
        failure::refuse_error(object)?;
        // Keep-alives, and events added after this was written, are in no dialect.
        match Dialect::ALL.iter().copied().find(|dialect| dialect.provider().recognises(object)) {
            Some(found) if found == self.dialect => {
                self.has_begun = true;
                self.assembler.push(object, &mut self.draft)
            }
            None if is_error || (!object.has("type") && failure::is_bare_error(object)) => {
                Err(failure::as_error(object))
            }
            Some(found) if !self.has_begun => Err(ReadError::new(
                ReadErrorKind::WrongDialect,
                format!("the response is not {}: it looks like {found}", self.dialect),
            )),
            _ => Ok(()),
        }
    }
}

fn no_response(dialect: Dialect, head: &[u8]) -> ReadError {
    let head = quote(String::from_utf8_lossy(head).trim_start_matches('\u{feff}'));
    if head.is_empty() {
        return ReadError::new(ReadErrorKind::Malformed, "the response is empty");
    }
    let expected = dialect.provider().landmark();
    let message = format!("the response is not {dialect}: it has no {expected}, and begins {head}");
    ReadError::new(ReadErrorKind::WrongDialect, message)
}

impl fmt::Debug for StreamReader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("StreamReader")
            .field("dialect", &self.assembly.dialect)
            .field("bytes", &self.bytes)
            .finish_non_exhaustive()
    }
}
