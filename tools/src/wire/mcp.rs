//! MCP's `tools/call` requests, saved or relayed. A JSON-RPC response echoes nothing but the id.

use serde_json::{Value, json};

use super::answer::Answer;
use super::draft::{Draft, Ending, SentCall};
use super::error::ReadError;
use super::format::{Assemble, Format};
use super::object::Object;

pub(super) struct Mcp;

impl Format for Mcp {
    fn landmark(&self) -> &'static str {
        "`\"method\": \"tools/call\"`"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::new(Self)
    }

    fn assistant(&self, _text: &str, _calls: &[SentCall]) -> Vec<Value> {
        Vec::new()
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let responses = answers.iter().map(|answer| {
            let text = json!({"type": "text", "text": answer.text});
            let images = answer
                .images
                .iter()
                .map(|image| json!({"type": "image", "mimeType": image.media_type, "data": image.base64}));
            let content: Vec<_> = [text].into_iter().chain(images).collect();
            let mut result = json!({"content": content, "isError": answer.is_error});
            if let Some(output) = answer.json.as_ref().filter(|output| output.is_object()) {
                result["structuredContent"] = output.clone();
            }
            json!({"jsonrpc": "2.0", "id": request_id(answer.call), "result": result})
        });
        responses.collect()
    }

    fn user(&self, text: &str) -> Value {
        json!({"role": "user", "content": {"type": "text", "text": text}})
    }
}

impl Assemble for Mcp {
    fn push(&mut self, request: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let params = request.object("params")?;
        let params = params.ok_or_else(|| request.fault("the request has no `params`"))?;
        draft.open_call()?;
        draft.add_call(request.id("id")?, params.string("name")?, params.arguments("arguments")?);
        // `7` and `"7"` are different ids to JSON-RPC, so the response gets the id as it was written.
        if let Some(call) = draft.calls.last_mut() {
            call.stand_in_id = request.raw("id").map(str::to_owned);
        }
        draft.end(Ending::Complete);
        Ok(())
    }

    fn finish(self: Box<Self>, _draft: &mut Draft) -> Vec<Value> {
        Vec::new()
    }
}

fn request_id(call: &SentCall) -> Value {
    let written = call.stand_in_id.as_deref().and_then(|id| serde_json::from_str(id).ok());
    written.unwrap_or_else(|| call.reply_id().into())
}
