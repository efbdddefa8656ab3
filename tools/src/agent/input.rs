//! A user's message, and its form in each dialect.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::output::join;
use crate::wire::attachments::{Prompt, Takes};
use crate::{Dialect, Document, Media, Part};

/// A user's message: text, pictures and documents. Any string converts to one.
///
/// ```
/// # let (photo, invoice) = ([0u8; 4], [0u8; 4]);
/// let input = toolwright::agent::Input::new("It arrived like this.")
///     .image("image/jpeg", photo)
///     .document("invoice.pdf", "application/pdf", invoice);
/// assert_eq!(input.parts().len(), 3);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Input(Vec<Part>);

impl Input {
    /// A message with this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self(vec![Part::Text(text.into())])
    }

    /// Appends any part.
    pub fn part(mut self, part: Part) -> Self {
        self.0.push(part);
        self
    }

    /// Appends a picture, given as the bytes of its file.
    pub fn image(self, media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        self.part(Part::Image(Media::new(media_type, bytes)))
    }

    /// Appends a file to be read. One of a `text/` type goes as text where the provider takes no such file.
    pub fn document(self, name: impl Into<String>, media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        self.part(Part::Document(Document::new(name, Media::new(media_type, bytes))))
    }

    /// The parts, in order.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// All of it as text, in which a picture or a document is only named.
    pub fn text(&self) -> String {
        join(&self.0)
    }

    /// The message, with the attachments that fit what is left of `takes`, and why the first that does not is only named.
    pub(super) fn to_message(&self, dialect: Dialect, id: &str, takes: &mut Takes) -> (Value, Option<String>) {
        let mut prompt = Prompt { id, text: String::new(), images: Vec::new(), documents: Vec::new() };
        let (mut texts, mut first_fault) = (Vec::new(), None);
        for part in &self.0 {
            let attached = match part {
                Part::Image(image) => takes.image(image).map(|image| prompt.images.push(image)),
                Part::Document(document) => match takes.document(document) {
                    Ok(document) => {
                        prompt.documents.push(document);
                        Ok(())
                    }
                    Err(why) => {
                        plain_text(document).map(|text| texts.push(format!("{}\n{text}", part.to_text()))).ok_or(why)
                    }
                },
                Part::Audio(_) => Err("this type is not taken".to_owned()),
                _ => {
                    texts.push(part.to_text().into_owned());
                    Ok(())
                }
            };
            if let Err(why) = attached {
                let fault = format!("{} cannot be shown: {why}", part.to_text());
                first_fault.get_or_insert_with(|| fault.clone());
                texts.push(fault);
            }
        }
        prompt.text = texts.join("\n");
        let (provider, is_plain) = (dialect.provider(), prompt.images.is_empty() && prompt.documents.is_empty());
        (if is_plain { provider.user(&prompt.text) } else { provider.prompt(&prompt) }, first_fault)
    }
}

fn plain_text(document: &Document) -> Option<String> {
    let content = Some(document.content()).filter(|content| content.media_type().starts_with("text/"))?;
    String::from_utf8(BASE64_STANDARD.decode(content.base64()).ok()?).ok()
}

impl<T: AsRef<str>> From<T> for Input {
    fn from(text: T) -> Self {
        Self::new(text.as_ref())
    }
}
