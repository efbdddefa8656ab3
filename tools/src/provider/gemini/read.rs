//! Reads a response or its chunks. Google's SDKs save them in snake case, which is read too.

use serde_json::{Map, Value, json};

use super::json_path;
use crate::wire::draft::{Assemble, Draft};
use crate::wire::ending::Ending;
use crate::wire::error::ReadError;
use crate::wire::meter::Meter;
use crate::wire::object::{Object, append};
use crate::wire::sent_call::SentCall;

#[derive(Default)]
pub(super) struct Assembler {
    parts: Vec<Part>,
    /// Where in `parts` a call stands whose arguments are still arriving.
    open_call: Option<usize>,
    has_candidate: bool,
}

struct Part {
    members: Map<String, Value>,
    call: Option<FunctionCall>,
}

#[derive(Default)]
struct FunctionCall {
    id: Option<String>,
    name: Option<String>,
    arguments: String,
    /// The arguments, when they come one value at a time.
    pieced: Option<Value>,
}

impl Assemble for Assembler {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let feedback = event.object("promptFeedback")?.or(event.object("prompt_feedback")?);
        if let Some(reason) = feedback.and_then(|feedback| feedback.camel_cased().label("blockReason")) {
            return Err(ReadError::provider(&format!("the prompt was blocked: {reason}")));
        }
        draft.sequence.identify(event.label("responseId").or(event.label("response_id")), true);
        let mut has_first = false;
        for candidate in event.objects("candidates")? {
            let candidate = candidate?.camel_cased();
            if has_first || candidate.get::<u64>("index")?.unwrap_or(0) != 0 {
                draft.signs.has_later_calls |= has_call(&candidate).unwrap_or(false);
            } else {
                has_first = true;
                self.candidate(&candidate, draft)?;
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Vec<Value> {
        if self.open_call.is_some() || !self.has_candidate {
            draft.end(Ending::Unfinished);
        }
        let parts = self.parts.into_iter().map(|Part { members, call }| match call {
            Some(call) => {
                let arguments = call.pieced.map_or(call.arguments, |pieced| pieced.to_string());
                echoed_call(members, &draft.add_call(SentCall::new(call.id, call.name, arguments)), &mut draft.meter)
            }
            None => members.into(),
        });
        let parts: Vec<_> = parts.collect();
        let content = (!parts.is_empty()).then(|| json!({"role": "model", "parts": parts}));
        content.into_iter().collect()
    }
}

fn has_call(candidate: &Object<'_>) -> Option<bool> {
    let mut parts = candidate.aside("content")?.objects("parts").ok()?.flatten();
    Some(parts.any(|part| part.has("functionCall") || part.has("function_call")))
}

impl Assembler {
    fn candidate(&mut self, candidate: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        self.has_candidate = true;
        if let Some(content) = candidate.object("content")? {
            for part in content.objects("parts")? {
                let part = part?.camel_cased();
                match part.object("functionCall")?.map(Object::camel_cased) {
                    Some(call) => self.call(&part, &call, draft)?,
                    None => self.other(&part, draft)?,
                }
            }
        }
        if let Some(reason) = candidate.string("finishReason")?
            && reason != "FINISH_REASON_UNSPECIFIED"
        {
            draft.end(Ending::sort(reason, &["STOP"], &["max_tokens"]));
            if draft.ending().is_cut_off() {
                draft.stop_details = candidate.label("finishMessage").map(|message| json!({"explanation": message}));
            }
        }
        Ok(())
    }

    fn call(&mut self, part: &Object<'_>, sent: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let name = sent.string("name")?;
        let open = self.open_call.take();
        if open.is_some() && name.is_some() {
            draft.end(Ending::Stopped("a call began before the last one ended".to_owned()));
        }
        let position = open.filter(|_| name.is_none()).unwrap_or(self.parts.len());
        if position == self.parts.len() {
            draft.sequence.call(sent)?;
            draft.open_call()?;
            self.parts.push(Part { members: Map::new(), call: None });
        }
        self.open_call = sent.is_true("willContinue").then_some(position);
        let Some(whole) = self.parts.get_mut(position) else {
            return Ok(());
        };
        whole.members.extend(part.without(&["functionCall"], &mut draft.meter)?);
        draft.meter.refund(1);
        let call = whole.call.get_or_insert_default();
        call.id = call.id.take().or(sent.id("id")?);
        call.name = call.name.take().or(name);
        if sent.has("args") {
            call.arguments = sent.arguments("args")?;
        }
        sent.objects("partialArgs")?.try_for_each(|piece| call.add_piece(&piece?.camel_cased(), &mut draft.meter))
    }

    /// Joins streamed text. A part with a signature stays apart, as the API asks.
    fn other(&mut self, part: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let members = part.without(&[], &mut draft.meter)?;
        let text = part.string("text")?;
        if part.is_true("thought") {
            draft.signs.has_reasoning = true;
            draft.show_reasoning(|| text.clone());
        } else {
            draft.text.push_str(text.as_deref().unwrap_or_default());
        }
        draft.signs.has_other_content |= part.keys().any(|key| !["text", "thought", "thoughtSignature"].contains(&key));
        let is_plain = |members: &Map<String, Value>| members.keys().all(|key| key == "text" || key == "thought");
        let last = self.parts.last_mut().filter(|last| {
            let is_alike = last.members.get("thought") == members.get("thought");
            last.call.is_none() && is_plain(&last.members) && is_alike
        });
        match (text, last) {
            (None, _) if is_plain(&members) => {}
            (Some(text), Some(last)) if is_plain(&members) => append(&mut last.members, "text", &text),
            _ => {
                self.parts.push(Part { members, call: None });
                return Ok(());
            }
        }
        draft.meter.refund(1 + 2 * members.len());
        Ok(())
    }
}

impl FunctionCall {
    fn add_piece(&mut self, piece: &Object<'_>, meter: &mut Meter) -> Result<(), ReadError> {
        let path = piece.string("jsonPath")?.unwrap_or_default();
        let mut values = ["stringValue", "numberValue", "boolValue"].into_iter();
        let value = match values.find(|key| piece.has(key)) {
            Some(key) => piece.value(key, meter)?,
            None => piece.keys().any(|key| key == "nullValue").then_some(Value::Null),
        };
        if let Some(value) = value {
            if self.pieced.is_none() && !self.arguments.is_empty() {
                meter.spend_on(&self.arguments)?;
            }
            let start = || serde_json::from_str(&self.arguments).unwrap_or_else(|_| json!({}));
            let place = json_path::place(self.pieced.get_or_insert_with(start), &path);
            match (place.map_err(|cause| piece.fault(cause))?, value) {
                (Value::String(text), Value::String(more)) => {
                    meter.refund(1);
                    text.push_str(&more);
                }
                (place @ Value::Null, value) => {
                    meter.spend(2 * path.matches(['.', '[']).count())?;
                    *place = value;
                }
                (place, value) if *place == value => {}
                _ => return Err(piece.fault("`partialArgs` gives one place two values")),
            }
        }
        Ok(())
    }
}

pub(super) fn echoed_call(mut part: Map<String, Value>, call: &SentCall, meter: &mut Meter) -> Value {
    let mut echoed = json!({"name": call.name, "args": call.echoed_object(meter)});
    if let Some(id) = call.reply_id() {
        echoed["id"] = id.into();
    }
    part.insert("functionCall".to_owned(), echoed);
    part.into()
}
