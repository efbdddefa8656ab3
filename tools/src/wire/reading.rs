//! Feeds a response's documents to its dialect.

use serde_json::Value;

use super::draft::{Assemble, Draft};
use super::error::{ReadError, ReadErrorKind, quote};
use super::failure;
use super::following::{Delta, Following};
use super::frames::Frames;
use super::object::Object;
use crate::encoding::unmarked;
use crate::{Dialect, Limits};

/// How much of the beginning is kept, to show what came if it was no response at all.
const HEAD_BYTES: usize = 200;

pub(super) struct Reading {
    frames: Frames,
    assembly: Assembly,
    head: Vec<u8>,
    bytes: usize,
    max_bytes: usize,
}

struct Assembly {
    dialect: Dialect,
    assembler: Box<dyn Assemble>,
    draft: Draft,
    has_begun: bool,
}

impl Reading {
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
        }
    }

    pub fn text(&self) -> &str {
        &self.assembly.draft.text
    }

    pub fn follow(&mut self) {
        self.assembly.draft.following.get_or_insert_with(Following::default);
    }

    pub fn hand_over(&mut self, take: impl FnMut(Delta<'_>)) {
        let Draft { following, text, .. } = &mut self.assembly.draft;
        if let Some(following) = following {
            following.hand_over(text, take);
        }
    }

    /// What was learnt, and the messages that echo the turn.
    pub fn finish(mut self) -> Result<(Draft, Vec<Value>), ReadError> {
        let sink = &mut |object: &Object<'_>, is_error| self.assembly.take(object, is_error);
        let is_stream = self.frames.finish(sink)?;
        let Assembly { dialect, assembler, mut draft, has_begun } = self.assembly;
        if !has_begun {
            return Err(no_response(dialect, &self.head));
        }
        draft.is_stream |= is_stream;
        let echo = assembler.finish(&mut draft);
        Ok((draft, echo))
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), ReadError> {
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
        self.dialect.provider().account(object, &mut self.draft.about);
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
    let head = quote(unmarked(&String::from_utf8_lossy(head)));
    if head.is_empty() {
        return ReadError::new(ReadErrorKind::Malformed, "the response is empty");
    }
    let expected = dialect.provider().landmark();
    let message = format!("the response is not {dialect}: it has no {expected}, and begins {head}");
    ReadError::new(ReadErrorKind::WrongDialect, message)
}
