//! What a tool returns, and how it is shown to a model.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
pub struct Output {
    parts: Vec<Part>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    details: Option<Value>,
    /// The data that an MCP server sent beside the parts that render it. An output schema checks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) structured: Option<Value>,
}

/// One piece of an [`Output`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Part {
    /// Text, shown as it is.
    Text(String),
    /// Structured data.
    Json(Value),
    /// A picture.
    Image(Media),
    /// A reference to something kept elsewhere.
    Resource(Resource),
    /// A sound. An MCP client gets it; a model is told only that it is there.
    Audio(Media),
}

/// A picture or a sound in an [`Output`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Media {
    media_type: String,
    base64: String,
}

/// A reference in an [`Output`] to a file, page or other thing with a URI.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Resource {
    /// Where it is.
    pub uri: String,
    /// Its media type, such as `text/csv`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// Its content, if the model should read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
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

impl Part {
    /// The part for a reader that takes only text. A picture is named, not encoded.
    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Json(value) => value.to_string().into(),
            Self::Image(image) => format!("[image: {}]", image.media_type).into(),
            Self::Audio(audio) => format!("[audio: {}]", audio.media_type).into(),
            Self::Resource(Resource { uri, text: None, .. }) => format!("[resource: {uri}]").into(),
            Self::Resource(Resource { uri, text: Some(text), .. }) => format!("[resource: {uri}]\n{text}").into(),
        }
    }
}

impl Media {
    /// From the bytes of a file.
    pub fn new(media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self::from_base64(media_type, BASE64_STANDARD.encode(bytes))
    }

    /// From bytes that are already in standard base64.
    pub fn from_base64(media_type: impl Into<String>, base64: impl Into<String>) -> Self {
        Self { media_type: media_type.into(), base64: base64.into() }
    }

    /// Its media type, such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// Its bytes in standard base64, as every provider takes them.
    pub fn base64(&self) -> &str {
        &self.base64
    }
}

impl Resource {
    /// A reference to `uri`.
    pub fn new(uri: impl Into<String>) -> Self {
        Self { uri: uri.into(), media_type: None, text: None }
    }

    /// Sets the media type.
    #[must_use]
    pub fn with_media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = Some(media_type.into());
        self
    }

    /// Includes the content.
    #[must_use]
    pub fn with_text(mut self, text: impl Into<String>) -> Self {
        self.text = Some(text.into());
        self
    }
}

/// A type that a tool can return: [`Output`], or anything that is `Serialize + JsonSchema`.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "derive `Serialize` and `JsonSchema` (schemars 1.x) for it, or return `toolwright::Output`"
)]
pub trait ToolOutput: sealed::Described + Serialize + Send + 'static {}

mod sealed {
    pub trait Described {
        /// The type is [`Output`](super::Output).
        const HAS_PARTS: bool;
        fn schema() -> Option<serde_json::Value>;
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + Send + 'static> ToolOutput for T {}
impl ToolOutput for Output {}

impl<T: JsonSchema> sealed::Described for T {
    const HAS_PARTS: bool = false;
    fn schema() -> Option<Value> {
        Some(crate::schema::output_of::<T>())
    }
}

impl sealed::Described for Output {
    const HAS_PARTS: bool = true;
    fn schema() -> Option<Value> {
        None
    }
}

/// A result as it is recorded: JSON text, parsed only when someone asks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Payload {
    pub json: String,
    /// The text is a serialised [`Output`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_parts: bool,
    /// Read back, the text is not the value that the tool returned, so no undo may rely on it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_lossy: bool,
    /// JSON pointers to what the output schema marks as secret. They travel with the text, so that it
    /// is masked also where the tool is not at hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secrets: Option<Box<[String]>>,
}

impl Payload {
    pub fn plain(json: impl Into<String>) -> Self {
        Self { json: json.into(), has_parts: false, is_lossy: false, secrets: None }
    }

    #[inline]
    pub fn secrets(&self) -> &[String] {
        self.secrets.as_deref().unwrap_or_default()
    }

    pub fn encode<O: ToolOutput>(output: &O) -> serde_json::Result<Self> {
        Ok(Self { json: crate::json::to_text(output)?, has_parts: O::HAS_PARTS, is_lossy: false, secrets: None })
    }

    /// A plain value becomes one part: text for a string, so that it is never quoted twice.
    pub fn to_output(&self) -> Output {
        let parsed = if self.has_parts {
            serde_json::from_str(&self.json)
        } else {
            serde_json::from_str(&self.json).map(|value| match value {
                Value::String(text) => Output::new().text(text),
                other => Output::new().json(other),
            })
        };
        // Only nesting beyond the parser's depth fails here. Raw parts would include the host's details.
        let as_text = if self.has_parts { "[the output nests too deeply to be shown]" } else { &self.json };
        parsed.unwrap_or_else(|_| Output::new().text(as_text))
    }

    pub fn to_text(&self) -> Cow<'_, str> {
        if self.has_parts || self.json.starts_with('"') {
            join(self.to_output().parts()).into()
        } else {
            self.json.as_str().into()
        }
    }
}

pub(crate) fn join(parts: &[Part]) -> String {
    parts.iter().map(Part::to_text).collect::<Vec<_>>().join("\n")
}

/// Keeps the head and tail of `text` around a marker, in at most `limit` characters.
#[inline]
pub(crate) fn cut(text: Cow<'_, str>, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit { text } else { cut_by_characters(text, limit) }
}

fn cut_by_characters(text: Cow<'_, str>, limit: usize) -> Cow<'_, str> {
    let length = text.chars().count();
    if length <= limit {
        return text;
    }
    let marker = |omitted: usize| format!("\n[{omitted} characters omitted]\n");
    let Some(kept) = limit.checked_sub(marker(length).len()) else {
        return text.chars().take(limit.saturating_sub(1)).chain(['…']).take(limit).collect();
    };
    let mut shown: String = text.chars().take(kept.div_ceil(2)).collect();
    shown.push_str(&marker(length - kept));
    shown.extend(text.chars().skip(length - kept / 2));
    shown.into()
}

/// Parts whose text is too long together become one cut text; pictures and sounds follow it.
pub(crate) fn cut_parts(parts: Vec<Part>, limit: usize) -> Vec<Part> {
    let is_media = |part: &Part| matches!(part, Part::Image(_) | Part::Audio(_));
    let texts = parts.iter().filter(|part| !is_media(part));
    if texts.map(|part| part.to_text().chars().count()).sum::<usize>() <= limit {
        return parts;
    }
    let (media, texts): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_media);
    let text = Part::Text(cut(join(&texts).into(), limit).into_owned());
    [text].into_iter().chain(media).collect()
}
