//! Reading each provider's responses, and replying to them.

mod bad_input;
mod chat_streams;
mod endings;
mod one_response;
#[cfg(feature = "data")]
mod recorded;
mod replies;
mod streams;
mod support;
