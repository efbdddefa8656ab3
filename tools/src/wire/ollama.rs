//! Ollama's own `/api/chat`. Each call arrives whole, in any line of a stream.

use serde_json::{Map, Value, json};

use super::answer::Answer;
use super::draft::{Draft, Ending, SentCall};
use super::error::ReadError;
use super::format::{Assemble, Format};
use super::object::Object;
use super::openai_deltas::merge;

pub(super) struct Ollama;

impl Format for Ollama {
    fn landmark(&self) -> &'static str {
        "`message`"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::<Assembler>::default()
    }

    fn assistant(&self, text: &str, calls: &[SentCall]) -> Vec<Value> {
        let message = Map::from_iter([("content".to_owned(), text.into())]);
        let calls = calls.iter().map(|call| echoed_call(Map::new(), Map::new(), call));
        vec![echoed_message(message, calls.collect())]
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let results = answers.iter().map(|answer| {
            let mut message = json!({"role": "tool", "tool_name": answer.call.name, "content": answer.text});
            if let Some(id) = answer.call.reply_id() {
                message["tool_call_id"] = id.into();
            }
            if !answer.images.is_empty() {
                message["images"] = answer.images.iter().map(|image| image.base64.as_str()).collect();
            }
            message
        });
        results.collect()
    }
}

#[derive(Default)]
struct Assembler {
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

fn echoed_call(mut rest: Map<String, Value>, mut function: Map<String, Value>, call: &SentCall) -> Value {
    function.insert("name".to_owned(), call.name.as_str().into());
    function.insert("arguments".to_owned(), call.echoed_object());
    rest.insert("function".to_owned(), function.into());
    if let Some(id) = call.reply_id() {
        rest.insert("id".to_owned(), id.into());
    }
    rest.into()
}

fn echoed_message(mut message: Map<String, Value>, calls: Vec<Value>) -> Value {
    message.insert("role".to_owned(), "assistant".into());
    if !calls.is_empty() {
        message.insert("tool_calls".to_owned(), calls.into());
    }
    message.into()
}
