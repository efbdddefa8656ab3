//! One entry of a request's tool list.

use serde_json::{Value, json};

use crate::{Dialect, Effect, Tool};

pub(super) struct Entry<'a> {
    pub name: &'a str,
    pub tool: &'a Tool,
    pub input: Value,
    pub output: Option<Value>,
    /// `None` if strictness was not asked for, or the API has none.
    pub strict: Option<bool>,
}

pub(super) fn takes_output_schemas(dialect: Dialect) -> bool {
    matches!(dialect, Dialect::OpenAiResponses | Dialect::Gemini | Dialect::Mcp)
}

impl Entry<'_> {
    pub fn write(self, dialect: Dialect) -> Value {
        let Self { name, tool, input, output, strict } = self;
        // Bedrock refuses an empty description.
        let is_blank = tool.description().trim().is_empty() && dialect == Dialect::Bedrock;
        let description = if is_blank { name } else { tool.description() };
        let named = |fields: Vec<(&str, Option<Value>)>| -> Value {
            let given = fields.into_iter().filter_map(|(key, value)| Some((key, value?)));
            [("name", name.into()), ("description", description.into())].into_iter().chain(given).collect()
        };
        // Some models behind these APIs refuse the key whatever its value.
        let only_if_strict = ("strict", strict.filter(|strict| *strict).map(Value::from));
        match dialect {
            Dialect::OpenAiChat | Dialect::Ollama => {
                let function = named(vec![("parameters", Some(input)), ("strict", strict.map(Value::from))]);
                json!({ "type": "function", "function": function })
            }
            Dialect::OpenAiResponses => named(vec![
                ("type", Some("function".into())),
                ("parameters", Some(input)),
                // Without the key, the server tries strict and falls back in silence.
                ("strict", Some(strict.unwrap_or(false).into())),
                ("output_schema", output),
            ]),
            Dialect::Anthropic => named(vec![("input_schema", Some(input)), only_if_strict]),
            Dialect::Gemini => named(vec![("parametersJsonSchema", Some(input)), ("responseJsonSchema", output)]),
            Dialect::Bedrock => {
                json!({ "toolSpec": named(vec![("inputSchema", Some(json!({ "json": input }))), only_if_strict]) })
            }
            Dialect::Mcp => {
                named(vec![("inputSchema", Some(input)), ("outputSchema", output), ("annotations", hints(tool))])
            }
        }
    }
}

/// MCP's hints. What a tool does not declare is left to the protocol's cautious defaults.
fn hints(tool: &Tool) -> Option<Value> {
    let declared = !tool.effects().is_empty();
    let reaches_out = tool.effects().iter().any(|effect| matches!(effect, Effect::Network | Effect::Execute));
    let hints = [
        ("readOnlyHint", declared.then(|| tool.is_read_only())),
        ("destructiveHint", declared.then(|| !tool.is_read_only() && !tool.can_compensate())),
        ("idempotentHint", (declared || tool.is_idempotent()).then(|| tool.is_idempotent() || tool.is_read_only())),
        ("openWorldHint", declared.then_some(reaches_out)),
    ];
    let given: Vec<_> = hints.into_iter().filter_map(|(key, hint)| Some((key, hint?))).collect();
    (!given.is_empty()).then(|| given.into_iter().collect())
}
