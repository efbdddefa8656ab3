use serde::{Deserialize, Serialize};

/// A picture that an MCP client may show beside a tool. It serialises as MCP writes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Icon {
    src: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mime_type: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sizes: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    theme: Option<String>,
}

impl Icon {
    /// The picture at an `https:` or `data:` URL.
    pub fn new(url: impl Into<String>) -> Self {
        Self { src: url.into(), mime_type: None, sizes: None, theme: None }
    }

    /// Sets the media type, such as `image/png`.
    #[must_use]
    pub fn with_media_type(self, media_type: impl Into<String>) -> Self {
        Self { mime_type: Some(media_type.into()), ..self }
    }

    /// Adds a size at which it can be shown, such as `48x48` or `any`.
    #[must_use]
    pub fn with_size(mut self, size: impl Into<String>) -> Self {
        self.sizes.get_or_insert_default().push(size.into());
        self
    }

    /// Says whether it is drawn for a dark background or for a light one.
    #[must_use]
    pub fn for_dark_theme(self, is_dark: bool) -> Self {
        Self { theme: Some(if is_dark { "dark" } else { "light" }.to_owned()), ..self }
    }
}

impl From<&str> for Icon {
    fn from(url: &str) -> Self {
        Self::new(url)
    }
}

impl From<String> for Icon {
    fn from(url: String) -> Self {
        Self::new(url)
    }
}
