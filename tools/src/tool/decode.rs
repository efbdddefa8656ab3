//! Checked argument text into the tool's own type.

use serde::de::DeserializeOwned;

use super::function_error::FunctionError;
use crate::json::pointer_step;
use crate::schema::Problem;

pub(super) fn decodes<A: DeserializeOwned>(text: &str) -> Result<(), FunctionError> {
    match decode::<A>(text) {
        Ok(_) => Ok(()),
        Err(error) => Err(error),
    }
}

pub(super) fn decode<A: DeserializeOwned>(text: &str) -> Result<A, FunctionError> {
    if let Ok(arguments) = serde_json::from_str(text) {
        return Ok(arguments);
    }
    // Tracking the path is slow, so it is done on a second pass, and only to explain a failure.
    match serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)) {
        Ok(arguments) => Ok(arguments),
        Err(error) => Err(undecodable(error)),
    }
}

fn undecodable(error: serde_path_to_error::Error<serde_json::Error>) -> FunctionError {
    use serde_path_to_error::Segment;
    let steps = error.path().iter().filter_map(|segment| match segment {
        Segment::Seq { index } => Some(format!("/{index}")),
        Segment::Map { key } | Segment::Enum { variant: key } => Some(pointer_step(key)),
        Segment::Unknown => None,
    });
    let inner = error.inner();
    let message = inner.to_string();
    let place = format!(" at line {} column {}", inner.line(), inner.column());
    FunctionError::Undecodable(Problem::new(steps.collect::<String>(), message.trim_end_matches(&place)))
}
