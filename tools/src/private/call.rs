//! Joins a user's function to the builder.

use crate::{Context, ErrorKind, Tool, ToolBuilder, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's input",
    label = "needs `Deserialize` and `JsonSchema`",
    note = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to the type",
    note = "if it has both, its schemars may not be version 1: derive `toolwright::schemars::JsonSchema` with `#[schemars(crate = \"toolwright::schemars\")]`"
)]
pub trait Input: DeserializeOwned + JsonSchema {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Input for T {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's error",
    label = "the model needs a message",
    note = "implement `std::error::Error` for it and keep it `Send + Sync`, or return a `ToolError` or a `String`"
)]
pub trait Failure {
    fn into_tool_error(self) -> ToolError;
}

#[diagnostic::do_not_recommend]
impl<E: Into<ToolError>> Failure for E {
    fn into_tool_error(self) -> ToolError {
        self.into()
    }
}

pub fn builder<A: Input, O: ToolOutput, F>(
    name: &'static str,
    description: String,
    run: impl Fn(A, Context) -> F + Send + Sync + 'static,
) -> ToolBuilder<A, O>
where
    F: Future<Output = Result<O, ToolError>> + Send + 'static,
{
    Tool::builder(name, description, run)
}

/// Coerces any kind of string.
pub fn text(text: &str) -> String {
    text.to_owned()
}

pub fn settled<T, E: Failure>(result: Result<T, E>) -> Result<T, ToolError> {
    result.map_err(E::into_tool_error)
}

pub fn hook_result<T, E: Into<ToolError>>(result: Result<T, E>) -> Result<T, ToolError> {
    result.map_err(E::into)
}

pub fn classified<T, E: Failure>(result: Result<T, E>, classify: fn(&E) -> ErrorKind) -> Result<T, ToolError> {
    result.map_err(|error| {
        let kind = classify(&error);
        error.into_tool_error().with_kind(kind)
    })
}

/// Runs a plain function on the blocking pool, and passes its panic on to be caught like any other.
pub async fn blocking<T: Send + 'static>(
    call: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    let span = tracing::Span::current();
    match tokio::task::spawn_blocking(move || span.in_scope(call)).await {
        Ok(result) => result,
        Err(error) => match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(_) => Err(ToolError::permanent("the process is shutting down, so the tool did not start")),
        },
    }
}
