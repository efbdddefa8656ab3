//! Joins a user's function to the builder.

use std::any::type_name;
use std::marker::PhantomData;

use super::probe::OfType;
use crate::error::Stated;
use crate::tool::Identity;
use crate::{Context, ErrorKind, Output, ToolBuilder, ToolError};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const NEEDS_RMCP: &str = "turn on the feature `mcp` and use the version of rmcp that `toolwright::rmcp` names, or return `Output` and `ToolError::failed`";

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

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "needs `Serialize`",
    note = "derive `Serialize` for it, and `JsonSchema` (schemars 1.x) to have it checked and described",
    note = "rmcp's `Json` needs toolwright's feature `mcp`"
)]
pub trait Returnable: Serialize + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + Send + 'static> Returnable for T {}

pub fn builder<A: Input, O: Returnable, F>(
    name: &'static str,
    description: String,
    run: impl Fn(A, Context) -> F + Send + Sync + 'static,
    schema: fn(&OfType<O>) -> Option<Value>,
    reads_back: fn(&O) -> bool,
) -> ToolBuilder<A, O>
where
    F: Future<Output = Result<O, ToolError>> + Send + 'static,
{
    let identity = (size_of_val(&run) == 0).then(|| Identity::Function(std::any::Any::type_id(&run)));
    let schema = schema(&OfType(PhantomData));
    let mut builder = ToolBuilder::new(name.into(), description.into(), run, schema, reads_back).identity(identity);
    builder.settings_mut().faults.extend(misread_output(type_name::<O>()));
    builder
}

/// An alias hides these from the macro, and as plain data they would mean something else.
fn misread_output(name: &str) -> Option<String> {
    let names = |prefix| name.match_indices(prefix).any(|(at, _)| !name[..at].ends_with(|c| !"<([&, ".contains(c)));
    if name.ends_with("::CallToolResult") && names("rmcp::") {
        Some(format!("it returns `{name}`, whose errors would count as successes: {NEEDS_RMCP}"))
    } else if names("toolwright::output::") && name != type_name::<Output>() {
        Some(format!("it returns `{name}`, whose parts would be shown as data: return one `Output`"))
    } else {
        None
    }
}

/// Coerces any kind of string.
pub fn text(text: &str) -> String {
    text.to_owned()
}

pub fn on_a_thread<A, O>(mut builder: ToolBuilder<A, O>) -> ToolBuilder<A, O> {
    builder.settings_mut().blocks = true;
    builder
}

/// Stands for the body of an external tool, which only [`Tool::call`](crate::Tool::call) can reach.
pub fn no_body<T>() -> Result<T, ToolError> {
    Err(ToolError::permanent("someone else supplies this tool's result"))
}

pub fn unchecked<O>(_: &O) -> bool {
    true
}

/// `stated` is what the error's type says of it, if it implements `Classify`.
pub fn settled<T, E: Failure>(result: Result<T, E>, stated: Option<Stated>) -> Result<T, ToolError> {
    result.map_err(|error| as_stated(error.into_tool_error(), stated))
}

pub fn hook_result<T, E: Into<ToolError>>(result: Result<T, E>, stated: Option<Stated>) -> Result<T, ToolError> {
    result.map_err(|error| as_stated(error.into(), stated))
}

pub fn classified<T, E: Failure>(
    result: Result<T, E>,
    stated: Option<Stated>,
    classify: fn(&E) -> ErrorKind,
) -> Result<T, ToolError> {
    result.map_err(|error| {
        let kind = classify(&error);
        as_stated(error.into_tool_error(), stated).with_kind(kind)
    })
}

fn as_stated(error: ToolError, stated: Option<Stated>) -> ToolError {
    match stated {
        Some(stated) => stated.onto(error),
        None => error,
    }
}

/// Runs a plain function on the blocking pool, and passes its panic on to be caught like any other.
pub async fn blocking<T: Send + 'static>(
    context: Context,
    call: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    let span = tracing::Span::current();
    context.thread().queue();
    match tokio::task::spawn_blocking(move || context.thread().run(|| span.in_scope(call))).await {
        Ok(Some(result)) => result,
        Ok(None) => Err(ToolError::permanent("the attempt ended before the tool could start")),
        Err(error) => match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(_) => Err(ToolError::permanent("the process is shutting down, so the tool did not start")),
        },
    }
}
