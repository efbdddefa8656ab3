//! Taking a run as far as it can go, whether a request or the library's loop has opened it.

use toolwright::journal::RunStatus;
use toolwright::{DispatchError, Dispatched, Resumer, Run, RunError, Runtime};

pub const RESUMER: &str = "refunds";

/// Every replica runs this, and each run that can go on is handed to one of them.
pub fn resumer(runtime: &Runtime) -> Resumer {
    runtime.resumer(RESUMER, |ready| async move {
        let run = ready.run().open().await?;
        let resumed = run.resume().await;
        Ok(leave(run, resumed).await?)
    })
}

/// Rolls back a run whose refund was declined, and closes any.
pub async fn leave(run: Run, turn: Result<Dispatched, DispatchError>) -> Result<(), RunError> {
    let outcome = match run.status() {
        RunStatus::Aborted | RunStatus::RollingBack => run.rollback().await.map(drop),
        _ => turn.map(drop).map_err(RunError::from),
    };
    outcome.and(run.close().await)
}
