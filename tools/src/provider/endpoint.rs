//! Where a provider listens, and how it wants to be asked.

#![allow(dead_code, reason = "only the HTTP client reads this, and that is a feature")]

use std::borrow::Cow;

use serde_json::Value;

pub(crate) trait Endpoint: Sync {
    fn service(&self) -> Service;

    /// The URL that a setting stands for.
    fn base_url<'a>(&self, given: &'a str) -> Cow<'a, str> {
        given.into()
    }

    /// What follows a base URL whose path has the segments `base`.
    fn route(&self, base: &[&str], model: &str, stream: bool) -> Route;

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    /// The request's body. Members that are null are left out.
    fn body(&self, question: &Question<'_>) -> Value;

    /// The members of a body that ask for exactly one call.
    fn one_call(&self) -> Value;
}

/// The provider's own server, and the environment variables of its SDKs. Of several, the first that is set counts.
pub(crate) struct Service {
    pub base_url: &'static str,
    pub needs_key: bool,
    pub base_url_variables: &'static [&'static str],
    pub model_variables: &'static [&'static str],
    pub key_variables: &'static [&'static str],
}

pub(crate) struct Route {
    pub path: Vec<String>,
    pub query: Option<(&'static str, &'static str)>,
}

impl Route {
    pub fn to<'a>(path: impl IntoIterator<Item = &'a str>) -> Self {
        Self { path: path.into_iter().map(str::to_owned).collect(), query: None }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub model: &'a str,
    pub stream: bool,
    pub system: Option<&'a str>,
    pub messages: &'a [Value],
    /// Never empty, which several APIs refuse.
    pub tools: Option<&'a [Value]>,
}

/// The API's version as a segment of the path, unless the base URL ends in one.
pub(super) fn version_unless_in(base: &[&str], version: &'static str) -> Option<&'static str> {
    base.last().is_none_or(|segment| !segment.starts_with("v1")).then_some(version)
}
