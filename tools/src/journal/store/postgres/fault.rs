//! What can go wrong with the server, and whether it is worth asking again.

use std::error::Error;
use std::time::Duration;

use tokio_postgres::error::SqlState;

use crate::journal::JournalError;

pub(super) struct Fault {
    pub message: String,
    pub outlook: Outlook,
    source: Option<tokio_postgres::Error>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outlook {
    Lasting,
    /// Another transaction was in the way.
    Conflict,
    /// The connection is broken or stuck, or leads to a server that is no longer the primary.
    Disconnected,
}

impl Fault {
    pub fn new(message: impl Into<String>, outlook: Outlook) -> Self {
        Self { message: message.into(), outlook, source: None }
    }
}

/// Gives up on a server that stays silent for `limit`.
pub(super) async fn within<T, E: Into<Fault>>(
    limit: Duration,
    request: impl Future<Output = Result<T, E>>,
) -> Result<T, Fault> {
    match tokio::time::timeout(limit, request).await {
        Ok(answer) => answer.map_err(Into::into),
        Err(_) => Err(Fault::new(format!("no answer in {limit:?}"), Outlook::Disconnected)),
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            // It is not kept as the source, since its detail can quote a row, and so a secret.
            Some(refusal) => Self::new(
                format!("{} (SQLSTATE {})", refusal.message(), refusal.code().code()),
                outlook(refusal.code()),
            ),
            None => Self { message: describe(&error), outlook: Outlook::Disconnected, source: Some(error) },
        }
    }
}

impl From<Fault> for JournalError {
    fn from(fault: Fault) -> Self {
        let message = format!("PostgreSQL: {}", fault.message);
        match fault.source {
            Some(source) => Self::caused_by(message, source),
            None => Self::storage(message),
        }
    }
}

fn outlook(state: &SqlState) -> Outlook {
    let is_of_class = |class| state.code().starts_with(class);
    if is_of_class("40") || *state == SqlState::LOCK_NOT_AVAILABLE {
        Outlook::Conflict
    } else if is_of_class("08")
        || is_of_class("57")
        || [SqlState::TOO_MANY_CONNECTIONS, SqlState::READ_ONLY_SQL_TRANSACTION].contains(state)
    {
        Outlook::Disconnected
    } else {
        Outlook::Lasting
    }
}

/// The driver's own message names only the kind of fault; the reason is in its sources.
pub(super) fn describe(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
