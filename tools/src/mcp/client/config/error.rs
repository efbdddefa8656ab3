use std::fmt::Display;

use crate::printable::printable;

/// A fault in a file of servers. `Display` names the place.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", printable(.0))]
pub struct ConfigError(String);

impl ConfigError {
    pub(super) fn new(fault: impl Into<String>) -> Self {
        Self(fault.into())
    }

    pub(super) fn at(place: &str, fault: impl Display) -> Self {
        Self(if place.is_empty() { fault.to_string() } else { format!("{place}: {fault}") })
    }
}
