//! Reads a chat completion or its chunks.

use serde_json::{Map, Value};

use super::calls::Calls;
use crate::provider::openai::echoed_message;
use crate::wire::deltas::{first_reasoning, merge, reasoning_of, text_of};
use crate::wire::draft::{Assemble, Draft};
use crate::wire::ending::Ending;
use crate::wire::error::ReadError;
use crate::wire::failure::refuse_error;
use crate::wire::object::Object;
use crate::wire::sent_call::{Form, SentCall};

/// Look-alike servers name a normal end in many ways, all made of these words.
const NORMAL_WORDS: &str = "call calls complete completed done end eom eos eot finish finished function none normal \
                            null of ok reason sequence stop stopped success text token tool tools turn unknown \
                            unspecified use word";
const OUT_OF_ROOM: [&str; 4] = ["length", "max_tokens", "max_output_tokens", "token_limit"];

#[derive(Default)]
pub(super) struct Assembler {
    message: Map<String, Value>,
    calls: Calls,
    has_choice: bool,
}

impl Assemble for Assembler {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        draft.sequence.identify(event.label("id"), false);
        let is_chunk = event.label("object").as_deref() == Some("chat.completion.chunk");
        draft.is_stream |= is_chunk;
        let mut has_first = false;
        for choice in event.objects("choices")? {
            let choice = choice?;
            let is_delta = !choice.has("message") || (draft.is_stream && choice.has("delta"));
            if has_first || (is_delta && choice.get::<u64>("index")?.unwrap_or(0) != 0) {
                let message = choice.aside(if is_delta { "delta" } else { "message" });
                draft.signs.has_later_calls |= message.is_some_and(|message| message.lists("tool_calls"));
                continue;
            }
            has_first = true;
            // Some servers put the message so far beside every delta.
            if !is_chunk && choice.has("message") && !choice.has("delta") {
                draft.sequence.summary(event)?;
            }
            self.choice(&choice, is_delta, draft)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Vec<Value> {
        let Self { mut message, calls, has_choice } = *self;
        if !has_choice {
            draft.end(Ending::Unfinished);
        }
        if draft.text.is_empty() {
            draft.text = message.get("refusal").map(text_of).unwrap_or_default();
        }
        reasoning_of(&message).for_each(|reasoning| draft.note_reasoning(&reasoning));
        let calls = calls.finish().map(|mut call| match call.form() {
            Some(form) => {
                let sent = SentCall { form, ..SentCall::new(call.id, call.name, call.arguments.into_text()) };
                echoed_call(call.rest, &draft.add_paired_call(sent))
            }
            None => {
                call.rest.insert("id".to_owned(), call.id.into());
                call.rest.into()
            }
        });
        let calls: Vec<_> = calls.collect();
        let has_media = ["audio", "images"].iter().any(|key| message.get(*key).is_some_and(is_filled));
        draft.signs.has_other_content = has_media || !calls.is_empty();
        draft.signs.announces_calls &= calls.is_empty();
        // Mistral refuses a message with neither.
        if draft.text.trim().is_empty() && !draft.signs.has_other_content {
            return Vec::new();
        }
        if calls.is_empty() && message.get("content").is_none_or(Value::is_null) {
            message.insert("content".to_owned(), "".into());
        }
        vec![echoed_message(message, calls)]
    }
}

/// Some servers write every member that they know of, with blanks in it.
fn is_filled(member: &Value) -> bool {
    match member {
        Value::Array(items) => !items.is_empty(),
        audio => audio["id"].as_str().is_some_and(|id| !id.is_empty()),
    }
}

impl Assembler {
    fn choice(&mut self, choice: &Object<'_>, is_delta: bool, draft: &mut Draft) -> Result<(), ReadError> {
        refuse_error(choice)?;
        self.has_choice = true;
        if is_delta && let Some(delta) = choice.object("delta")? {
            draft.is_stream = true;
            for call in delta.objects("tool_calls")? {
                draft.sequence.piece(choice)?;
                self.calls.add_fragment(&call?, draft)?;
            }
            self.refuse_legacy_call(&delta)?;
            // These describe the chunk, and a message that has them is refused.
            let members = delta.without(&["tool_calls", "channel", "index", "token_id"], &mut draft.meter)?;
            draft.show_reasoning(|| first_reasoning(&members));
            draft.text.extend(members.get("content").map(text_of));
            merge(&mut self.message, members, &mut draft.meter);
        } else if let Some(message) = choice.object("message")? {
            let mut listed = Calls::default();
            for call in message.objects("tool_calls")? {
                listed.add_whole(&call?, draft)?;
            }
            // What a last message leaves out or leaves blank stands as it was streamed.
            if listed.count() >= self.calls.count() {
                self.calls = listed;
            }
            self.refuse_legacy_call(&message)?;
            let members = message.without(&["tool_calls"], &mut draft.meter)?;
            draft.show_reasoning(|| first_reasoning(&members).filter(|_| self.message.is_empty()));
            let repeated = members.keys().filter(|key| self.message.contains_key(*key));
            draft.meter.refund(1 + 2 * repeated.count());
            for (key, member) in members {
                if !((member.is_null() || member == "") && self.message.contains_key(&key)) {
                    self.message.insert(key, member);
                }
            }
            if draft.text.is_empty() {
                draft.text.extend(self.message.get("content").map(text_of));
            }
        }
        // OpenRouter can say `tool_calls` of a turn that the model's own server cut short.
        let reasons = [choice.string("finish_reason")?, choice.label("native_finish_reason")];
        draft.signs.announces_calls |= matches!(reasons[0].as_deref(), Some("tool_calls" | "function_call"));
        reasons.into_iter().flatten().for_each(|reason| draft.end(ending(reason)));
        Ok(())
    }

    /// Its result would need another kind of message. Some servers send it blank, or as a copy of a call.
    fn refuse_legacy_call(&self, message: &Object<'_>) -> Result<(), ReadError> {
        match message.object("function_call").ok().flatten() {
            Some(call) if call.label("name").is_some() && self.calls.count() == 0 => {
                Err(call.fault("a legacy `function_call` (ask with `tools`, not `functions`)"))
            }
            _ => Ok(()),
        }
    }
}

fn ending(reason: String) -> Ending {
    let folded = reason.to_ascii_lowercase();
    let mut words = folded.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    if words.all(|word| NORMAL_WORDS.split(' ').any(|normal| normal == word)) {
        Ending::Complete
    } else {
        Ending::sort(reason, &[], &OUT_OF_ROOM)
    }
}

pub(super) fn echoed_call(mut rest: Map<String, Value>, call: &SentCall) -> Value {
    let (kind, key, text) = match call.form {
        Form::Freeform => ("custom", "input", call.arguments.as_str()),
        _ => ("function", "arguments", call.echoed_text()),
    };
    let mut inner = match rest.remove(kind) {
        Some(Value::Object(inner)) => inner,
        _ => Map::new(),
    };
    inner.insert("name".to_owned(), call.name.as_str().into());
    inner.insert(key.to_owned(), text.into());
    rest.insert("id".to_owned(), call.reply_id().into());
    rest.insert("type".to_owned(), kind.into());
    rest.insert(kind.to_owned(), inner.into());
    rest.into()
}
