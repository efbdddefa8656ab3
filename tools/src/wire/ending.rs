//! How a turn ended, and what the model is told if it did not end well.

use serde::{Deserialize, Serialize};

use super::error::quote;

/// Parts of finish reasons. Gateways pass on the reason of whichever provider served them.
const REFUSALS: [&str; 8] =
    ["refusal", "content_filter", "safety", "prohibited", "blocklist", "spii", "guardrail", "model_armor"];
const FULL_WINDOWS: [&str; 3] = ["context_window", "context_length", "model_length"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Ending {
    Complete,
    /// The provider wants the turn sent back so that the model can go on.
    Paused,
    /// The limit on output, with the provider's word for it.
    OutOfRoom(String),
    WindowFull(String),
    /// The model or a filter declined.
    Refused(String),
    /// Any other reason not to trust the turn, in the provider's word.
    Stopped(String),
    /// The response ended without saying why.
    Unfinished,
    /// The response claims to be whole, and has neither a call nor an answer.
    Faulty(Fault),
    /// The provider checked the model's calls itself, and said this.
    Rejected(String),
    /// It is an answer, but not of the type that was asked for. The model is told this.
    Misfit(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Fault {
    WrittenCall,
    AnnouncedCalls,
    LaterChoice,
    OnlyReasoning,
}

impl Ending {
    /// Sorts a finish reason. One that is in neither list stops the calls.
    pub fn sort(reason: String, complete: &[&str], out_of_room: &[&str]) -> Self {
        if complete.contains(&reason.as_str()) {
            return Self::Complete;
        }
        let folded = reason.to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| folded.contains(word));
        if has(&FULL_WINDOWS) {
            Self::WindowFull(reason)
        } else if has(&REFUSALS) {
            Self::Refused(reason)
        } else if has(out_of_room) {
            Self::OutOfRoom(reason)
        } else {
            Self::Stopped(reason)
        }
    }

    pub fn is_cut_off(&self) -> bool {
        !matches!(self, Self::Complete | Self::Paused)
    }

    /// Whether the turn went wrong over a call, which is then often missing.
    pub fn blames_a_call(&self) -> bool {
        let Self::Stopped(reason) = self else { return matches!(self, Self::Faulty(_) | Self::Rejected(_)) };
        let reason = reason.to_ascii_lowercase();
        ["call", "tool", "malformed", "schema"].iter().any(|word| reason.contains(word))
    }

    /// What the model is told about a turn that was cut off.
    pub fn explanation(&self) -> Option<String> {
        Some(match self {
            Self::Complete | Self::Paused => return None,
            Self::OutOfRoom(reason) | Self::WindowFull(reason) => format!(
                "The response was cut off at the token limit ({}), so no call in it was run. \
                 Try again with less: shorter text, fewer calls or smaller arguments.",
                quote(reason)
            ),
            Self::Refused(reason) | Self::Stopped(reason) => {
                format!("The response was cut off by the provider ({}), so no call in it was run.", quote(reason))
            }
            Self::Unfinished => {
                "The response was cut off before its end arrived, so no call in it was run. Send it again.".to_owned()
            }
            Self::Faulty(fault) => {
                format!("No tool was called: {}. Make a proper tool call, or give your answer.", fault.what())
            }
            Self::Rejected(words) => format!("The provider rejected the response: {}", quote(words)),
            Self::Misfit(told) => told.clone(),
        })
    }
}

impl Fault {
    fn what(self) -> &'static str {
        match self {
            Self::WrittenCall => "the text holds a call that the server did not parse",
            Self::AnnouncedCalls => "calls were announced, but none was sent",
            Self::LaterChoice => "only a later choice has calls",
            Self::OnlyReasoning => "the response has only reasoning",
        }
    }

    /// For whoever runs the server.
    pub fn diagnosis(self) -> String {
        let cause = match self {
            Self::LaterChoice => "the request asks for several choices, or a gateway splits one",
            _ => "the server's tool parser is off, or does not fit the model's template",
        };
        format!("{}; the likely cause is that {cause}", self.what())
    }
}
