//! A call's result, reduced to what every API can carry.

use serde_json::Value;

use super::draft::SentCall;
use crate::{Part, Record};

/// The pictures that every API takes. Another kind would fail this request and all later ones.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub(crate) struct Answer<'a> {
    pub call: &'a SentCall,
    /// All of the result as text, in which a picture is only named.
    pub text: String,
    /// The result, if it is one JSON value and nothing else.
    pub json: Option<Value>,
    pub images: Vec<Image>,
    pub is_error: bool,
}

pub(crate) struct Image {
    pub media_type: &'static str,
    pub base64: String,
}

impl<'a> Answer<'a> {
    pub fn of(call: &'a SentCall, record: &Record) -> Self {
        let parts = record.shown();
        let images = parts.iter().filter_map(Image::of).collect();
        let json = match <[Part; 1]>::try_from(parts) {
            Ok([Part::Json(value)]) => Some(value),
            _ => None,
        };
        Self { call, text: record.text().into_owned(), json, images, is_error: !record.is_success() }
    }

    pub fn error(call: &'a SentCall, message: &str) -> Self {
        Self { call, text: format!("Error: {message}"), json: None, images: Vec::new(), is_error: true }
    }

    /// A plain string, or a list of blocks if there are pictures.
    pub fn content(&self, text: impl Fn(&str) -> Value, image: impl Fn(&Image) -> Value) -> Value {
        if self.images.is_empty() {
            return self.text.as_str().into();
        }
        [text(&self.text)].into_iter().chain(self.images.iter().map(image)).collect()
    }

    /// Introduces pictures that have to travel apart from their result.
    pub fn caption(&self) -> String {
        match self.call.reply_id() {
            Some(id) => format!("Images returned by {} (call {id}):", self.call.name),
            None => format!("Images returned by {}:", self.call.name),
        }
    }
}

impl Image {
    fn of(part: &Part) -> Option<Self> {
        let Part::Image(image) = part else {
            return None;
        };
        let given = image.media_type().to_ascii_lowercase().replace("/jpg", "/jpeg");
        let media_type = IMAGE_TYPES.into_iter().find(|known| *known == given)?;
        (!image.base64().is_empty()).then(|| Self { media_type, base64: image.base64().to_owned() })
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}
