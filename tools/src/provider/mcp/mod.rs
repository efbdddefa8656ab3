//! MCP's tool definitions, and its `tools/call` requests, saved or relayed. A response echoes nothing but the id.

pub(crate) mod result;

use serde_json::{Value, json};

use super::contract::{Definition, Provider, Rules};
use crate::schema::is_128_bits;
use crate::schema::keywords::{all_schemas, names};
use crate::schema::view::target::Target;
use crate::wire::answer::Answer;
use crate::wire::draft::{Assemble, Draft};
use crate::wire::ending::Ending;
use crate::wire::error::ReadError;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;
use crate::{Effect, Tool};

pub(super) struct Mcp;

impl Provider for Mcp {
    /// A client passes its tools on to any of the other APIs, so parameters go out under their aliases.
    fn rules(&self) -> Rules {
        let target = Target { is_relayed: true, ..Target::HINTED };
        Rules { needs_aliases: true, has_output_schemas: true, ..Rules::of(target) }
    }

    fn refuses_output(&self, declared: &Value, view: &Value) -> Option<&'static str> {
        if all_schemas(declared).filter_map(|(_, part)| part.as_object()).any(is_128_bits) {
            return Some("structured content would round a 128-bit integer");
        }
        // Before the revision of 2026, clients refuse the whole list over any other root.
        (names(view.get("type")) != ["object"]).then_some("its root is not an object")
    }

    fn define(&self, definition: Definition<'_>) -> Value {
        let schemas = definition.named().and("inputSchema", definition.input).and("outputSchema", definition.output);
        let tool = definition.tool;
        let icons = (!tool.icons().is_empty()).then(|| json!(tool.icons()));
        let meta = (!tool.meta().is_empty()).then(|| Value::from(tool.meta().clone()));
        let shown = schemas.and("title", tool.title().map(Value::from)).and("icons", icons);
        shown.and("annotations", hints(tool)).and("_meta", meta).into()
    }

    fn recognises(&self, document: &Object<'_>) -> bool {
        document.label("method").as_deref() == Some("tools/call")
    }

    fn landmark(&self) -> &'static str {
        "`\"method\": \"tools/call\"`"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::new(Self)
    }

    fn assistant(&self, _text: &str, _calls: &[SentCall], _meter: &mut Meter) -> Vec<Value> {
        Vec::new()
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let responses = answers.iter().map(|answer| {
            let unanswered = || json!({"content": [{"type": "text", "text": answer.text}], "isError": answer.is_error});
            let mut result = answer.record.map_or_else(unanswered, |record| result::result_of(record, true, || false));
            // The revision of 2026 requires it, and the earlier ones pass over it.
            result["resultType"] = "complete".into();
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
        draft.add_call(SentCall::new(request.id("id")?, params.string("name")?, params.arguments("arguments")?));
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

/// MCP's hints. What a tool does not declare is left to the protocol's cautious defaults.
fn hints(tool: &Tool) -> Option<Value> {
    let declared = !tool.effects().is_empty();
    let reaches_out = tool.effects().iter().any(|effect| matches!(effect, Effect::Network | Effect::Execute));
    let hints = [
        ("readOnlyHint", declared.then(|| tool.is_read_only())),
        ("destructiveHint", (declared || tool.settings().destructive.is_some()).then(|| tool.is_destructive())),
        ("idempotentHint", (declared || tool.is_idempotent()).then(|| tool.is_idempotent() || tool.is_read_only())),
        ("openWorldHint", declared.then_some(reaches_out)),
    ];
    let given: Vec<_> = hints.into_iter().filter_map(|(key, hint)| Some((key, hint?))).collect();
    (!given.is_empty()).then(|| given.into_iter().collect())
}
