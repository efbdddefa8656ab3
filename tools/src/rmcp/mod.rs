//! For a codebase that is written on `rmcp` 3, the official MCP SDK. It is tested with 3.16, and a
//! new major version of `rmcp` is a breaking change of this module alone.
//!
//! | To | Use |
//! |---|---|
//! | move one tool | [`#[tool]`](macro@crate::tool) on the function, with its signature and body as they are |
//! | serve such tools from your server, beside its other tools, prompts and resources | [`join`] |
//! | put tools that you have not moved behind a runtime | [`tools`] for a router, [`endpoint`] for a server |
//!
//! | In a tool's signature | Means |
//! |---|---|
//! | `Parameters<T>` | the arguments are a `T` |
//! | `Json<T>` | the output is a `T`, with its schema and as structured content |
//! | `CallToolResult`, `ContentBlock` | an [`Output`](crate::Output) of these parts. A result with `is_error` is [`failed`](crate::ErrorKind::Failed) |
//! | `ErrorData` | `permanent` if its code refuses the request, as `invalid_params` does, and else `failed` |
//!
//! An MCP client gets such a result or error as the tool made it, with secrets masked.

mod adopt;
mod router;
mod types;

pub use self::adopt::{endpoint, tools};
pub use self::router::{join, join_server};
