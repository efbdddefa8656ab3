//! Joins the calls of a Chat Completions stream, which servers cut and label in many ways.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::arguments::Arguments;
use crate::wire::deltas::{agree, merge};
use crate::wire::draft::Draft;
use crate::wire::error::ReadError;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::Form;

#[derive(Default)]
pub(super) struct Calls(Vec<PartialCall>);

#[derive(Default)]
pub(super) struct PartialCall {
    pub id: Option<String>,
    pub name: Option<String>,
    pub arguments: Arguments,
    /// Everything else, such as a signature, for the echo.
    pub rest: Map<String, Value>,
    index: Option<i64>,
    is_custom: bool,
    /// The name came again after the arguments had closed, which may be the start of another call.
    is_named_anew: bool,
    /// Its fragments have different ids, so a new id tells nothing.
    has_shifting_ids: bool,
    is_streamed: bool,
}

impl Calls {
    pub fn add_whole(&mut self, call: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        draft.allow_calls(self.0.len() + 1)?;
        self.0.push(PartialCall::read(call, false, &mut draft.meter)?);
        Ok(())
    }

    pub fn add_fragment(&mut self, sent: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let mut fragment = PartialCall::read(sent, true, &mut draft.meter)?;
        match self.0.iter_mut().enumerate().rev().find(|(_, call)| call.is_addressed_by(&fragment)) {
            Some((position, call)) if !call.is_followed_by(&fragment) => {
                call.extend(fragment, &mut draft.meter);
                draft.show_arguments(position, call.name.as_deref(), call.arguments.as_sent());
                return Ok(());
            }
            Some((_, call)) if fragment.name.is_none() => fragment.name.clone_from(&call.name),
            None if fragment.id.is_none() && fragment.is_blank() => return Ok(()),
            _ => {}
        }
        draft.allow_calls(self.0.len() + 1)?;
        draft.sequence.call(sent)?;
        draft.show_arguments(self.0.len(), fragment.name.as_deref(), fragment.arguments.as_sent());
        self.0.push(fragment);
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// What began under a new id is known only now to be a call or not, as a name may come late.
    pub fn finish(self) -> impl Iterator<Item = PartialCall> {
        let mut calls: Vec<PartialCall> = Vec::new();
        for call in self.0 {
            let at_index = calls.iter().rposition(|earlier| agree(earlier.index, call.index) != Some(false));
            // Some servers count fragments in the index.
            let lacks_it = |last: &&mut PartialCall| call.name.is_none() && last.lacks(&call);
            let earlier = match at_index {
                Some(position) => calls.get_mut(position),
                None => calls.last_mut().filter(lacks_it),
            };
            match earlier.filter(|earlier| earlier.is_continued_by(&call)) {
                Some(earlier) => earlier.absorb(call),
                None => calls.push(call),
            }
        }
        // A streamed call that has no index and repeats another's id, name and arguments was sent twice.
        let mut seen = HashSet::new();
        calls.into_iter().filter(move |call| {
            let is_labelled = call.is_streamed && call.index.is_none() && call.id.is_some() && call.form().is_some();
            !is_labelled || seen.insert((call.id.clone(), call.name.clone(), call.arguments.as_sent().to_owned()))
        })
    }
}

impl PartialCall {
    fn read(call: &Object<'_>, is_streamed: bool, meter: &mut Meter) -> Result<Self, ReadError> {
        // Some servers put a blank `custom` beside every function.
        let is_filled =
            |inner: &Object<'_>| inner.label("name").is_some() || inner.raw("input").is_some_and(|text| text != "\"\"");
        let custom = call.aside("custom").filter(|custom| is_filled(custom) || !call.has("function"));
        let is_custom = custom.is_some();
        let (kind, key) = if is_custom { ("custom", "input") } else { ("function", "arguments") };
        let not_echoed = ["id", "function", kind, if is_streamed { "index" } else { kind }];
        let (id, index, rest) = (call.id("id")?, call.get("index")?, call.without(&not_echoed, meter)?);
        let mut read = Self { id, index, rest, is_custom, is_streamed, ..Self::default() };
        if let Some(inner) = call.object(kind)? {
            read.name = inner.string("name")?;
            let text = inner.arguments(key)?;
            read.arguments =
                if is_streamed && !is_custom { Arguments::streamed(&text) } else { Arguments::literal(text) };
            let rest = inner.without(&["name", key], meter)?;
            if rest.is_empty() {
                meter.refund(1);
            } else {
                read.rest.insert(kind.to_owned(), rest.into());
            }
        }
        Ok(read)
    }

