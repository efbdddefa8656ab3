//! A span per call, after OpenTelemetry's `execute_tool` convention. All its keys are here.

use tracing::Span;
use tracing::field::Empty;

use crate::tool::Environment;
use crate::{Record, Tool};

/// A name that matched no tool is the model's text, and stays out of the span's name.
pub(super) fn span(tool: Option<&Tool>, id: Option<&str>, environment: &Environment) -> Span {
    let name = || tool.map_or("unknown", Tool::name);
    tracing::info_span!(
        target: "toolwright",
        "execute_tool",
        otel.name = format!("execute_tool {}", name()),
        otel.kind = "internal",
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name(),
        "gen_ai.tool.type" = "function",
        gen_ai.tool.description = tool.map(Tool::description),
        gen_ai.tool.call.id = id,
        gen_ai.agent.name = environment.agent_id.as_deref(),
        gen_ai.conversation.id = environment.conversation_id.as_deref(),
        gen_ai.tool.call.arguments = Empty,
        gen_ai.tool.call.result = Empty,
        "error.type" = Empty,
        toolwright.attempts = Empty,
        toolwright.in_doubt = Empty,
        toolwright.undo = Empty,
    )
}

pub(super) fn finish(span: &Span, record: &Record, with_values: bool) {
    if span.is_disabled() {
        return;
    }
    span.record("toolwright.attempts", i64::from(record.attempts()));
    span.record("toolwright.in_doubt", record.is_in_doubt());
    span.record("toolwright.undo", record.is_undo().then_some(true));
    if !record.is_success() {
        span.record("error.type", record.status().as_str());
        span.record("otel.status_code", "ERROR");
    }
    if with_values {
        span.record("gen_ai.tool.call.arguments", record.input().to_string());
        span.record("gen_ai.tool.call.result", record.output().map(|output| output.to_string()));
    }
}
