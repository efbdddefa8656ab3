//! Joins the calls of a Chat Completions stream, which servers cut and label in many ways.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::wire::deltas::{agree, merge};
use crate::wire::draft::Draft;
use crate::wire::error::ReadError;
use crate::wire::object::Object;

#[derive(Default)]
pub(super) struct Calls(Vec<PartialCall>);

#[derive(Default)]
pub(super) struct PartialCall {
    pub id: Option<String>,
    pub name: Option<String>,
    pub arguments: String,
    /// Everything else, such as a signature, for the echo.
    pub rest: Map<String, Value>,
    index: Option<i64>,
    brackets: Brackets,
    /// The name came again after the arguments had closed, which may be the start of another call.
    is_named_anew: bool,
    is_streamed: bool,
}

impl Calls {
    pub fn add_whole(&mut self, call: &Object<'_>, draft: &Draft) -> Result<(), ReadError> {
        draft.allow_calls(self.0.len() + 1)?;
        self.0.push(PartialCall::read(call, &["id", "function"])?);
        Ok(())
    }

    pub fn add_fragment(&mut self, sent: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let mut fragment = PartialCall::read(sent, &["id", "function", "index"])?;
        match self.0.iter_mut().rev().find(|call| call.is_addressed_by(&fragment)) {
            Some(call) if !call.is_followed_by(&fragment) => {
                call.extend(fragment);
                return Ok(());
            }
            Some(call) if fragment.name.is_none() => fragment.name.clone_from(&call.name),
            None if fragment.is_empty() => return Ok(()),
            _ => {}
        }
        draft.allow_calls(self.0.len() + 1)?;
        draft.sequence.call(sent)?;
        fragment.is_streamed = true;
        fragment.brackets.scan(&fragment.arguments);
        self.0.push(fragment);
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// A streamed call that has no index and repeats another's id, name and arguments was sent twice.
    pub fn finish(self) -> impl Iterator<Item = PartialCall> {
        let mut seen = HashSet::new();
        self.0.into_iter().filter(move |call| {
            let is_labelled = call.is_streamed && call.id.is_some() && call.is_function();
            !is_labelled
                || seen.insert((call.id.clone(), call.name.clone(), call.arguments.clone()))
                || call.index.is_some()
        })
    }
}

impl PartialCall {
    fn read(call: &Object<'_>, not_echoed: &[&str]) -> Result<Self, ReadError> {
        let mut read =
            Self { id: call.id("id")?, index: call.get("index")?, rest: call.without(not_echoed)?, ..Self::default() };
        if let Some(function) = call.object("function")? {
            read.name = function.string("name")?;
            read.arguments = function.arguments("arguments")?;
            let rest = function.without(&["name", "arguments"])?;
            if !rest.is_empty() {
                read.rest.insert("function".to_owned(), rest.into());
            }
        }
        Ok(read)
    }

    pub fn is_function(&self) -> bool {
        let kind = self.rest.get("type").and_then(Value::as_str);
        self.name.is_some() || matches!(kind, None | Some("" | "function"))
    }

    fn is_empty(&self) -> bool {
        self.id.is_none() && self.name.is_none() && self.arguments.is_empty()
    }

    /// Whether nothing in the fragment's id and index says that it belongs to another call.
    fn is_addressed_by(&self, fragment: &Self) -> bool {
        let same_index = agree(self.index, fragment.index);
        match agree(self.id.as_ref(), fragment.id.as_ref()) {
            // Some servers give every call the same id; others count fragments in the index.
            Some(true) => same_index != Some(false) || fragment.name.is_none(),
            // And a few make up an id for each fragment.
            Some(false) => {
                let goes_on = fragment.name.is_none() && !fragment.arguments.is_empty();
                same_index == Some(true) && goes_on && self.brackets.depth > 0
            }
            None => same_index != Some(false),
        }
    }

    /// Whether a fragment addressed to this call begins the next one, as it does on servers whose
    /// ids and indexes tell nothing.
    fn is_followed_by(&self, fragment: &Self) -> bool {
        let same_id = agree(self.id.as_ref(), fragment.id.as_ref()) == Some(true);
        if same_id && agree(self.index, fragment.index) == Some(true) {
            return false;
        }
        if agree(self.name.as_ref(), fragment.name.as_ref()) == Some(false) {
            return !self.takes_name_piece(fragment);
        }
        let is_announced = fragment.name.is_some() || self.is_named_anew;
        let opens = fragment.arguments.trim_start().starts_with('{');
        self.brackets.is_closed() && is_announced && opens
    }

    fn takes_name_piece(&self, fragment: &Self) -> bool {
        self.arguments.is_empty() && fragment.id.is_none() && fragment.index.is_some()
    }

    /// An empty value never replaces a known one.
    fn extend(&mut self, fragment: Self) {
        let is_piece = self.takes_name_piece(&fragment);
        let is_identified = fragment.id.is_some() && fragment.index.is_some();
        self.is_named_anew |= fragment.name.is_some() && self.brackets.is_closed() && !is_identified;
        match (&mut self.name, fragment.name) {
            (Some(name), Some(piece)) if is_piece && *name != piece => name.push_str(&piece),
            (name @ None, given) => *name = given,
            _ => {}
        }
        self.id = self.id.take().or(fragment.id);
        self.index = self.index.or(fragment.index);
        self.brackets.scan(&fragment.arguments);
        self.arguments.push_str(&fragment.arguments);
        merge(&mut self.rest, fragment.rest);
    }
}

/// Follows argument text far enough to know whether its outermost bracket has closed.
#[derive(Default)]
struct Brackets {
    depth: usize,
    has_opened: bool,
    in_string: bool,
    is_escaped: bool,
}

impl Brackets {
    fn scan(&mut self, text: &str) {
        for byte in text.bytes() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.is_escaped = byte == b'\\',
                b'{' | b'[' => (self.depth, self.has_opened) = (self.depth + 1, true),
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }

    fn is_closed(&self) -> bool {
        self.has_opened && self.depth == 0
    }
}
