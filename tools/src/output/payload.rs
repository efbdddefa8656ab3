use std::any::TypeId;
use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Output, join};

/// What a model reads of `()`. It would take `null` for a missing result.
const DONE: &str = "Done.";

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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unit: bool,
    /// What the tool itself returned, if an `around` replaced it. The tool's own hooks get that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced: Option<Box<Payload>>,
}

impl Payload {
    pub fn plain(json: impl Into<String>) -> Self {
        Self { json: json.into(), has_parts: false, is_lossy: false, secrets: None, is_unit: false, replaced: None }
    }

    #[inline]
    pub fn secrets(&self) -> &[String] {
        self.secrets.as_deref().unwrap_or_default()
    }

    pub fn encode<O: Serialize + 'static>(output: &O) -> serde_json::Result<Self> {
        let is = |other| TypeId::of::<O>() == other;
        let (has_parts, is_unit) = (is(TypeId::of::<Output>()), is(TypeId::of::<()>()));
        Ok(Self { has_parts, is_unit, ..Self::plain(crate::json::to_text(output)?) })
    }

    /// This and what it replaced.
    pub fn versions(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |payload| payload.replaced.as_deref())
    }

    /// A plain value becomes one part: text for a string, so that it is never quoted twice.
    pub fn to_output(&self) -> Output {
        let parsed = if self.has_parts {
            serde_json::from_str(&self.json)
        } else if self.is_unit {
            Ok(Output::new().text(DONE))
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
        if self.has_parts || self.is_unit || self.json.starts_with('"') {
            join(&self.to_output().for_model()).into()
        } else {
            self.json.as_str().into()
        }
    }
}
