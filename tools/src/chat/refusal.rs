//! What a browser is told when something is wrong. An operator's words go only to the log.

use std::fmt::Display;

use http::StatusCode;

#[derive(Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub code: String,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &str, message: impl Display) -> Self {
        Self { status, code: code.to_owned(), message: message.to_string() }
    }

    pub fn malformed(why: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", why)
    }

    pub fn not_yours() -> Self {
        Self::new(StatusCode::FORBIDDEN, "not_yours", "This waits for someone else's answer.")
    }

    pub fn unknown(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", format_args!("There is no such {what}."))
    }

    pub fn internal(error: impl Display) -> Self {
        Self::of_agent("internal", &error.to_string())
    }

    /// For an [`AgentErrorKind`](crate::agent::AgentErrorKind), by its name.
    pub fn of_agent(kind: &str, error: &str) -> Self {
        let (status, message) = match kind {
            "busy" => (StatusCode::CONFLICT, "The last message is still being answered, or waits for an answer."),
            "input_changed" | "superseded" => (StatusCode::CONFLICT, "An earlier message cannot be changed or redone."),
            "input" => {
                (StatusCode::BAD_REQUEST, "The message is empty, or holds something that the model cannot read.")
            }
            "budget" | "iteration_limit" => (StatusCode::FORBIDDEN, "The assistant has reached its limit."),
            "window_full" => (StatusCode::FORBIDDEN, "This chat is too long. Please begin another."),
            "refused" => (StatusCode::FORBIDDEN, "The assistant has declined to answer."),
            // A stored failure, which was logged when it happened.
            "unknown" => (StatusCode::INTERNAL_SERVER_ERROR, "This reply could not be finished."),
            _ => {
                tracing::error!(target: "toolwright", kind, error, "a chat request failed");
                (StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong. Please try again.")
            }
        };
        Self::new(status, kind, message)
    }
}
