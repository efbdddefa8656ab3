//! Where a provider listens, and how it wants to be asked.

#![allow(dead_code, reason = "only the HTTP client reads this, and that is a feature")]

use std::borrow::Cow;

use serde_json::{Map, Value};

pub(crate) trait Endpoint: Sync {
    fn service(&self) -> Service;

    /// The URL that a setting stands for.
    fn base_url<'a>(&self, given: &'a str) -> Cow<'a, str> {
        given.into()
    }

    /// What follows the base URL.
    fn route(&self, base: Base<'_>, model: &str, stream: bool) -> Route;

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    /// The request's body. Members that are null are left out.
    fn body(&self, question: &Question<'_>) -> Value;

    /// The member of the body that holds the conversation.
    fn messages_member(&self) -> &'static str {
        "messages"
    }

    /// The members of a body that ask for exactly one call.
    fn one_call(&self) -> Value;

    /// The members of a body that say which tool to call. `None` if the API cannot be told.
    fn choice(&self, choice: &ToolChoice) -> Option<Value>;

    /// The object in a body, and its member, that set the size of the context window, where a request can.
    fn window_member(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// The type of the block that stands in for this one, if it is a picture or a document.
    fn text_in_place_of(&self, _block: &Value) -> Option<&'static str> {
        None
    }

    /// Changes a request that was refused in these words, if that may help. Each change must come to an end.
    fn amend(&self, _outgoing: &mut Outgoing<'_>, _words: &str) -> bool {
        false
    }
}

/// Whether the model is to call a tool in its next turn.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It must call none.
    None,
    /// It must call at least one.
    Required,
    /// It must call the tool of this name.
    Tool(String),
}

/// A request as it is sent.
pub(crate) struct Outgoing<'a> {
    pub body: Value,
    /// Values that are added to those of the client's own headers.
    pub headers: Vec<(&'static str, &'static str)>,
    /// The members that the user has set.
    pub parameters: &'a Map<String, Value>,
}

#[derive(Clone, Copy)]
pub(crate) struct Base<'a> {
    pub host: &'a str,
    pub path: &'a [&'a str],
}

/// The provider's own server, and the environment variables of its SDKs. Of several, the first that is set counts.
pub(crate) struct Service {
    pub base_url: &'static str,
    pub needs_key: bool,
    pub base_url_variables: &'static [&'static str],
    pub model_variables: &'static [&'static str],
    pub key_variables: &'static [&'static str],
    /// For a bearer token, where there is no key.
    pub token_variables: &'static [&'static str],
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
pub(super) fn version_unless_in(base: Base<'_>, version: &'static str) -> Option<&'static str> {
    base.path.last().is_none_or(|segment| !segment.starts_with("v1")).then_some(version)
}
