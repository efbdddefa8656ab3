//! OpenAI's Chat Completions API, as it and its many look-alikes speak it.

use serde_json::{Map, Value, json};

use super::answer::Answer;
use super::draft::{Draft, Ending, SentCall};
use super::error::ReadError;
use super::format::{Assemble, Format};
use super::object::Object;
use super::openai_deltas::{Calls, merge, text_of};
use super::recognise::refuse_error;

// Look-alike servers have many words for a normal end, so only the bad ends are listed.
const OUT_OF_ROOM: [&str; 5] =
    ["length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"];
const STOPPED: [&str; 11] = [
    "content_filter",
    "refusal",
    "safety",
    "sensitive",
    "error",
    "abort",
    "cancelled",
    "incomplete",
    "insufficient_system_resource",
    "malformed_function_call",
    "unexpected_tool_call",
];

pub(super) struct OpenAiChat;

impl Format for OpenAiChat {
    fn landmark(&self) -> &'static str {
        "`choices`"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::<Assembler>::default()
    }

    fn assistant(&self, text: &str, calls: &[SentCall]) -> Vec<Value> {
        let message = Map::from_iter([("content".to_owned(), text.into())]);
        let calls = calls.iter().map(|call| echoed_call(Map::new(), call));
        vec![echoed_message(message, calls.collect())]
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let mut messages = Vec::new();
        let mut images = Vec::new();
        for answer in answers {
            let id = answer.call.reply_id();
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": answer.text}));
            if !answer.images.is_empty() {
                images.push(json!({"type": "text", "text": answer.caption()}));
            }
            for image in &answer.images {
                images.push(json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
            }
        }
        // A tool message holds only text, and nothing may come between two of them.
        if !images.is_empty() {
            messages.push(json!({"role": "user", "content": images}));
        }
        messages
    }

    /// Mistral takes only nine letters and digits, and nothing says which server this is.
    fn accepts_id(&self, id: &str) -> bool {
        id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric())
    }
}

#[derive(Default)]
struct Assembler {
    message: Map<String, Value>,
    calls: Calls,
    has_choice: bool,
}

impl Assemble for Assembler {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        draft.response_id = draft.response_id.take().or_else(|| event.label("id"));
        draft.is_stream |= event.label("object").as_deref() == Some("chat.completion.chunk");
        for choice in event.objects("choices")? {
            let choice = choice?;
            let is_delta = !choice.has("message") || (draft.is_stream && choice.has("delta"));
            if is_delta && choice.get::<u64>("index")?.unwrap_or(0) != 0 {
                continue;
            }
            return self.choice(&choice, is_delta, draft);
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
        let calls = calls.finish().map(|call| {
            if call.is_function() {
                let sent = draft.add_paired_call(call.id, call.name, call.arguments);
                echoed_call(call.rest, &sent)
            } else {
                let mut rest = call.rest;
                rest.insert("id".to_owned(), call.id.into());
                rest.into()
            }
        });
        let calls: Vec<_> = calls.collect();
        if calls.is_empty() && message.get("content").is_none_or(Value::is_null) {
            message.insert("content".to_owned(), "".into());
        }
        vec![echoed_message(message, calls)]
    }
}

impl Assembler {
    fn choice(&mut self, choice: &Object<'_>, is_delta: bool, draft: &mut Draft) -> Result<(), ReadError> {
        refuse_error(choice)?;
        self.has_choice = true;
        if is_delta && let Some(delta) = choice.object("delta")? {
            draft.is_stream = true;
            for call in delta.objects("tool_calls")? {
                self.calls.add_fragment(&call?, draft)?;
            }
            // These describe the chunk, and a message that has them is refused.
            let members = delta.without(&["tool_calls", "channel", "index", "token_id"])?;
            draft.text.extend(members.get("content").map(text_of));
            merge(&mut self.message, members);
        } else if let Some(message) = choice.object("message")? {
            self.calls = Calls::default();
            for call in message.objects("tool_calls")? {
                self.calls.add_whole(&call?, draft)?;
            }
            self.message = message.without(&["tool_calls"])?;
            if draft.text.is_empty() {
                draft.text.extend(self.message.get("content").map(text_of));
            }
        }
        // OpenRouter can say `tool_calls` of a turn that the model's own server cut short.
        let reasons = [choice.string("finish_reason")?, choice.label("native_finish_reason")];
        for reason in reasons.into_iter().flatten() {
            let folded = reason.to_ascii_lowercase();
            draft.end(match folded.as_str() {
                known if OUT_OF_ROOM.contains(&known) => Ending::OutOfRoom(reason),
                known if STOPPED.contains(&known) => Ending::Stopped(reason),
                _ => Ending::Complete,
            });
        }
        Ok(())
    }
}

fn echoed_call(mut rest: Map<String, Value>, call: &SentCall) -> Value {
    let mut function = match rest.remove("function") {
        Some(Value::Object(function)) => function,
        _ => Map::new(),
    };
    function.insert("name".to_owned(), call.name.as_str().into());
    function.insert("arguments".to_owned(), call.echoed_text().into());
    rest.insert("id".to_owned(), call.reply_id().into());
    rest.insert("type".to_owned(), "function".into());
    rest.insert("function".to_owned(), function.into());
    rest.into()
}

fn echoed_message(mut message: Map<String, Value>, calls: Vec<Value>) -> Value {
    message.insert("role".to_owned(), "assistant".into());
    // An empty list is refused.
    if !calls.is_empty() {
        message.insert("tool_calls".to_owned(), calls.into());
    }
    message.into()
}
