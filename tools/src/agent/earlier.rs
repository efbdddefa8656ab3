//! The messages of a conversation's earlier runs, derived from what they stored.

use serde_json::Value;

use super::exchange::{Exchange, record};
use super::messages::aside;
use crate::journal::RunOutcome;
use crate::output::cut;
use crate::record::Impact;
use crate::wire::attachments::Takes;
use crate::{Dialect, Run};

/// How much is kept of a message that the provider may have refused.
const DOUBTFUL_CHARS: usize = 4000;

/// The newest attachments get what is left of `takes`, and the others are only named.
pub(super) async fn messages(run: &Run, exchanges: &[Exchange], dialect: Dialect, mut takes: Takes) -> Vec<Value> {
    let inputs: Vec<_> = exchanges.iter().rev().map(|exchange| input(exchange, dialect, &mut takes)).collect();
    let mut messages = Vec::new();
    for (exchange, input) in exchanges.iter().zip(inputs.into_iter().rev()) {
        messages.push(input);
        let mut turns: Vec<_> = exchange.turns().collect();
        // A provider takes a paused turn back only to go on with it.
        while turns.pop_if(|(turn, _)| turn.is_paused()).is_some() {}
        let mut has_last_word = false;
        for ((turn, calls), number) in turns.into_iter().zip(1..) {
            let mut records = Vec::new();
            for stored in calls.into_iter().map_while(record).collect::<Vec<_>>() {
                records.push(run.reviewed(stored).await);
            }
            let turn = turn.carried_to(dialect, &format!("{} {number}", exchange.run_id()));
            has_last_word = !turn.echo().is_empty() && turn.results(&[]).is_empty();
            messages.extend(turn.reply(&records));
        }
        match (has_last_word, undone(exchange)) {
            (true, None) => {}
            (true, Some(undone)) => {
                messages.push(dialect.user_message(&format!("[{undone}]")));
                messages.extend(aside(dialect, "Noted."));
            }
            (false, undone) => {
                let undone = undone.map(|undone| format!(" {undone}")).unwrap_or_default();
                messages.extend(aside(dialect, &format!("[{}{undone}]", why_it_ends(exchange))));
            }
        }
    }
    messages
}

/// A message that got no turn may be why, and would then fail every later request too.
fn input(exchange: &Exchange, dialect: Dialect, takes: &mut Takes) -> Value {
    let has_failed = matches!(exchange.report().outcome(), Some(RunOutcome::Failed(_)));
    if has_failed && exchange.turns().next().is_none() {
        return dialect.user_message(&cut(exchange.input().text().into(), DOUBTFUL_CHARS));
    }
    exchange.input().to_message(dialect, &exchange.run_id().to_string(), takes).0
}

fn why_it_ends(exchange: &Exchange) -> &'static str {
    match exchange.report().outcome() {
        Some(RunOutcome::Answered) => "I said nothing more.",
        Some(RunOutcome::Failed(_)) => "An error stopped me before I could answer.",
        Some(RunOutcome::Cancelled) | None => "I was interrupted before I could answer.",
    }
}

fn undone(exchange: &Exchange) -> Option<String> {
    let history = Some(exchange.report().history()).filter(|history| history.rollback_began_at.is_some())?;
    let undone = history.calls().filter(|log| log.undo().impact() == Some(Impact::Made));
    let names: Vec<_> = undone.map(|log| log.resolved().tool).collect();
    (!names.is_empty()).then(|| format!("These calls were undone afterwards: {}.", names.join(", ")))
}
