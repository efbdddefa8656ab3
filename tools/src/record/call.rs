use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::json::{canonical_text, fingerprint};

/// A model's request to run a tool. Build one by hand from any client library's types.
///
/// ```
/// let call = toolwright::Call::new("add", r#"{"a":2,"b":3}"#).with_id("call_7");
/// assert_eq!(call.id(), Some("call_7"));
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    name: String,
    arguments: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timeout: Option<Duration>,
}

impl Call {
    /// A call of `name` with the argument text as the model sent it.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { id: None, name: name.into(), arguments: arguments.into(), refusal: None, timeout: None }
    }

    /// Sets the provider's id. It is only echoed: ids go missing and repeat.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Limits each attempt of this call, in place of the tool's timeout.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Marks a call that must not run, as one from a cut-off turn. Its record is `invalid` and
    /// gives the model `reason`.
    #[must_use]
    pub fn refused(self, reason: impl Into<String>) -> Self {
        Self { refusal: Some(reason.into()), ..self }
    }

    /// The provider's id.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The tool's name as the model spelt it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The argument text as the model sent it, secrets included.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// Why the call must not run.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    pub(crate) fn with_id_of(self, other: &Self) -> Self {
        Self { id: other.id.clone(), ..self }
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// The same for calls that differ only in id, spacing or key order.
    pub(crate) fn fingerprint(&self) -> String {
        let canonical = canonical_text(&self.arguments);
        fingerprint(&[&self.name, canonical.as_deref().unwrap_or(&self.arguments)])
    }
}

impl fmt::Debug for Call {
    /// Leaves the arguments out: without the schema, nobody knows which of them are secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("id", &self.id)
            .field("name", &self.name)
            .field("argument_bytes", &self.arguments.len())
            .finish_non_exhaustive()
    }
}

/// Where a call stands in its run, which is what identifies it. Written `2.0` for the first call
/// of the second turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Slot {
    /// The turn, counted from 1.
    pub iteration: u32,
    /// The place in the turn, counted from 0.
    pub position: u32,
}

impl Slot {
    pub(crate) const FIRST: Self = Self { iteration: 1, position: 0 };
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.iteration, self.position)
    }
}

/// Text that is not a [`Slot`].
#[derive(Debug, Clone, thiserror::Error)]
#[error("a call is written as turn and position, such as `2.0`, not {0:?}")]
pub struct ParseSlotError(String);

impl FromStr for Slot {
    type Err = ParseSlotError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (iteration, position) = text.split_once('.')?;
            Some(Self { iteration: iteration.parse().ok()?, position: position.parse().ok()? })
        };
        parse().ok_or_else(|| ParseSlotError(text.to_owned()))
    }
}
