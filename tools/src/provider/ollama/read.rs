//! Reads a response or its lines. Each call arrives whole, in any line.

use serde_json::{Map, Value};

use crate::provider::openai::echoed_message;
use crate::wire::deltas::{merge, reasoning_of};
use crate::wire::draft::{Assemble, Draft};
use crate::wire::ending::Ending;
use crate::wire::error::ReadError;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;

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
                let sent = SentCall::new(call.id("id")?, function.string("name")?, function.arguments("arguments")?);
                let (sent, meter) = (draft.add_call(sent), &mut draft.meter);
                let (rest, function) =
                    (call.without(&["id", "function"], meter)?, function.without(&["arguments"], meter)?);
                self.calls.push(echoed_call(rest, function, &sent, meter));
            }
            draft.show_reasoning(|| message.label("thinking"));
            draft.text.extend(content);
            draft.signs.has_other_content |= message.lists("images");
            merge(&mut self.message, message.without(&["tool_calls"], &mut draft.meter)?, &mut draft.meter);
        }
        if event.is_true("done") {
            draft.sequence.close();
        }
        match (event.get("done")?, event.string("done_reason")?) {
            (_, Some(reason)) => {
                draft.signs.announces_calls |= reason == "tool_calls";
                draft.end(Ending::sort(reason, &["stop", "tool_calls"], &["length"]));
            }
            (Some(true), None) => draft.end(Ending::Complete),
            (Some(false), None) => draft.is_stream = true,
            (None, None) => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Vec<Value> {
        reasoning_of(&self.message).for_each(|reasoning| draft.note_reasoning(&reasoning));
        vec![echoed_message(self.message, self.calls)]
    }
}

pub(super) fn echoed_call(
    mut rest: Map<String, Value>,
    mut function: Map<String, Value>,
    call: &SentCall,
    meter: &mut Meter,
) -> Value {
    function.insert("name".to_owned(), call.name.as_str().into());
    function.insert("arguments".to_owned(), call.echoed_object(meter));
    rest.insert("function".to_owned(), function.into());
    if let Some(id) = call.reply_id() {
        rest.insert("id".to_owned(), id.into());
    }
    rest.into()
}
