//! The protocol's two kinds of failure as a [`ToolError`], and back.

use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::protocol::Reply;
use crate::{ErrorKind, Record, ToolError};

/// Stands in for an answer that was lost on this side of the connection. It never goes out.
pub(crate) const LOST: ErrorCode = ErrorCode(i32::MIN);

/// These refuse a request before it does anything. Any other error is the answer of a tool that ran.
pub(crate) fn kind_of(code: ErrorCode) -> ErrorKind {
    const NEEDS_A_VISIT_FIRST: ErrorCode = ErrorCode(-32042);
    match code {
        ErrorCode::PARSE_ERROR
        | ErrorCode::INVALID_REQUEST
        | ErrorCode::METHOD_NOT_FOUND
        | ErrorCode::INVALID_PARAMS
        | ErrorCode::RESOURCE_NOT_FOUND
        | ErrorCode::HEADER_MISMATCH
        | ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY
        | ErrorCode::UNSUPPORTED_PROTOCOL_VERSION
        | NEEDS_A_VISIT_FIRST => ErrorKind::Permanent,
        _ => ErrorKind::Failed,
    }
}

/// Makes a server answer with `error` itself, in place of the words of `failure`.
pub(crate) fn served_as(failure: ToolError, error: &ErrorData) -> ToolError {
    failure.with_data(json!({ "error": error }))
}

/// For a result with `isError`, which says `words`.
pub(super) fn of_result(words: &str, result: Value) -> ToolError {
    let words = if words.trim().is_empty() { "the tool failed and gave no reason" } else { words };
    // The record puts that word in front again.
    ToolError::failed(words.strip_prefix("Error: ").unwrap_or(words)).with_data(Value::from_iter([("result", result)]))
}

/// The failure in the form that the tool gave it, unless the host cut or replaced it.
pub(super) fn as_given(record: &Record) -> Option<Reply> {
    let data = record.error_data().filter(|_| record.text().strip_prefix("Error: ") == record.error())?;
    match data.get("error") {
        Some(error) => ErrorData::deserialize(error).ok().map(Err),
        None => data.get("result").cloned().map(Ok),
    }
}
