use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::exact::Exact;
use super::secrets::{Secrets, mask_places, unmask_places};
use crate::Tool;
use crate::output::Payload;
use crate::schema::Repair;

/// The tool and arguments that a call turned out to mean, with values whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ResolvedCall {
    pub tool: Cow<'static, str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Cow<'static, str>>,
    /// `None` where no schema could tell which parts of the text are secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<Repair>,
    /// JSON pointers into `input`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// More JSON texts with pointers to secrets: the defaults of secret arguments and, for an undo, the output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets_elsewhere: Vec<(String, Vec<String>)>,
    /// What the model asked for, masked, if an approver has edited it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked: Option<Box<str>>,
    pub shown_chars: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ends_run: bool,
}

impl ResolvedCall {
    /// A call of this tool, whose arguments have yet to be read.
    #[inline]
    pub fn of(tool: &Tool, shown_chars: usize) -> Self {
        let settings = tool.settings();
        Self {
            tool: settings.name.clone(),
            version: settings.version.clone(),
            input: None,
            repairs: Vec::new(),
            secrets: Vec::new(),
            secrets_elsewhere: Vec::new(),
            asked: None,
            shown_chars: settings.max_output.unwrap_or(shown_chars),
            ends_run: settings.ends_run,
        }
    }

    /// A call whose name matched no tool, or was never looked at.
    pub fn unresolved(name: &str, shown_chars: usize) -> Self {
        let tool = name.chars().take(256).collect();
        Self {
            tool,
            version: None,
            input: None,
            repairs: Vec::new(),
            secrets: Vec::new(),
            secrets_elsewhere: Vec::new(),
            asked: None,
            shown_chars,
            ends_run: false,
        }
    }

    pub fn input(&self) -> &str {
        self.input.as_deref().unwrap_or("null")
    }

    pub fn secrets(&self) -> Secrets {
        self.secrets_with(None)
    }

    pub(super) fn secrets_with(&self, output: Option<&Payload>) -> Secrets {
        let elsewhere = self.secrets_elsewhere.iter().map(|(json, pointers)| (&**json, &**pointers));
        let output = output.into_iter().flat_map(Payload::versions).map(|output| (&*output.json, output.secrets()));
        Secrets::find((self.input(), &self.secrets), elsewhere.chain(output))
    }

    #[inline]
    pub fn has_secrets(&self) -> bool {
        !self.secrets.is_empty() || !self.secrets_elsewhere.is_empty()
    }

    pub fn masked_text(&self) -> String {
        mask_places(self.input(), &self.secrets)
    }

    pub fn masked_input(&self) -> Value {
        Exact(self.masked_text()).to_value()
    }

    /// An approver's arguments, with the secrets put back that are still masked in them.
    pub fn with_edit(&self, edited: &str) -> String {
        unmask_places(edited, self.input(), &self.secrets)
    }
}
