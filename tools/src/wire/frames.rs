//! Splits a response's bytes into JSON documents, wherever the pieces happen to end.

use std::mem;
use std::num::NonZeroUsize;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use sse_core::{SseDecoder, SseEvent};

use super::error::ReadError;
use super::object::{Document, Object, Origin};
use super::strays::Strays;
use crate::encoding::BYTE_ORDER_MARK;

/// Takes each object of the response, and whether the server marked it as an error.
pub(super) type Sink<'s> = dyn FnMut(&Object<'_>, bool) -> Result<(), ReadError> + 's;

pub(super) struct Frames {
    framing: Framing,
    /// Bytes not yet handed on. The event decoder keeps its own.
    pending: Vec<u8>,
    lines: usize,
    documents: usize,
    is_stream: bool,
    /// The last byte of an event stream ended a line, so what follows may be indentation.
    is_between_lines: bool,
}

enum Framing {
    /// Only white space has come so far.
    Undecided,
    Events(Box<SseDecoder>, Strays),
    /// One JSON document to a line.
    Lines,
    /// Documents that span lines, read once the response has ended.
    Spread,
}

impl Frames {
    pub fn new() -> Self {
        Self {
            framing: Framing::Undecided,
            pending: Vec::new(),
            lines: 0,
            documents: 0,
            is_stream: false,
            is_between_lines: false,
        }
    }

    pub fn feed(&mut self, mut bytes: &[u8], sink: &mut Sink<'_>) -> Result<(), ReadError> {
        while !bytes.is_empty() {
            match &mut self.framing {
                Framing::Undecided => self.decide(&mut bytes),
                Framing::Events(decoder, strays) => {
                    // A saved stream may be indented, and the decoder would pass over every line of it.
                    while let (true, [b' ' | b'\t', rest @ ..]) = (self.is_between_lines, bytes) {
                        bytes = rest;
                    }
                    let line = bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
                    let mut unread = line;
                    let event = decoder.next(&mut unread);
                    let (taken, rest) = bytes.split_at(line.len() - unread.len());
                    strays.feed(taken);
                    self.is_between_lines =
                        taken.last().map_or(self.is_between_lines, |byte| matches!(byte, b'\n' | b'\r'));
                    bytes = rest;
                    if let Some(Ok(SseEvent::Message(event))) = event {
                        self.events(&event.event, &event.data, false, sink)?;
                    }
                }
                Framing::Lines => {
                    let end = bytes.iter().position(|byte| *byte == b'\n');
                    let (line, rest) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
                    self.pending.extend_from_slice(line);
                    bytes = rest;
                    if end.is_some() {
                        self.line(sink)?;
                    }
                }
                Framing::Spread => self.pending.extend_from_slice(mem::take(&mut bytes)),
            }
        }
        Ok(())
    }

    /// Reads what is left, and says whether the response was a stream rather than one whole body.
    ///
    /// A stream that breaks off inside a document is not malformed: it is a turn that never ended.
    pub fn finish(mut self, sink: &mut Sink<'_>) -> Result<bool, ReadError> {
        if let Framing::Events(decoder, strays) = &mut self.framing {
            strays.refuse_error()?;
            // A saved stream may have lost the blank line that ends its last event.
            if let Some(Ok(SseEvent::Message(event))) = decoder.next(&mut &b"\n\n"[..]) {
                self.events(&event.event, &event.data, true, sink)?;
            }
        } else if !matches!(self.framing, Framing::Undecided) {
            self.is_stream |= self.documents > 0 && breaks_off(&self.pending);
            self.pending_documents(sink)?;
        }
        Ok(self.is_stream || self.documents > 1)
    }

    fn decide(&mut self, bytes: &mut &[u8]) {
        while let Some((&byte, rest)) = bytes.split_first() {
            if !byte.is_ascii_whitespace() && !BYTE_ORDER_MARK.as_bytes().contains(&byte) {
                self.is_stream = byte != b'{';
                self.framing = match byte {
                    b'{' | b'[' => Framing::Lines,
                    // The reader bounds the response as a whole.
                    _ => Framing::Events(Box::new(SseDecoder::with_limit(NonZeroUsize::MAX)), Strays::default()),
                };
                return;
            }
            self.lines += usize::from(byte == b'\n');
            *bytes = rest;
        }
    }

