//! A call's waits, in the words that the table and the page share.

use serde_json::Value;

use crate::journal::{AnswerDetails, CallDetails, WaitDetails, WaitState};

/// Its approval, and then its wait for a result or a time.
pub(super) fn of(call: &CallDetails) -> impl Iterator<Item = &WaitDetails> {
    call.approval.iter().chain(&call.wait)
}

/// Such as `open`, `answered by customer` or `edited by finance`.
pub(super) fn verdict(answer: &AnswerDetails) -> String {
    let is_edit = answer.state == WaitState::Approved && answer.value.is_some();
    let state = if is_edit { "edited" } else { answer.state.as_str() };
    answer.by.as_ref().map_or_else(|| state.to_owned(), |name| format!("{state} by {name}"))
}

/// The arguments that were asked for and the approver's, also before the run has taken these in.
pub(super) fn edit(call: &CallDetails) -> Option<(&Value, &Value)> {
    match &call.asked_arguments {
        Some(asked) => Some((asked, &call.arguments)),
        None => Some((&call.arguments, call.approval.as_ref()?.standing.value.as_ref()?)),
    }
}
