//! What the body of a `resumable` tool can ask for: calls, steps, waits and sleeps.
//!
//! This is the body's side. It only asks through a [`Channel`], and the runtime decides what is made and what is replayed.

mod asking;
mod channel;
mod error;
mod futures;
mod stubs;

pub use self::asking::Callable;
pub(crate) use self::channel::{Ask, Channel, Given, News};
pub use self::error::CallError;
pub use self::futures::{Expected, InnerCall, IntoDuration, WaitFor};
