//! What a server's clones and connections share.

use std::sync::Arc;

use rmcp::transport::StreamableHttpServerConfig;
use tokio::sync::RwLock;

use super::suspended::Suspended;
use super::visitors::Visitors;
use crate::sync::Signal;

#[derive(Default)]
pub(super) struct Shared {
    pub stop: Signal,
    /// Each call holds this for reading until it is recorded.
    pub running: Arc<RwLock<()>>,
    pub suspended: Suspended,
    pub visitors: Visitors,
    /// The settings that every HTTP service starts from. Their token ends all sessions.
    pub http: StreamableHttpServerConfig,
}

impl Shared {
    pub async fn shutdown(&self) {
        self.stop.raise();
        drop(self.running.write().await);
        self.http.cancellation_token.cancel();
    }
}
