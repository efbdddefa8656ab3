//! A span per call, after OpenTelemetry's `execute_tool` convention. All its keys are here.

use std::future::poll_fn;
use std::pin::Pin;

use tracing::Span;
use tracing::field::Empty;

use super::site::Site;
use crate::record::RecordDraft;
use crate::{Record, Tool};

/// A name that matched no tool is the model's text, and stays out of the span's name.
#[inline]
pub(super) fn span(site: &Site, draft: &RecordDraft, tool: Option<&Tool>) -> Span {
    let name = || tool.map_or("unknown", Tool::name);
    tracing::info_span!(
        target: "toolwright",
        "execute_tool",
        otel.name = format_args!("execute_tool {}", name()),
        otel.kind = "internal",
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name(),
        "gen_ai.tool.type" = "function",
        gen_ai.tool.description = tool.map(Tool::description),
        gen_ai.tool.call.id = draft.id.as_deref(),
        mcp.method.name = Empty,
        gen_ai.agent.id = site.environment.agent_id.as_deref(),
        gen_ai.conversation.id = site.environment.conversation_id.as_deref(),
        gen_ai.tool.call.arguments = Empty,
        gen_ai.tool.call.result = Empty,
        "error.type" = Empty,
        toolwright.attempts = Empty,
        toolwright.in_doubt = Empty,
        toolwright.undo = Empty,
    )
}

/// As `Instrument`, but it neither moves the work nor enters the span once more to drop it.
#[inline]
pub(super) fn within<'a, F: Future>(span: &'a Span, mut work: Pin<&'a mut F>) -> impl Future<Output = F::Output> {
    poll_fn(move |cx| span.in_scope(|| work.as_mut().poll(cx)))
}

#[inline]
pub(super) fn close(span: Span, record: &Record, with_values: bool) {
    if !span.is_disabled() {
        describe(&span, record, with_values);
    }
}

fn describe(span: &Span, record: &Record, with_values: bool) {
    let failure = Some(record.status()).filter(|_| !record.is_success());
    // In one go, since a subscriber pays for each time that it is called.
    tracing::record_all!(
        span,
        otel.status_code = failure.map(|_| "ERROR"),
        gen_ai.tool.call.arguments = with_values.then(|| record.input_text().unwrap_or("null")),
        gen_ai.tool.call.result = record.output_json().filter(|_| with_values),
        "error.type" = failure.map(|status| status.as_str()),
        toolwright.attempts = i64::from(record.attempts()),
        toolwright.in_doubt = record.is_in_doubt(),
        toolwright.undo = record.is_undo().then_some(true),
    );
}
