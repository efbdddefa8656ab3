//! Finishes the runs that nobody is working on. Every replica does this, and the lease picks one for each run.

use std::time::Duration;

use toolwright::journal::{JournalError, Ownership, RunQuery, RunStatus, RunSummary};
use toolwright::{Record, RunError, RunId};

use crate::api::Service;

const OPEN: [RunStatus; 5] =
    [RunStatus::Unfinished, RunStatus::Waiting, RunStatus::InDoubt, RunStatus::Aborted, RunStatus::RollingBack];

pub async fn sweep_every(interval: Duration, service: Service) {
    loop {
        tokio::time::sleep(interval).await;
        let queries = OPEN.map(|status| RunQuery::new().status(status));
        for query in queries.into_iter().chain([RunQuery::new().orphaned()]) {
            if let Err(error) = sweep(&service, query).await {
                eprintln!("cannot look for runs to finish: {error}");
            }
        }
    }
}

async fn sweep(service: &Service, mut query: RunQuery) -> Result<(), JournalError> {
    loop {
        let page = service.journal.runs(query.clone()).await?;
        for run in &page {
            if can_go_on(service, run).await? {
                let (service, id) = (service.clone(), run.id().clone());
                tokio::spawn(async move {
                    match finish(&service, &id).await {
                        Ok(()) | Err(RunError::Busy(_)) => {}
                        Err(error) => eprintln!("cannot finish run {id} yet: {error}"),
                    }
                });
            }
        }
        let Some(last) = page.last() else { return Ok(()) };
        query = query.after(last);
    }
}

/// What waits for a person is left alone: an open approval, or a doubt that no hook can clear.
async fn can_go_on(service: &Service, run: &RunSummary) -> Result<bool, JournalError> {
    let can_be_looked_up = |record: &Record| {
        record.is_in_doubt() && service.runtime.tools().get(record.name()).is_some_and(|tool| tool.can_reconcile())
    };
    Ok(match (run.ownership(), run.status()) {
        (Ownership::Held, _) => false,
        (Ownership::Free, RunStatus::Waiting) => service.journal.report(run.id()).await?.approvals().is_empty(),
        (Ownership::Free, RunStatus::InDoubt) => {
            service.journal.report(run.id()).await?.records().iter().any(can_be_looked_up)
        }
        _ => true,
    })
}

async fn finish(service: &Service, id: &RunId) -> Result<(), RunError> {
    let run = service.runtime.run(id).existing().open().await?;
    let resumed = run.resume().await;
    if matches!(run.status(), RunStatus::Aborted | RunStatus::RollingBack) {
        run.rollback().await?;
    } else {
        resumed.map(drop).map_err(|failure| failure.error().clone())?;
    }
    run.close().await
}