    /// `None` for a call that the provider runs.
    pub fn form(&self) -> Option<Form> {
        let kind = self.rest.get("type").and_then(Value::as_str);
        if self.is_custom || kind == Some("custom") {
            return Some(Form::Freeform);
        }
        (self.name.is_some() || matches!(kind, None | Some("" | "function"))).then_some(Form::Function)
    }

    fn is_blank(&self) -> bool {
        self.name.is_none() && self.arguments.is_empty()
    }

    fn opens(&self) -> bool {
        !self.is_custom && self.arguments.as_sent().trim_start().starts_with('{')
    }

    /// Whether nothing in the fragment's id and index says that it belongs to another call.
    fn is_addressed_by(&self, fragment: &Self) -> bool {
        let same_index = agree(self.index, fragment.index);
        match agree(self.id.as_ref(), fragment.id.as_ref()) {
            // Some servers give every call the same id; others count fragments in the index.
            Some(true) => same_index != Some(false) || fragment.name.is_none(),
            // And a few make up an id for each fragment.
            Some(false) if same_index == Some(false) => false,
            Some(false) if fragment.name.is_none() => {
                let is_text = self.is_custom && fragment.is_custom;
                (self.arguments.may_be_open() || is_text) && (same_index.is_some() || !fragment.is_blank())
            }
            Some(false) => self.name == fragment.name && self.arguments.is_open(),
            None => same_index != Some(false),
        }
    }

    /// Whether a fragment addressed to this call begins the next one, as it does on servers whose
    /// ids and indexes tell nothing.
    fn is_followed_by(&self, fragment: &Self) -> bool {
        if agree(self.name.as_ref(), fragment.name.as_ref()) == Some(false) {
            return !self.takes_name_piece(fragment);
        }
        let same_id = agree(self.id.as_ref(), fragment.id.as_ref()) == Some(true);
        if same_id && agree(self.index, fragment.index) == Some(true) {
            return false;
        }
        self.arguments.is_closed() && (fragment.name.is_some() || self.is_named_anew) && fragment.opens()
    }

    fn takes_name_piece(&self, fragment: &Self) -> bool {
        self.arguments.is_empty() && fragment.index.is_some() && (fragment.id.is_none() || fragment.id == self.id)
    }

    /// An empty value never replaces a known one.
    fn extend(&mut self, fragment: Self, meter: &mut Meter) {
        let is_piece = self.takes_name_piece(&fragment);
        let is_identified = fragment.id.is_some() && fragment.index.is_some();
        self.is_named_anew |= fragment.name.is_some() && self.arguments.is_closed() && !is_identified;
        self.has_shifting_ids |= agree(self.id.as_ref(), fragment.id.as_ref()) == Some(false);
        match (&mut self.name, fragment.name) {
            (Some(name), Some(piece)) if is_piece && piece.starts_with(name.as_str()) => *name = piece,
            (Some(name), Some(piece)) if is_piece => name.push_str(&piece),
            (name @ None, given) => *name = given,
            _ => {}
        }
        self.id = self.id.take().or(fragment.id);
        self.index = self.index.or(fragment.index);
        if fragment.is_custom && self.arguments.is_empty() {
            (self.is_custom, self.arguments) = (true, fragment.arguments);
        } else {
            self.arguments.push(fragment.arguments.as_sent());
        }
        merge(&mut self.rest, fragment.rest, meter);
    }

    /// Whether its arguments are still to come, and what came next is no whole call with an id of its own.
    fn lacks(&self, next: &Self) -> bool {
        let is_piece = next.id.is_none() || !next.arguments.is_closed();
        self.arguments.may_be_open() || (self.arguments.is_empty() && is_piece)
    }

    /// Whether the next streamed call at this index is none of its own, but the rest or a copy of this one.
    fn is_continued_by(&self, next: &Self) -> bool {
        if !(self.is_streamed && next.is_streamed && self.form().is_some() && next.form().is_some()) {
            return false;
        }
        let is_indexed = agree(self.index, next.index).is_some();
        let is_only_announced = self.arguments.is_empty() && !next.arguments.is_empty();
        let is_copy = || self.arguments.reading() == next.arguments.reading();
        let is_unlabelled = self.has_shifting_ids || (self.id.is_some() && next.id.is_none());
        next.name.is_none()
            || (self.name == next.name && is_only_announced && (is_indexed || next.has_shifting_ids))
            || (self.name == next.name && is_indexed && is_unlabelled && is_copy())
    }

    fn absorb(&mut self, next: Self) {
        self.has_shifting_ids |= next.id.is_some();
        if self.arguments.is_empty() {
            self.arguments = next.arguments;
        } else if next.name.is_none() {
            self.arguments.push(next.arguments.as_sent());
        }
        for (key, member) in next.rest {
            self.rest.entry(key).or_insert(member);
        }
    }
}
