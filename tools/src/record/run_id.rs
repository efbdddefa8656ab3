use std::fmt;

use serde::{Deserialize, Serialize};

/// Names a run: the id that the host chose, within a scope such as a tenant.
///
/// ```
/// let run = toolwright::RunId::new("order-1042").in_scope("acme");
/// assert_eq!(run.to_string(), "acme/order-1042");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId {
    scope: String,
    id: String,
}

impl RunId {
    /// A run in the default scope, which is empty.
    pub fn new(id: impl Into<String>) -> Self {
        Self { scope: String::new(), id: id.into() }
    }

    /// The run with the same id in another scope.
    #[must_use]
    pub fn in_scope(self, scope: impl Into<String>) -> Self {
        Self { scope: scope.into(), ..self }
    }

    /// The scope.
    pub fn scope(&self) -> &str {
        &self.scope
    }

    /// The id within the scope.
    pub fn id(&self) -> &str {
        &self.id
    }
}

impl From<&str> for RunId {
    fn from(id: &str) -> Self {
        Self::new(id)
    }
}

impl From<String> for RunId {
    fn from(id: String) -> Self {
        Self::new(id)
    }
}

impl From<&String> for RunId {
    fn from(id: &String) -> Self {
        Self::new(id)
    }
}

impl From<&RunId> for RunId {
    fn from(run: &RunId) -> Self {
        run.clone()
    }
}

impl fmt::Display for RunId {
    /// For messages: control characters are escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.scope.is_empty() {
            write!(f, "{}/", self.scope.escape_debug())?;
        }
        self.id.escape_debug().fmt(f)
    }
}
