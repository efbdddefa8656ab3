//! What a tool returns, and how it is shown to a model.

mod cut;
mod part;
mod payload;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::cut::{cut, cut_parts, join};
pub use self::part::{Document, Media, Part, Resource};
pub(crate) use self::payload::Payload;

/// A result made of several parts, with optional details that only the host sees.
///
/// ```
/// # let png = [0u8; 4];
/// let output = toolwright::Output::new()
///     .text("The page loaded.")
///     .image("image/png", png)
///     .with_details(serde_json::json!({ "loadMs": 212 }));
/// assert_eq!(output.parts().len(), 2);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    parts: Vec<Part>,
    /// Positions in `parts`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    only_for_user: BTreeSet<usize>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    only_for_model: BTreeSet<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    details: Option<Value>,
    /// The data that an MCP server sent beside the parts that render it. An output schema checks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) structured: Option<Value>,
    /// What the MCP result that this was made of holds beyond the parts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) protocol: Option<Value>,
}

/// Whom a [`Part`] is meant for, if not for both.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// The person. No model is shown it.
    User,
    /// The model. An MCP client is asked not to display it.
    Model,
}

impl Output {
    /// An output with no parts yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends any part.
    #[must_use]
    pub fn part(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    /// Appends text.
    #[must_use]
    pub fn text(self, text: impl Into<String>) -> Self {
        self.part(Part::Text(text.into()))
    }

    /// Appends structured data. If the tool has an output schema, the first such part must fit it.
    #[must_use]
    pub fn json(self, value: impl Into<Value>) -> Self {
        self.part(Part::Json(value.into()))
    }

    /// Appends a picture, given as the bytes of its file.
    #[must_use]
    pub fn image(self, media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        self.part(Part::Image(Media::new(media_type, bytes)))
    }

    /// Appends a file to be read, such as a PDF.
    #[must_use]
    pub fn document(self, name: impl Into<String>, media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        self.part(Part::Document(Document::new(name, Media::new(media_type, bytes))))
    }

    /// Keeps the part that was appended last to one audience.
    #[must_use]
    pub fn only_for(mut self, audience: Audience) -> Self {
        let (own, other) = match audience {
            Audience::User => (&mut self.only_for_user, &mut self.only_for_model),
            Audience::Model => (&mut self.only_for_model, &mut self.only_for_user),
        };
        if let Some(last) = self.parts.len().checked_sub(1) {
            own.insert(last);
            other.remove(&last);
        }
        self
    }

    /// Appends a reference.
    #[must_use]
    pub fn resource(self, resource: Resource) -> Self {
        self.part(Part::Resource(resource))
    }

    /// Sets data that is recorded and never shown to the model.
    #[must_use]
    pub fn with_details(mut self, details: impl Into<Value>) -> Self {
        self.details = Some(details.into());
        self
    }

    /// The parts, in order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The parts, each with the audience that it is [kept to](Self::only_for).
    pub fn addressed(&self) -> impl Iterator<Item = (&Part, Option<Audience>)> {
        let audience = |at| {
            let for_user = self.only_for_user.contains(&at).then_some(Audience::User);
            for_user.or(self.only_for_model.contains(&at).then_some(Audience::Model))
        };
        self.parts.iter().enumerate().map(move |(at, part)| (part, audience(at)))
    }

    pub(crate) fn for_model(&self) -> Vec<Part> {
        let shown = self.addressed().filter(|(_, audience)| *audience != Some(Audience::User));
        shown.map(|(part, _)| part.clone()).collect()
    }

    /// The data that only the host sees.
    pub fn details(&self) -> Option<&Value> {
        self.details.as_ref()
    }

    pub(crate) fn first_json(&self) -> Option<&Value> {
        let in_parts = self.parts.iter().find_map(|part| match part {
            Part::Json(value) => Some(value),
            _ => None,
        });
        self.structured.as_ref().or(in_parts)
    }
}

/// A type that [`Tool::builder`](crate::Tool::builder) can return: [`Output`], or anything that is `Serialize + JsonSchema`.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "derive `Serialize` and `JsonSchema` (schemars 1.x) for it, or return `toolwright::Output`"
)]
pub trait ToolOutput: sealed::Described + Serialize + Send + 'static {}

mod sealed {
    pub trait Described {
        fn schema() -> Option<serde_json::Value>;
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + Send + 'static> ToolOutput for T {}
impl ToolOutput for Output {}

impl<T: JsonSchema> sealed::Described for T {
    fn schema() -> Option<Value> {
        Some(crate::schema::output_of::<T>())
    }
}

impl sealed::Described for Output {
    fn schema() -> Option<Value> {
        None
    }
}
