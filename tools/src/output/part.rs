//! The pieces of an output.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One piece of an [`Output`](crate::Output).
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
    /// A file to be read, such as a PDF. A model whose provider takes none is told only that it is there.
    Document(Document),
}

/// A named file in an [`Output`](crate::Output).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    name: String,
    content: Media,
}

/// The bytes of a picture, a sound or a document in an [`Output`](crate::Output).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Media {
    media_type: String,
    base64: String,
}

/// A reference in an [`Output`](crate::Output) to a file, page or other thing with a URI.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub(crate) uri: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) media_type: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) text: Option<String>,
}

impl Part {
    /// The part for a reader that takes only text. A picture is named, not encoded.
    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Json(value) => value.to_string().into(),
            Self::Image(image) => format!("[image: {}]", image.media_type).into(),
            Self::Audio(audio) => format!("[audio: {}]", audio.media_type).into(),
            Self::Document(Document { name, content }) => format!("[document: {name}, {}]", content.media_type).into(),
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

impl Document {
    /// A file with a name such as `invoice.pdf`.
    pub fn new(name: impl Into<String>, content: Media) -> Self {
        Self { name: name.into(), content }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its media type and bytes.
    pub fn content(&self) -> &Media {
        &self.content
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

    /// Where it is.
    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// Its media type, such as `text/csv`.
    pub fn media_type(&self) -> Option<&str> {
        self.media_type.as_deref()
    }

    /// Its content, if the model should read it.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }
}
