//! What a row shows when it is opened.

use maud::{Markup, html};
use serde_json::Value;

use super::markup::{badge, clock};
use super::rows::{About, tone, words};
use crate::WaitKind;
use crate::cli::runs::waiting;
use crate::cli::text::{between, duration};
use crate::journal::{AnswerDetails, CallDetails, Execution, WaitDetails};
use crate::printable::{printable, printable_json, printable_lines, shortened};

/// The most characters of one value that the page holds.
const LONGEST_VALUE: usize = 20_000;

pub(super) fn details(about: About<'_>) -> Markup {
    match about {
        About::Step(step) => html! {
            p.facts { "Stored at " (humantime::format_rfc3339_millis(step.stored_at)) }
            @match &step.unmasked_result {
                Some(result) => (json("Result, not masked", result)),
                None => p.facts { "Its result may hold secrets, and is shown only with " code { "--unmasked" } "." },
            }
        },
        About::Call(call) => html! {
            (input(call))
            (outcome(&call.execution))
            @for wait in waiting::of(call) { (asked(wait)) }
            (attempts(&call.execution, false))
            (facts(&call.execution))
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

fn input(call: &CallDetails) -> Markup {
    html! {
        @if let Some((asked, edited)) = waiting::edit(call) {
            (json("Asked for", asked))
            (json("Edited to", edited))
        } @else if !call.arguments.is_null() {
            (json("Input", &call.arguments))
        } @else if call.is_call && call.unmasked_arguments.is_none() {
            p.facts { "Its arguments passed no schema, and are shown only with " code { "--unmasked" } "." }
        }
        @if let Some(sent) = &call.unmasked_arguments { (block("As sent, not masked", sent)) }
    }
}

fn outcome(execution: &Execution) -> Markup {
    let output = execution.record.as_ref().and_then(crate::Record::output);
    html! {
        @if let Some(output) = output { (json("Output", &output)) }
        (failure(execution))
    }
}

fn failure(execution: &Execution) -> Markup {
    html! {
        @if let Some(error) = execution.record.as_ref().and_then(|record| record.error()) { (block("Error", error)) }
        @if !execution.causes.is_empty() { (block("Causes", &execution.causes.join("\n"))) }
    }
}

fn asked(wait: &WaitDetails) -> Markup {
    let title = match wait.kind {
        WaitKind::Approval => "Approval",
        WaitKind::Value => "Wait",
        WaitKind::Timer => "Timer",
    };
    let answer = |answer: &AnswerDetails, with_value: bool| {
        html! {
            strong { (printable(&waiting::verdict(answer))) }
            @if let Some(at) = answer.closed_at { " after " (duration(between(wait.asked_at, at))) }
            @if let Some(words) = &answer.answer { ": " q { (printable(&shortened(words, LONGEST_VALUE))) } }
            @if let Some(value) = answer.value.as_ref().filter(|_| with_value) { ": " code { (printable_json(&shortened(&value.to_string(), 500))) } }
        }
    };
    html! {
        section.wide {
            h3 { (title) }
            p {
                "Since " (clock(wait.asked_at))
                @if let Some(reason) = &wait.reason { " because " q { (printable(reason)) } }
                @if let Some(at) = wait.expires_at { ", until " (humantime::format_rfc3339_seconds(at)) }
                // An edit that stands has a block of its own.
                "; " (answer(&wait.standing, wait.kind != WaitKind::Approval))
            }
            @for late in &wait.late { p { "Too late: " (answer(late, true)) } }
        }
    }
}

fn attempts(execution: &Execution, is_undo: bool) -> Markup {
    html! {
        @if !execution.attempts.is_empty() {
            section.wide {
                h3 { "Attempts" }
                table {
                    @for (attempt, number) in execution.attempts.iter().zip(1..) {
                        @let took = attempt.ended_at.map(|end| between(attempt.started_at, end));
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

fn facts(execution: &Execution) -> Markup {
    let Some(record) = &execution.record else { return html! {} };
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
