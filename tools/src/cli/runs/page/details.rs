//! What a row shows when it is opened.

use maud::{Markup, html};
use serde_json::Value;

use super::rows::{About, tone, words};
use super::{badge, clock};
use crate::cli::runs::view::{ApprovalView, CallView, PhaseView};
use crate::cli::text::{duration, shortened};
use crate::printable::{printable, printable_json, printable_lines};

/// The most characters of one value that the page holds.
const LONGEST_VALUE: usize = 20_000;

pub(super) fn details(about: About<'_>) -> Markup {
    match about {
        About::Step(step) => html! {
            p.facts { "Stored at " (step.stored_at.0) }
            @match &step.unmasked_result {
                Some(result) => (json("Result, not masked", result)),
                None => p.facts { "Its result may hold secrets, and is shown only with " code { "--unmasked" } "." },
            }
        },
        About::Call(call) => html! {
            (input(call))
            (outcome(&call.tries))
            @if let Some(approval) = &call.approval { (asked(approval)) }
            (attempts(&call.tries, false))
            (facts(&call.tries))
        },
        About::Undo(call, undo) => html! {
            (input(call))
            (failure(undo))
            (attempts(undo, true))
        },
        About::NotUndone(call, why) => html! {
            (input(call))
            p.facts { "The rollback passed over this call, as " (why) "." }
        },
    }
}

fn block(title: &str, text: &str) -> Markup {
    let shown = shortened(text, LONGEST_VALUE);
    html! {
        section {
            h3 { (title) }
            pre { (printable_lines(&shown.replace("\r\n", "\n").replace('\t', "    "))) }
            @if shown != text { p.facts { "Cut short here. " code { "--json" } " has all of it." } }
        }
    }
}

fn json(title: &str, value: &Value) -> Markup {
    match value {
        Value::String(text) => block(title, text),
        _ => block(title, &printable_json(&format!("{value:#}"))),
    }
}

fn input(call: &CallView) -> Markup {
    html! {
        @if !call.input.is_null() {
            (json("Input", &call.input))
        } @else if call.unmasked_arguments.is_none() {
            p.facts { "Its arguments passed no schema, and are shown only with " code { "--unmasked" } "." }
        }
        @if let Some(sent) = &call.unmasked_arguments { (block("As sent, not masked", sent)) }
    }
}

fn outcome(tries: &PhaseView) -> Markup {
    let output = tries.record.as_ref().and_then(crate::Record::output);
    html! {
        @if let Some(output) = output { (json("Output", &output)) }
        (failure(tries))
    }
}

fn failure(tries: &PhaseView) -> Markup {
    html! {
        @if let Some(error) = tries.record.as_ref().and_then(|record| record.error()) { (block("Error", error)) }
        @if !tries.causes.is_empty() { (block("Causes", &tries.causes.join("\n"))) }
    }
}

fn asked(approval: &ApprovalView) -> Markup {
    html! {
        section.wide {
            h3 { "Approval" }
            p {
                "Asked at " (clock(approval.asked_at))
                @if let Some(reason) = &approval.reason { " because " q { (printable(reason)) } }
                "; " strong { (approval.state) }
                @if let Some(at) = approval.closed_at { " after " (duration(at.0.since(approval.asked_at.0))) }
                @if let Some(answer) = &approval.answer { ": " q { (printable(answer)) } }
            }
        }
    }
}

fn attempts(tries: &PhaseView, is_undo: bool) -> Markup {
    html! {
        @if !tries.attempts.is_empty() {
            section.wide {
                h3 { "Attempts" }
                table {
                    @for (attempt, number) in tries.attempts.iter().zip(1..) {
                        @let took = attempt.ended_at.map(|end| end.0.since(attempt.started_at.0));
                        tr {
                            td { (number) }
                            td { (clock(attempt.started_at)) }
                            td { (took.map(duration).unwrap_or_default()) }
                            td { (badge(tone(attempt.state, is_undo), &words(attempt.state.as_str()))) }
                            td.why {
                                @for why in attempt.error.iter().chain(&attempt.causes) {
                                    div { (printable(&shortened(why, 500))) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn facts(tries: &PhaseView) -> Markup {
    let Some(record) = &tries.record else { return html! {} };
    let repairs = record.repairs().iter().map(|repair| {
        let kind = serde_json::json!(repair.kind());
        format!("repaired {} ({})", repair.pointer(), words(kind.as_str().unwrap_or_default()))
    });
    let facts = [
        Some(format!("ended at {}", humantime::format_rfc3339_millis(record.ended_at()))),
        record.id().map(|id| format!("id {}", shortened(id, 100))),
        record.tool_version().map(|version| format!("tool version {version}")),
        record.is_cache_hit().then(|| "from the cache".into()),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().chain(repairs).collect();
    html! { p.facts { (printable(&shortened(&facts.join(" · "), LONGEST_VALUE))) } }
}
