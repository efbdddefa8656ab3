use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::{canonical_text, fingerprint};
use crate::{Limits, Tool};

/// A model's request to run a tool. Build one by hand from any client library's types.
///
/// ```
/// let call = toolwright::Call::new("add", r#"{"a":2,"b":3}"#).with_id("call_7");
/// assert_eq!(call.id(), Some("call_7"));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Call(Arc<Fields>);

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Fields {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    name: String,
    arguments: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timeout: Option<Duration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    omitted: Option<Box<Omitted>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    freeform: bool,
}

/// Stands for text that is too long to keep.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Omitted {
    why: String,
    /// Of the name and the arguments as they were sent.
    fingerprint: String,
}

/// Four bytes for each character of the longest name, and room for what is repaired.
const LONGEST_NAME_BYTES: usize = 2048;

impl Call {
    /// A call of `name` with the argument text as the model sent it.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self(Arc::new(Fields { name: name.into(), arguments: arguments.into(), ..Fields::default() }))
    }

    /// A call of a freeform tool with plain text, which becomes the tool's one argument.
    pub fn freeform(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(name, text).with(|call| call.freeform = true)
    }

    fn with(mut self, change: impl FnOnce(&mut Fields)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Sets the provider's id. It is only echoed: ids go missing and repeat.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        self.with(|call| call.id = Some(id.into()))
    }

    /// Limits each attempt of this call, in place of the tool's timeout.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        self.with(|call| call.timeout = Some(timeout))
    }

    /// Marks a call that must not run, as one from a cut-off turn. Its record is `invalid` and
    /// gives the model `reason`.
    #[must_use]
    pub fn refused(self, reason: impl Into<String>) -> Self {
        self.with(|call| call.refusal = Some(reason.into()))
    }

    /// The provider's id.
    pub fn id(&self) -> Option<&str> {
        self.0.id.as_deref()
    }

    /// The tool's name as the model spelt it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The argument text as the model sent it, secrets included.
    pub fn arguments(&self) -> &str {
        &self.0.arguments
    }

    /// Whether the [arguments](Self::arguments) are plain text, and not JSON.
    pub fn is_freeform(&self) -> bool {
        self.0.freeform
    }

    /// Why the call must not run.
    pub fn refusal(&self) -> Option<&str> {
        self.0.refusal.as_deref()
    }

    /// The arguments as JSON text, if the call is of this tool.
    pub(crate) fn arguments_for(&self, tool: &Tool) -> Cow<'_, str> {
        match tool.freeform().filter(|_| self.is_freeform()) {
            Some(freeform) => serde_json::json!({ freeform.property(): self.arguments() }).to_string().into(),
            None => self.arguments().into(),
        }
    }

    pub(crate) fn with_name(self, name: &str) -> Self {
        self.with(|call| name.clone_into(&mut call.name))
    }

    pub(crate) fn with_id_of(self, other: &Self) -> Self {
        if self.id() == other.id() { self } else { self.with(|call| call.id.clone_from(&other.0.id)) }
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.0.timeout
    }

    /// The call as a run keeps it. Text that can only be refused for its length is left out.
    pub(crate) fn within(&self, limits: &Limits) -> Self {
        match limits.check_arguments(self.arguments()) {
            Err(why) => self.omitted(why),
            Ok(()) if self.name().len() <= LONGEST_NAME_BYTES => self.clone(),
            Ok(()) => self.omitted(format!("the tool's name takes {} bytes", self.name().len())),
        }
    }

    /// The call without its arguments, which can only be refused for this reason.
    pub(crate) fn omitted(&self, why: String) -> Self {
        let Fields { id, name, arguments, refusal, timeout, .. } = &*self.0;
        let omitted = Some(Box::new(Omitted { why, fingerprint: fingerprint(&[name, arguments]) }));
        let name = name[..name.floor_char_boundary(LONGEST_NAME_BYTES)].to_owned();
        let (id, refusal, timeout) = (id.clone(), refusal.clone(), *timeout);
        Self(Arc::new(Fields { id, name, arguments: String::new(), refusal, timeout, omitted, freeform: false }))
    }

    pub(crate) fn why_omitted(&self) -> Option<&str> {
        self.0.omitted.as_ref().map(|omitted| omitted.why.as_str())
    }

    /// Whether this stored call and one that is sent differ only in id, spacing or key order.
    pub(crate) fn stands_for(&self, sent: &Self) -> bool {
        match (&self.0.omitted, &sent.0.omitted) {
            (Some(omitted), None) => omitted.fingerprint == fingerprint(&[sent.name(), sent.arguments()]),
            (None, None) if self.is_freeform() != sent.is_freeform() => false,
            (None, None) if self.name() == sent.name() && self.arguments() == sent.arguments() => true,
            _ => self.fingerprint() == sent.fingerprint(),
        }
    }

    /// The same for calls that differ only in id, spacing or key order.
    pub(crate) fn fingerprint(&self) -> String {
        if let Some(omitted) = &self.0.omitted {
            return omitted.fingerprint.clone();
        }
        if self.is_freeform() {
            return fingerprint(&[self.name(), self.arguments(), "freeform"]);
        }
        let canonical = canonical_text(self.arguments());
        fingerprint(&[self.name(), canonical.as_deref().unwrap_or(self.arguments())])
    }
}

impl Serialize for Call {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Fields::deserialize(deserializer).map(Arc::new).map(Self)
    }
}

impl fmt::Debug for Call {
    /// Leaves the arguments out: without the schema, nobody knows which of them are secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("id", &self.id())
            .field("name", &self.name())
            .field("argument_bytes", &self.arguments().len())
            .finish_non_exhaustive()
    }
}
