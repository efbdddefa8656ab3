use serde_json::Value;

/// A request's tools and messages, with found tools defined where they were found. See [`Export::defer`](crate::Export::defer).
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deferred {
    /// The request's tool list.
    pub tools: Vec<Value>,
    /// The messages to send. Keep the originals as the conversation.
    pub messages: Vec<Value>,
}

/// Leaves out the conversation, which holds arguments unmasked.
impl std::fmt::Debug for Deferred {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Deferred").field("tools", &self.tools.len()).finish_non_exhaustive()
    }
}
