//! Reading a model's response and writing the reply, in each provider's format.

mod dialect;

pub use dialect::{Dialect, UnknownDialect};
