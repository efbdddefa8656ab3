//! Results other than calls that a run stores, such as a model's replies.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::journal::{Fact, JournalError, Ledger};
use crate::runtime::error::RunError;

pub(super) async fn step<T, E, F>(ledger: &Arc<Ledger>, key: &str, work: impl FnOnce() -> F) -> Result<T, E>
where
    T: Serialize + DeserializeOwned,
    E: From<RunError>,
    F: Future<Output = Result<T, E>>,
{
    if !ledger.read_sound(|history| history.steps.contains_key(key)).map_err(RunError::from)? {
        let json = serde_json::to_string(&work().await?).map_err(|error| unfit(key, &error))?;
        // A result that cannot be read back would block every later opening.
        serde_json::from_str::<T>(&json).map(drop).map_err(|error| unfit(key, &error))?;
        ledger.note(Fact::Step { key: key.to_owned(), json });
    }
    // Also for a result that was there: its write may still be on its way, and may fail.
    ledger.flush().await.map_err(RunError::from)?;
    // Read back, so that this owner sees just what a later one will.
    Ok(stored(ledger, key)?.unwrap_or_else(|| unreachable!("the step was stored above")))
}

pub(super) fn stored<T: DeserializeOwned>(ledger: &Ledger, key: &str) -> Result<Option<T>, RunError> {
    match ledger.health() {
        Ok(()) | Err(JournalError::Closed(_)) => {}
        Err(fault) => return Err(fault.into()),
    }
    let json = ledger.read(|history| history.steps.get(key).map(|step| step.json.clone()));
    json.map(|json| serde_json::from_str(&json).map_err(|error| unfit(key, &error))).transpose()
}

/// Serde's own message could quote the stored value, so only the place is reported.
fn unfit(key: &str, error: &serde_json::Error) -> RunError {
    RunError::Json(match error.column() {
        0 => format!("the result of step {key:?} cannot be written as JSON: {error}"),
        byte => format!("the result of step {key:?} does not fit the type asked for, at byte {byte}"),
    })
}
