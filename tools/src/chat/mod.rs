//! An [agent](crate::agent::Agent) behind a chat page, in the Vercel AI SDK's protocol or in AG-UI.
//!
//! A browser can send a new message, and answer the waits that the host leaves to it. All else comes from the journal.

mod ag_ui;
mod ai_sdk;
mod body;
mod host;
mod protocol;
mod refusal;
mod reply;
mod service;
mod telling;
mod visitor;

pub use self::body::ChatBody;
pub use self::service::{Chat, ChatService};
pub use self::visitor::Visitor;
