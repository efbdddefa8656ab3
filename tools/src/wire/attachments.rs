//! The pictures and documents of a reply. One that a provider refuses would fail this request and all later ones.

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;
use serde_json::Value;

use crate::{Document, Media};

pub(crate) const MIB: usize = 1 << 20;
pub(crate) const PDF: &str = "application/pdf";

/// What an API takes. Sizes are those of the base64 text.
#[derive(Clone, Copy)]
pub(crate) struct Takes {
    pub images: Kind,
    pub documents: Kind,
    /// The longest side of a picture.
    pub pixels: usize,
    pub bytes_in_all: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub types: &'static [&'static str],
    pub bytes: usize,
    pub count: usize,
}

impl Takes {
    pub const PICTURES: Self = Self {
        images: Kind::of(&["image/png", "image/jpeg", "image/gif", "image/webp"]),
        documents: Kind::of(&[]),
        pixels: usize::MAX,
        bytes_in_all: usize::MAX,
    };

    /// Takes the picture out of what is left for the reply, or says why it cannot be sent.
    pub fn image(&mut self, image: &Media) -> Result<Attachment, String> {
        let bytes = decoded(image, self.images.bytes)?;
        if let Some(size) = imagesize::blob_size(&bytes).ok().filter(|size| size.width.max(size.height) > self.pixels) {
            return Err(format!("it is {} by {} pixels, and a side may have {}", size.width, size.height, self.pixels));
        }
        // A picture that is not of its stated type is refused too.
        let true_type = match imagesize::image_type(&bytes) {
            Ok(ImageType::Png) => "image/png",
            Ok(ImageType::Jpeg) => "image/jpeg",
            Ok(ImageType::Gif) => "image/gif",
            Ok(ImageType::Webp) => "image/webp",
            _ => image.media_type(),
        };
        self.images.take(true_type, image.base64(), &mut self.bytes_in_all)
    }

    pub fn document(&mut self, document: &Document) -> Result<Attachment, String> {
        let content = document.content();
        decoded(content, self.documents.bytes)?;
        let taken = self.documents.take(content.media_type(), content.base64(), &mut self.bytes_in_all)?;
        Ok(Attachment { name: document.name().to_owned(), ..taken })
    }
}

fn decoded(media: &Media, most_bytes: usize) -> Result<Vec<u8>, String> {
    let bytes = media.base64().len();
    if bytes > most_bytes {
        return Err(format!("it takes {bytes} bytes in base64, and may take {most_bytes}"));
    }
    let decoded = BASE64_STANDARD.decode(media.base64()).ok().filter(|bytes| !bytes.is_empty());
    decoded.ok_or_else(|| "it is empty or damaged".to_owned())
}

impl Kind {
    pub const fn of(types: &'static [&'static str]) -> Self {
        Self { types, bytes: usize::MAX, count: usize::MAX }
    }

    fn take(&mut self, media_type: &str, base64: &str, room: &mut usize) -> Result<Attachment, String> {
        let given =
            media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().replace("/jpg", "/jpeg");
        let media_type = self.types.iter().find(|known| **known == given).ok_or("this type is not taken")?;
        let left = self.count.checked_sub(1).zip(room.checked_sub(base64.len()));
        (self.count, *room) = left.ok_or("there is no room for more attachments")?;
        Ok(Attachment { name: String::new(), media_type, base64: base64.to_owned() })
    }
}

/// A user's message with attachments.
pub(crate) struct Prompt<'a> {
    /// Differs from that of every other message in the conversation.
    pub id: &'a str,
    pub text: String,
    pub images: Vec<Attachment>,
    pub documents: Vec<Attachment>,
}

impl Prompt<'_> {
    /// The pictures, the documents and then the text, unless that is blank, which APIs refuse.
    pub fn blocks(
        &self,
        image: impl Fn(&Attachment) -> Value,
        document: impl FnMut(&Attachment) -> Value,
        text: impl Fn(&str) -> Value,
    ) -> Vec<Value> {
        let text = (!self.text.trim().is_empty()).then(|| text(&self.text));
        self.images.iter().map(image).chain(self.documents.iter().map(document)).chain(text).collect()
    }
}

pub(crate) struct Attachment {
    /// A picture has none.
    pub name: String,
    pub media_type: &'static str,
    pub base64: String,
}

impl Attachment {
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }

    pub fn to_text(&self) -> String {
        String::from_utf8_lossy(&BASE64_STANDARD.decode(&self.base64).unwrap_or_default()).into_owned()
    }
}
