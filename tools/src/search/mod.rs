//! Tools that a model is shown only once it has searched for them.
//!
//! Mark them `#[tool(on_demand)]`, and the runtime adds the tool `search_tools`. The feature `search` ranks by
//! words; [`RuntimeBuilder::ranking`](crate::RuntimeBuilder::ranking) takes a ranking of your own.

mod found;
#[cfg(feature = "search")]
mod index;
mod ranking;
mod tool;
#[cfg(feature = "search")]
mod words;

pub use self::found::Found;
pub(crate) use self::found::shown;
#[cfg(feature = "search")]
pub use self::index::Index;
pub use self::ranking::Query;
pub(crate) use self::ranking::Ranking;
pub(crate) use self::tool::{Searchable, with_search};
