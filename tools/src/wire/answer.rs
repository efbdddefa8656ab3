//! A call's result, reduced to what one API can carry.

use serde_json::{Value, json};

use super::attachments::{Attachment, Takes};
use super::sent_call::SentCall;
use crate::{Part, Record};

pub(crate) struct Answer<'a> {
    pub call: &'a SentCall,
    pub record: Option<&'a Record>,
    /// All of the result as text, in which a picture or a document is only named.
    pub text: String,
    /// The result, if it is one JSON value and nothing else.
    pub json: Option<Value>,
    pub images: Vec<Attachment>,
    pub documents: Vec<Attachment>,
    pub is_error: bool,
}

impl<'a> Answer<'a> {
    pub fn of(call: &'a SentCall, record: &'a Record, takes: &mut Takes) -> Self {
        let mut answer = Self::plain(call, record.text().into_owned());
        (answer.record, answer.is_error) = (Some(record), !record.is_success());
        let parts = record.shown();
        for part in &parts {
            let taken = match part {
                Part::Image(image) => takes.image(image).map(|image| answer.images.push(image)),
                Part::Document(document) => takes.document(document).map(|document| answer.documents.push(document)),
                _ => Ok(()),
            };
            if let Err(why) = taken {
                answer.text += &format!("\n{} cannot be shown: {why}.", part.to_text());
            }
        }
        if let Ok([Part::Json(value)]) = <[Part; 1]>::try_from(parts) {
            answer.json = Some(value);
        }
        answer
    }

    pub fn error(call: &'a SentCall, message: &str) -> Self {
        Self::plain(call, format!("Error: {message}"))
    }

    fn plain(call: &'a SentCall, text: String) -> Self {
        Self { call, record: None, text, json: None, images: Vec::new(), documents: Vec::new(), is_error: true }
    }

    /// The text as one JSON value, whatever it is.
    pub fn json_text(&self) -> String {
        if self.is_error {
            json!({"error": self.text}).to_string()
        } else if self.json.is_some() || self.record.and_then(Record::output_json) == Some(&self.text) {
            self.text.clone()
        } else {
            Value::from(self.text.as_str()).to_string()
        }
    }

    /// The pictures and then the documents, as blocks.
    pub fn attachments(
        &self,
        image: impl Fn(&Attachment) -> Value,
        document: impl Fn(&Attachment) -> Value,
    ) -> Vec<Value> {
        self.images.iter().map(image).chain(self.documents.iter().map(document)).collect()
    }

    /// A plain string, or a list of blocks if there are attachments.
    pub fn content(&self, text: impl Fn(&str) -> Value, attachments: Vec<Value>) -> Value {
        if attachments.is_empty() {
            return self.text.as_str().into();
        }
        [text(&self.text)].into_iter().chain(attachments).collect()
    }

    /// Introduces attachments that have to travel apart from their result.
    pub fn caption(&self) -> String {
        let what = if self.documents.is_empty() { "Images" } else { "Files" };
        match self.call.reply_id() {
            Some(id) => format!("{what} returned by {} (call {id}):", self.call.name),
            None => format!("{what} returned by {}:", self.call.name),
        }
    }
}
