//! Reading each provider's responses, and replying to them.

mod bad_input;
mod chat_streams;
mod costs;
mod endings;
mod lost_calls;
mod one_response;
mod own_tools;
#[cfg(feature = "data")]
mod recorded;
mod replies;
mod streams;
mod support;
mod usage;
