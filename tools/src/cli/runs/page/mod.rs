//! The timeline: one page with no script and nothing to fetch. maud escapes all text in it.

mod details;
mod markup;
mod rows;
mod scale;

use std::time::SystemTime;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::markup::{badge, clock};
use self::rows::{About, Row, tone, words};
use self::scale::Scale;
use crate::cli::text::{between, counted, duration};
use crate::journal::{CallState, Ownership, RunDetails, RunStatus};
use crate::printable::printable;
use crate::{Slot, Status};

/// The room that a time on the axis needs, in percent.
const TICK_SPACING: f64 = 16.0;

const LEGEND: [(&str, &str); 8] = [
    ("good", "succeeded"),
    ("bad", "failed"),
    ("wait", "waiting to retry"),
    ("asked", "waiting"),
    ("body", "made of calls"),
    ("doubt", "in doubt"),
    ("undone", "undone"),
    ("open", "not ended"),
];

pub(super) fn render(run: &RunDetails) -> String {
    let groups = rows::groups(run);
    let bars = || groups.iter().flat_map(|group| &group.rows).flat_map(|row| &row.bars);
    let scale = Scale::new(bars().flat_map(|bar| [bar.from, bar.to]).collect());
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Run " (printable(run.summary.id().id())) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                (heading(run))
                main {
                    @if groups.is_empty() { p.empty { "This run has no calls and no steps." } } @else { (axis(&scale)) }
                    @for group in &groups {
                        h2 { (group.title) }
                        @for each in &group.rows { (row(each, &scale)) }
                    }
                }
                footer {
                    @for (tone, meaning) in LEGEND.iter().filter(|(tone, _)| bars().any(|bar| bar.tone == *tone)) {
                        span { i class={ "bar " (tone) } {} (meaning) }
                    }
                    @if !scale.folds.is_empty() { span { i.fold {} "long gap, drawn short" } }
                    span.hint { "Click a row for more. Times are UTC." }
                }
            }
        }
    };
    page.into_string()
}

fn heading(run: &RunDetails) -> Markup {
    let summary = &run.summary;
    let status_tone = match summary.status() {
        RunStatus::Settled => "good",
        RunStatus::Waiting => "asked",
        RunStatus::InDoubt => "doubt",
        RunStatus::Failed | RunStatus::UndoFailed | RunStatus::EffectsStand => "bad",
        RunStatus::RolledBack => "undone",
        RunStatus::Unfinished | RunStatus::RollingBack => "open",
        RunStatus::Cancelled | RunStatus::Aborted | RunStatus::Pruned => "idle",
    };
    let attempts = run.calls.iter().map(|call| call.execution.attempts.len()).sum();
    html! {
        header {
            h1 {
                @if !summary.id().scope().is_empty() { span.scope { (printable(summary.id().scope())) " / " } }
                (printable(summary.id().id())) " "
                (badge(status_tone, &words(summary.status().as_str())))
                @if summary.ownership() == Ownership::Orphaned { " " (badge("bad", "its owner died")) }
            }
            p.facts {
                (counted(run.calls.iter().filter(|call| call.is_call).count(), "call")) " · " (counted(attempts, "attempt"))
                " · opened " (humantime::format_rfc3339_seconds(summary.created_at()))
                " · last changed " (duration(between(summary.created_at(), summary.updated_at()))) " later"
            }
        }
    }
}

fn axis(scale: &Scale) -> Markup {
    html! {
        div.folds {
            @for fold in &scale.folds {
                div.fold style=(extent(fold.from, fold.to, scale)) { (duration(between(fold.from, fold.to))) }
            }
        }
        div.axis {
            @for (time, place) in scale.ticks(TICK_SPACING) {
                @let exact = humantime::format_rfc3339_millis(time);
                time style=(format!("left:{place:.2}%")) datetime=(exact) title=(exact) { (clock(time)) }
            }
        }
    }
}

fn row(row: &Row<'_>, scale: &Scale) -> Markup {
    let (slot, name, tone, state) = match row.about {
        About::Step(step) => {
            let name = step.slot.and(step.key.split_once(' ')).map_or(&*step.key, |(_, name)| name);
            (step.slot, name, "idle", "stored")
        }
        About::Call(call) => {
            (Some(call.slot), &*call.tool, tone(call.execution.state, false), call.execution.state.as_str())
        }
        About::Undo(call, undo) => {
            let state = if undo.state == CallState::Ended(Status::Success) { "undone" } else { undo.state.as_str() };
            (Some(call.slot), &*call.tool, tone(undo.state, true), state)
        }
        About::NotUndone(call, _) => (Some(call.slot), &*call.tool, "idle", "skipped"),
    };
    let depth = slot.filter(|_| matches!(row.about, About::Call(_) | About::Step(_))).map_or(0, Slot::depth);
    html! {
        details {
            summary {
                span.number title=[slot] { (slot.map_or_else(|| "step".to_owned(), |slot| slot.to_string())) }
                span.name title=(printable(name)) {
                    @for _ in 0..depth { i.inside {} }
                    (printable(name))
                    @if let Some(note) = &row.note { " " span.facts { (printable(note)) } }
                }
                (badge(tone, &words(state)))
                span.track {
                    @for bar in &row.bars {
                        @let place = extent(bar.from, bar.to, scale);
                        i class={ "bar " (bar.tone) } style=(place) role="img" title=(bar.label) {}
                    }
                    @if let About::NotUndone(_, why) = row.about { span.facts { (why) } }
                }
                span.took { (took(row.about).map(duration).unwrap_or_default()) }
            }
            div.panel { (details::details(row.about)) }
        }
    }
}

fn took(about: About<'_>) -> Option<std::time::Duration> {
    let execution = match about {
        About::Call(call) => &call.execution,
        About::Undo(_, undo) => undo,
        About::Step(_) | About::NotUndone(..) => return None,
    };
    execution.record.as_ref().filter(|record| record.attempts() > 0).map(crate::Record::duration)
}

fn extent(from: SystemTime, to: SystemTime, scale: &Scale) -> String {
    let (left, right) = (scale.place(from), scale.place(to));
    format!("left:{left:.2}%;width:{:.2}%", right - left)
}
