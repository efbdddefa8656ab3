//! What a tool that was written for rmcp has, and what takes its place here. Only spellings can be seen.

use super::types::{last_name, type_argument};
use quote::ToTokens;
use syn::{ReturnType, Type};

pub fn replacement_of_key(key: &str) -> Option<String> {
    let advice = match key {
        "annotations" => {
            "write `title`, `effects(read)` or `effects(write)`, `effects(.., network)`, `idempotent` and `destructive = false`, from which the hints are made"
        }
        "input_schema" => {
            "the schema comes from the parameters; for another, call `.to_builder().input_schema(..)` on the tool"
        }
        "output_schema" => {
            "the schema comes from the return type; for another, call `.to_builder().output_schema(..)` on the tool"
        }
        "local" => "a tool's future is `Send`, so do work that is not in a plain `fn`",
        _ => return None,
    };
    Some(format!("`{key}` is a key of rmcp's: {advice}"))
}

/// The `T` of `Parameters<T>`.
pub fn parameters(ty: &Type) -> Option<&Type> {
    type_argument(ty, |name| name == "Parameters")
}

/// A user's own `RequestId` may well be an argument, so such names count only under a path of rmcp's.
pub fn replacement_of_extractor(ty: &Type) -> Option<String> {
    let name = last_name(ty)?.to_string();
    let is_rmcps = ty.to_token_stream().to_string().starts_with("rmcp ::");
    let is_generic = type_argument(ty, |_| true).is_some();
    let context = "take `#[context] context: &Context` and call";
    let advice = match name.as_str() {
        "RequestContext" | "Peer" if is_generic => {
            format!("{context} `progress`, `write` or `cancelled`; to ask the user, add the key `approval`")
        }
        "CancellationToken" => format!("{context} `context.cancelled()`"),
        "Extension" if is_generic => "take `#[state] value: &T`, and give the value to the runtime or the run".into(),
        "Extensions" if is_rmcps => "take `#[state] value: &T`, and give the value to the runtime or the run".into(),
        "RequestMetaObject" => format!("{context} `context.metadata()` or `context.progress(..)`"),
        "RequestState" | "InputResponses" if is_rmcps || name == "InputResponses" => "add the key `approval`".into(),
        "RequestId" if is_rmcps => format!("{context} `context.call_id()`"),
        "ToolName" if is_rmcps => format!("{context} `context.tool()`"),
        _ => return None,
    };
    Some(format!("`{name}` is filled in by rmcp, and no model can send it: {advice}"))
}

/// The first of rmcp's types that the function returns, with what to write without them.
pub fn returned(output: &ReturnType) -> Option<(&Type, &'static str)> {
    let ReturnType::Type(_, returned) = output else { return None };
    let (value, error) = super::types::result_arguments(returned).unwrap_or((returned, None));
    let is = |ty: &&Type, name: &str| last_name(ty).is_some_and(|last| last == name);
    let result = Some(value).filter(|ty| is(ty, "CallToolResult"));
    let result = result.map(|ty| (ty, "return `Output`, and `ToolError::failed` for an error"));
    result.or(error.filter(|ty| is(ty, "ErrorData")).map(|ty| (ty, "return `ToolError`")))
}