    /// Where a saved stream has lost its blank lines, several events arrive as one, under the last one's name.
    fn events(&mut self, name: &str, mut text: &str, is_last: bool, sink: &mut Sink<'_>) -> Result<(), ReadError> {
        while let Some((line, rest)) = text.split_once('\n')
            && (serde_json::from_str::<IgnoredAny>(line).is_ok() || line.trim() == "[DONE]" || is_keep_alive(line))
            && !rest.trim_ascii().is_empty()
        {
            self.event("", line, sink)?;
            text = rest;
        }
        if is_last && self.documents > 0 && breaks_off(text.as_bytes()) { Ok(()) } else { self.event(name, text, sink) }
    }

    fn event(&mut self, name: &str, text: &str, sink: &mut Sink<'_>) -> Result<(), ReadError> {
        self.documents += 1;
        let is_error = name == "error";
        if matches!(text.trim(), "" | "[DONE]") || name == "ping" {
            return Ok(());
        }
        let origin = Origin::Event(self.documents);
        match (Document { text, origin }).object(text) {
            Ok(object) => sink(&object, is_error),
            Err(_) if is_error => Err(ReadError::provider(text)),
            Err(_) if is_keep_alive(name) || is_keep_alive(text) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn line(&mut self, sink: &mut Sink<'_>) -> Result<(), ReadError> {
        let mut documents = serde_json::Deserializer::from_slice(&self.pending).into_iter();
        if documents.any(|document: Result<IgnoredAny, _>| document.is_err()) {
            self.framing = Framing::Spread;
            return Ok(());
        }
        self.pending_documents(sink)?;
        self.lines += 1;
        Ok(())
    }

    fn pending_documents(&mut self, sink: &mut Sink<'_>) -> Result<(), ReadError> {
        let bytes = mem::take(&mut self.pending);
        let text = self.text_of(&bytes)?;
        let origin = Origin::AfterLines(self.lines);
        let document = Document { text, origin };
        if let Some((only, _)) = document.leading_object(text).filter(|(_, rest)| rest.trim_ascii().is_empty()) {
            self.documents += 1;
            return sink(&only, false);
        }
        for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
            let value = match value {
                Ok(value) => value,
                Err(error) if error.is_eof() && self.documents > 0 => break,
                Err(error) => return Err(document.error_in(text, &error)),
            };
            self.documents += 1;
            if value.get().starts_with('[') {
                document.objects(value.get()).try_for_each(|object| sink(&object?, false))?;
            } else {
                sink(&document.object(value.get())?, false)?;
            }
        }
        Ok(())
    }

    /// The bytes as text, less a character that their end cuts in two.
    fn text_of<'b>(&self, bytes: &'b [u8]) -> Result<&'b str, ReadError> {
        str::from_utf8(bytes).or_else(|error| {
            let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let line = self.lines + valid.matches('\n').count() + 1;
            match error.error_len() {
                None => Ok(valid),
                Some(_) => Err(ReadError::malformed(format!("invalid UTF-8 at line {line}"))),
            }
        })
    }
}

/// Any other data that is no JSON may be a damaged piece of a call, and cannot be passed over.
fn is_keep_alive(words: &str) -> bool {
    let letters = words.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase());
    ["keepalive", "heartbeat", "ping", "pong"].iter().any(|word| letters.clone().eq(word.chars()))
}

/// Whether the bytes are the beginning of a document, or of the `[DONE]` that closes a stream.
fn breaks_off(bytes: &[u8]) -> bool {
    let bytes = bytes.trim_ascii();
    let parsed = serde_json::from_slice::<IgnoredAny>(bytes);
    !bytes.is_empty() && (b"[DONE]".starts_with(bytes) || parsed.is_err_and(|error| error.is_eof()))
}
