//! The secrets that a call's body holds: its own, its tickets, and those of its inner calls.
//!
//! No schema says where the body puts them, so they are looked for by value.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::places::{leaves, marked, pointers_to};
use super::{DISTINCTIVE_BYTES, Marked, Secrets, TELLING_BYTES, plain};
use crate::json::Tape;
use crate::output::Payload;
use crate::record::ResolvedCall;
use crate::sync::lock;

pub(crate) struct Learnt {
    call: ResolvedCall,
    /// What the call shows anyway. A model must not hide that from an approver by sending it as a secret too.
    shown: String,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    values: BTreeSet<String>,
    all: Option<Arc<Secrets>>,
}

impl Learnt {
    pub fn of(call: &ResolvedCall) -> Arc<Self> {
        let learnt = Self { call: call.clone(), shown: call.masked_text(), known: Mutex::default() };
        learnt.add_call(call, None);
        Arc::new(learnt)
    }

    pub fn add_call(&self, call: &ResolvedCall, output: Option<&Payload>) {
        let elsewhere = call.secrets_elsewhere.iter().map(|(json, pointers)| (&**json, &**pointers));
        let output = output.map(|output| (&*output.json, output.secrets()));
        elsewhere.chain(output).chain([(call.input(), &*call.secrets)]).for_each(|marked| self.add_marked(marked));
    }

    fn add_marked(&self, (json, pointers): Marked<'_>) {
        let Some(tape) = (!pointers.is_empty()).then(|| Tape::parse(json).ok()).flatten() else { return };
        for (_, place) in marked(&tape, pointers) {
            leaves(place, "", &mut |_, leaf| self.add(plain(leaf)));
        }
    }

    pub fn add(&self, value: String) {
        let mut known = lock(&self.known);
        if value.len() >= TELLING_BYTES && !self.shown.contains(&value) && known.values.insert(value) {
            known.all = None;
        }
    }

    /// For what the body reports while it runs.
    pub fn secrets(&self) -> Arc<Secrets> {
        let mut known = lock(&self.known);
        let Known { values, all } = &mut *known;
        Arc::clone(all.get_or_insert_with(|| {
            let mut call = self.call.clone();
            call.secrets_elsewhere.push(as_marked(values.iter()));
            Arc::new(call.secrets())
        }))
    }

    /// Makes secret each of an inner call's arguments that holds one of these.
    pub fn mark_arguments(&self, inner: &mut ResolvedCall) {
        let known = lock(&self.known);
        let Some(tape) = inner.input.as_deref().filter(|_| !known.values.is_empty()).map(Tape::parse) else { return };
        let (Ok(tape), mut found) = (tape, BTreeSet::new()) else { return };
        let places = pointers_to(tape.root(), "", &mut |leaf| {
            let text = plain(leaf);
            let is_held =
                |value: &&String| text == **value || value.len() >= DISTINCTIVE_BYTES && text.contains(*value);
            let held: Vec<_> = known.values.iter().filter(is_held).collect();
            found.extend(held.iter().copied());
            !held.is_empty()
        });
        if !places.is_empty() {
            inner.secrets.extend(places);
            inner.secrets_elsewhere.push(as_marked(found.into_iter()));
        }
    }

    /// Gives the call all of these, which its result may quote. Says whether any is new to it.
    pub fn hand_to(&self, call: &mut ResolvedCall) -> bool {
        let (known, own) = (lock(&self.known), Self::of(call));
        let new: Vec<_> = known.values.iter().filter(|value| !lock(&own.known).values.contains(*value)).collect();
        call.secrets_elsewhere.extend((!new.is_empty()).then(|| as_marked(new.iter().copied())));
        !new.is_empty()
    }
}

/// Each has a pointer of its own, since a short value counts only where it is a secret by itself.
fn as_marked<'a>(values: impl Iterator<Item = &'a String>) -> (String, Vec<String>) {
    let values: Vec<_> = values.collect();
    (serde_json::json!(values).to_string(), (0..values.len()).map(|at| format!("/{at}")).collect())
}
