//! Reads a response or its lines. Each call arrives whole, in any line.

use serde_json::{Map, Value};

use crate::wire::deltas::merge;
use crate::wire::draft::{Assemble, Draft, Ending, SentCall};
use crate::wire::error::ReadError;
use crate::wire::object::Object;

#[derive(Default)]
pub(super) struct Assembler {
    message: Map<String, Value>,
    calls: Vec<Value>,
}

impl Assemble for Assembler {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        if let Some(message) = event.object("message")? {
            let content = message.string("content")?;
            if content.is_some() || message.has("tool_calls") {
                draft.sequence.piece(event)?;
            }
            for call in message.objects("tool_calls")? {
                let call = call?;
                let function = call.object("function")?;
                let function = function.ok_or_else(|| call.fault("a call has no `function`"))?;
                draft.open_call()?;
                let sent = draft.add_call(call.id("id")?, function.string("name")?, function.arguments("arguments")?);
                let rest = call.without(&["id", "function"])?;
                self.calls.push(echoed_call(rest, function.without(&["arguments"])?, &sent));
            }
            draft.text.extend(content);
            merge(&mut self.message, message.without(&["tool_calls"])?);
        }
        if event.is_true("done") {
            draft.sequence.close();
        }
        match (event.get("done")?, event.string("done_reason")?) {
            (_, Some(reason)) => draft.end(Ending::sort(reason, &["stop", "tool_calls"], &["length"])),
            (Some(true), None) => draft.end(Ending::Complete),
            (Some(false), None) => draft.is_stream = true,
            (None, None) => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _draft: &mut Draft) -> Vec<Value> {
        vec![echoed_message(self.message, self.calls)]
    }
}

pub(super) fn echoed_call(mut rest: Map<String, Value>, mut function: Map<String, Value>, call: &SentCall) -> Value {
    function.insert("name".to_owned(), call.name.as_str().into());
    function.insert("arguments".to_owned(), call.echoed_object());
    rest.insert("function".to_owned(), function.into());
    if let Some(id) = call.reply_id() {
        rest.insert("id".to_owned(), id.into());
    }
    rest.into()
}

pub(super) fn echoed_message(mut message: Map<String, Value>, calls: Vec<Value>) -> Value {
    message.insert("role".to_owned(), "assistant".into());
    if !calls.is_empty() {
        message.insert("tool_calls".to_owned(), calls.into());
    }
    message.into()
}
