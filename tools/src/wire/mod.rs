//! Reading a model's response and writing the reply, in each provider's format.
//!
//! [`Turn::read`] takes a whole body or a saved stream, and [`StreamReader`] takes one in pieces.
//! Both give a [`Turn`]: the calls to dispatch and, once they have records, the messages to append
//! to the conversation.

pub(crate) mod answer;
pub(crate) mod attachments;
pub(crate) mod deltas;
pub(crate) mod draft;
pub(crate) mod ending;
pub(crate) mod error;
pub(crate) mod failure;
mod following;
mod frames;
pub(crate) mod meter;
pub(crate) mod object;
mod reader;
mod reading;
pub(crate) mod sent_call;
pub(crate) mod sequence;
mod strays;
mod turn;
pub(crate) mod usage;
mod written;

pub(crate) use error::quote;
pub use error::{ReadError, ReadErrorKind};
pub use following::Delta;
pub use reader::StreamReader;
pub use turn::Turn;
pub use usage::Usage;
