use std::error::Error;

use crate::BuildError;

/// Why a [`TaskQueue`](super::TaskQueue) could not be reached or served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TemporalError {
    /// A setting cannot work.
    #[error("{0}")]
    Setting(String),
    /// A worker's tools are faulty or lack state.
    #[error(transparent)]
    Tools(#[from] BuildError),
    /// The service is away or has refused.
    #[error("Temporal failed: {0}")]
    Service(Box<dyn Error + Send + Sync>),
}

impl TemporalError {
    /// The transport's own message is only "transport error", so the root cause is added.
    pub(super) fn service(error: impl Error) -> Self {
        let root = std::iter::successors(error.source(), |&cause| cause.source()).last().map(ToString::to_string);
        let message = error.to_string();
        Self::Service(match root.filter(|root| !message.contains(root)) {
            Some(root) => format!("{message}: {root}").into(),
            None => message.into(),
        })
    }
}
