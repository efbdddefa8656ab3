//! Holds the journal of a return against its effects, and against the answers that were given.

use anyhow::{Context, ensure};
use serde_json::json;
use toolwright::Record;
use toolwright::journal::{RunReport, RunStatus, WaitState};
use toolwright_harness::{Counts, agree};

use crate::cast::{APPROVED, DAY, Part, WORTH};
use crate::world::Effect;

/// Every action, and what undoes it.
const ACTIONS: [(&str, Option<&str>); 5] = [
    ("hold_van post", Some("release_van post")),
    ("hold_van express", Some("release_van express")),
    ("book_pickup", Some("cancel_pickup")),
    ("mail_label", None),
    ("refund", None),
];

/// Each answer that got a receipt must stand as it was given.
pub fn kept_answers(report: &RunReport, played: &[Part]) -> anyhow::Result<()> {
    let run = report.details();
    for part in played {
        let given = match part {
            Part::Pick => (WaitState::Answered, Some("customer"), Some(json!(DAY))),
            Part::Webhook => (WaitState::Answered, Some("courier"), Some(json!(WORTH))),
            Part::Approve => (WaitState::Approved, Some("finance"), Some(json!({ "cents": APPROVED }))),
            Part::Decline => (WaitState::Denied, Some("finance"), None),
            Part::Begin | Part::Withdraw => continue,
        };
        let stands =
            part.wait(&run).map(|wait| &wait.standing).map(|it| (it.state, it.by.as_deref(), it.value.clone()));
        ensure!(stands == Some(given), "the answer of {part:?} is lost: {stands:?}");
    }
    Ok(())
}

/// With `has_lost_a_call`, the kill came between a call's start and its effect, so the return had to fail.
pub fn audit(report: &RunReport, effects: &[Effect], story: &[Part], has_lost_a_call: bool) -> anyhow::Result<Counts> {
    let (records, undos) = (report.records(), report.undos());
    let (outer, calls) = records.split_first().context("the return has no record")?;
    let is_refunded = story.contains(&Part::Approve) && !has_lost_a_call;
    ensure!(outer.is_success() == is_refunded, "the return ended otherwise than its story: {outer:?}");

    let count = |action: &str| effects.iter().filter(|effect| effect.action == action).count();
    for (action, undo) in ACTIONS {
        let call = calls.iter().find(|call| action_of(call) == action);
        agree(action, count(action), call)?;
        let Some(undo) = undo else { continue };
        let record = undos.iter().find(|undo| Some(undo.slot()) == call.map(Record::slot));
        agree(undo, count(undo), record)?;
        let is_due = !is_refunded && count(action) == 1;
        ensure!(record.is_some() == is_due, "`{undo}` must be tried just when `{action}` stands in a failed return");
    }

    // The answers were also acted on, and a replay kept to the courier that had won.
    let detail = |action| effects.iter().find(|effect| effect.action == action).map(|effect| &*effect.detail);
    ensure!(has_lost_a_call || count("book_pickup") + count("mail_label") == 2, "the return stopped short");
    if let Some((courier, rest)) = detail("book_pickup").and_then(|detail| detail.split_once(' ')) {
        ensure!(count(&format!("hold_van {courier}")) == 1 && rest.starts_with(DAY), "booked with {courier} {rest}");
    }
    ensure!(detail("refund") == is_refunded.then(|| APPROVED.to_string()).as_deref(), "paid {:?}", detail("refund"));
    if is_refunded {
        let asked = calls.iter().find_map(Record::asked_input);
        ensure!(asked == Some(json!({ "cents": WORTH })), "finance was asked about {asked:?}");
        ensure!(outer.output() == Some(json!(APPROVED)), "the return gave {outer:?}");
    }

    let counts = Counts::of(calls, &undos);
    let ended = if story.contains(&Part::Withdraw) { RunStatus::EffectsStand } else { RunStatus::Settled };
    let expected = if counts.in_doubt > 0 { RunStatus::InDoubt } else { ended };
    ensure!(report.status() == expected, "the run is {}, not {expected}", report.status());
    ensure!(report.waits().is_empty(), "a wait was left open: {:?}", report.waits());
    Ok(counts)
}

fn action_of(call: &Record) -> String {
    match call.input()["courier"].as_str().filter(|_| call.name() == "hold_van") {
        Some(courier) => format!("hold_van {courier}"),
        None => call.name().to_owned(),
    }
}
