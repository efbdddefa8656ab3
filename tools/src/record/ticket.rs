//! A ticket names its run and its wait, so that nothing else is needed to answer, and ends in a secret.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::RunId;
use crate::tool::unique_token;

pub(crate) fn new(run: &RunId, wait: &str) -> String {
    let place = serde_json::json!([run.scope(), run.id(), wait]).to_string();
    format!("{}.{}", BASE64_URL_SAFE_NO_PAD.encode(place), unique_token(32))
}

/// The run and the wait that it claims to be for.
pub(crate) fn place(ticket: &str) -> Option<(RunId, String)> {
    let place = BASE64_URL_SAFE_NO_PAD.decode(ticket.split_once('.')?.0).ok()?;
    let [scope, run, wait]: [String; 3] = serde_json::from_slice(&place).ok()?;
    Some((RunId::new(run).in_scope(scope), wait))
}

/// The id of a wait that was voided and is asked again under the same ticket.
pub(crate) fn next_id(wait: &str) -> String {
    format!("{wait}-again")
}
