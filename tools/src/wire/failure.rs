//! Tells a provider's error from a turn. Gateways pass on any provider's errors, so all shapes are read in every dialect.

use std::time::Duration;

use serde_json::Value;

use super::error::{Outlook, ReadError, Rejection};
use super::meter::Meter;
use super::object::Object;

/// A larger error is only quoted.
const MOST_VALUES: usize = 10_000;

/// Parts of the codes of errors that waiting cures, in lower case and without marks.
const PASSING: [&str; 12] = [
    "overloaded",
    "apierror",
    "ratelimit",
    "toomanyrequests",
    "slowdown",
    "throttling",
    "servererror",
    "internal",
    "unavailable",
    "resourceexhausted",
    "timeout",
    "deadlineexceeded",
];
/// An empty account is reported with the status of a rate limit.
const LASTING: [&str; 4] = ["insufficientquota", "insufficientbalance", "billing", "creditbalance"];

/// Fails if the object is, or carries, an error in any provider's shape.
pub(crate) fn refuse_error(object: &Object<'_>) -> Result<(), ReadError> {
    let names_error = |key: &&str| matches!(*key, "error" | "Error") || key.ends_with("Exception");
    for key in object.keys().filter(names_error) {
        let Ok(error) = object.value(key, &mut Meter::new(MOST_VALUES)) else {
            return Err(ReadError::provider(object.raw(key).unwrap_or_default()));
        };
        if let Some(error) = error.filter(|error| !is_blank(error)) {
            return Err(described(&error, key.ends_with("Exception").then_some(key)));
        }
    }
    let is_labelled = |key| object.label(key).as_deref() == Some("error");
    if is_labelled("type") || is_labelled("object") {
        return Err(as_error(object));
    }
    Ok(())
}

/// Whether an object in no dialect is the bare message that Bedrock and many gateways fail with.
pub(crate) fn is_bare_error(object: &Object<'_>) -> bool {
    object.has("detail") || object.label("message").or(object.label("Message")).is_some()
}

pub(crate) fn as_error(object: &Object<'_>) -> ReadError {
    match object.without(&[], &mut Meter::new(MOST_VALUES)) {
        Ok(members) => described(&Value::Object(members), None),
        Err(_) => ReadError::provider(&object.to_string()),
    }
}

/// Whether the HTTP status says that the same request may succeed later.
pub(crate) fn is_passing_status(status: u64) -> bool {
    matches!(status, 408 | 409 | 429 | 500 | 502..=599)
}

fn is_blank(error: &Value) -> bool {
    let is_empty = |value: &Value| value.is_null() || value == "" || value == false;
    let members = error.as_object();
    members.map_or(is_empty(error), |members| members.values().all(is_empty))
}

fn described(error: &Value, name: Option<&str>) -> ReadError {
    let first = |keys: &[&str]| keys.iter().find_map(|key| error.get(key)?.as_str());
    let message = error.as_str().or(first(&["message", "Message", "detail"]));
    let mut words = match (name.or(first(&["code", "Code", "status", "type", "__type"])), message) {
        (Some(code), Some(message)) if code != "error" => format!("{code}: {message}"),
        (_, Some(message)) => message.to_owned(),
        (_, None) => error.to_string(),
    };
    // OpenRouter's own message says only that the provider behind it failed.
    match &error["metadata"]["raw"] {
        Value::Null => {}
        Value::String(raw) => words += &format!(": {raw}"),
        raw => words += &format!(": {raw}"),
    }
    let rejection = (error["code"] == "tool_use_failed").then(|| Rejection {
        message: message.unwrap_or_default().to_owned(),
        generation: first(&["failed_generation"]).unwrap_or_default().to_owned(),
    });
    ReadError::provider(&words).with_advice(outlook(error, name), retry_delay(error), rejection)
}

fn outlook(error: &Value, name: Option<&str>) -> Outlook {
    let codes = ["code", "Code", "status", "status_code", "type", "__type"].map(|key| &error[key]);
    let words = codes.iter().filter_map(|code| code.as_str()).chain(name);
    let words: Vec<_> = words.map(|word| word.replace(['_', '-', ' '], "").to_ascii_lowercase()).collect();
    let has = |parts: &[&str]| words.iter().any(|word| parts.iter().any(|part| word.contains(part)));
    let number = codes.iter().find_map(|code| code.as_u64().or_else(|| code.as_str()?.parse().ok()));
    if has(&LASTING) {
        Outlook::Lasting
    } else if number == Some(429) || has(&["ratelimit", "resourceexhausted", "throttling"]) {
        Outlook::RateLimit
    } else if number.filter(|number| (400..600).contains(number)).map_or(has(&PASSING), is_passing_status) {
        Outlook::Passing
    } else {
        Outlook::Unknown
    }
}

/// Google's `RetryInfo`, which comes in place of a `Retry-After` header.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    delay_of(delay.strip_suffix('s')?.parse().ok()?)
}

pub(crate) fn delay_of(seconds: f64) -> Option<Duration> {
    (seconds >= 0.0).then(|| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
