//! The address and the body of a request.

use serde_json::{Map, Value};
use url::Url;

use crate::agent::Request;
use crate::provider::endpoint::{Endpoint, Question};

/// The address to post to, if `base` is an HTTP URL.
pub(super) fn address(api: &dyn Endpoint, base: &str, model: &str, stream: bool) -> Option<Url> {
    let mut url = Url::parse(&api.base_url(base)).ok()?;
    let segments: Vec<_> = url.path_segments()?.filter(|segment| !segment.is_empty()).collect();
    let route = api.route(&segments, model, stream);
    url.path_segments_mut().ok()?.pop_if_empty().extend(route.path);
    if let Some((name, value)) = route.query {
        url.query_pairs_mut().append_pair(name, value);
    }
    matches!(url.scheme(), "http" | "https").then_some(url)
}

/// The user's `parameters` have the last word, and a null one removes its member.
pub(super) fn body(
    api: &dyn Endpoint,
    model: &str,
    stream: bool,
    request: &Request<'_>,
    parameters: &Map<String, Value>,
) -> Value {
    let Request { system, messages, tools, .. } = *request;
    let tools = (!tools.is_empty()).then_some(tools);
    let mut body = api.body(&Question { model, stream, system, messages, tools });
    if let Value::Object(members) = &mut body {
        if request.wants_one_call
            && tools.is_some()
            && let Value::Object(one_call) = api.one_call()
        {
            members.extend(one_call);
        }
        members.extend(parameters.clone());
        members.retain(|_, value| !value.is_null());
    }
    body
}
