//! The address and the body of a request, and what is changed in it when the server refuses.

use std::mem;

use serde_json::{Map, Value, json};
use url::Url;

use crate::agent::Request;
use crate::provider::endpoint::{Base, Endpoint, Outgoing, Question, ToolChoice};

/// What the client asks for unbidden, and does without where a server or a model refuses it.
const DISPENSABLE: [&str; 3] = ["tool_choice", "parallel_tool_calls", "stream_options"];

/// Words of a refusal that may be about a picture or a document.
const ABOUT_ATTACHMENTS: [&str; 7] = ["image", "pdf", "document", "'file'", "\"file\"", "file_data", "content[].type"];

/// The settings that shape every request.
#[derive(Clone)]
pub(super) struct Template {
    pub api: &'static dyn Endpoint,
    pub model: String,
    pub stream: bool,
    pub window: Option<u32>,
    pub parameters: Map<String, Value>,
}

impl Template {
    /// The address to post to, if `base` is an HTTP URL.
    pub fn address(&self, base: &str) -> Option<Url> {
        let mut url = Url::parse(&self.api.base_url(base)).ok()?;
        let path: Vec<_> = url.path_segments()?.filter(|segment| !segment.is_empty()).collect();
        let route = self.api.route(Base { host: url.host_str()?, path: &path }, &self.model, self.stream);
        url.path_segments_mut().ok()?.pop_if_empty().extend(route.path);
        if let Some((name, value)) = route.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        matches!(url.scheme(), "http" | "https").then_some(url)
    }

    /// The user's `parameters` have the last word, and a null one removes its member.
    pub fn fill(&self, request: &Request<'_>) -> Outgoing<'_> {
        let Request { system, messages, mut tools, choice, .. } = *request;
        let steering = match choice {
            ToolChoice::Auto => request.wants_one_call.then(|| self.api.one_call()),
            choice => self.api.choice(choice),
        };
        // An API that cannot be told is shown only what it may call.
        match choice {
            ToolChoice::None if steering.is_none() => tools = &[],
            ToolChoice::Tool(name) if steering.is_none() => {
                let chosen = tools.iter().find(|tool| tool["function"]["name"] == **name);
                tools = chosen.map_or(tools, std::slice::from_ref);
            }
            _ => {}
        }
        let tools = (!tools.is_empty()).then_some(tools);
        // A stream's options are refused where a parameter has turned the stream off.
        let stream = self.parameters.get("stream").map_or(self.stream, |stream| stream == true);
        let mut body = self.api.body(&Question { model: &self.model, stream, system, messages, tools });
        if let Value::Object(members) = &mut body {
            if let Some(Value::Object(steering)) = steering.filter(|_| tools.is_some()) {
                members.extend(steering);
            }
            members.extend(self.parameters.clone());
            if let Some((tokens, (object, member))) = self.window.zip(self.api.window_member()) {
                let mut options = members.get(object).and_then(Value::as_object).cloned().unwrap_or_default();
                options.insert(member.to_owned(), tokens.into());
                members.insert(object.to_owned(), options.into());
            }
            members.retain(|_, value| !value.is_null());
        }
        Outgoing { body, headers: Vec::new(), parameters: &self.parameters }
    }

    /// Changes a request that was refused as bad, and says what was changed. A stored run would otherwise send
    /// the same again for good. Each change takes something away, so there is an end to them.
    pub fn amend(&self, outgoing: &mut Outgoing<'_>, words: &str, is_too_large: bool) -> Option<&'static str> {
        let words = words.to_ascii_lowercase();
        if self.api.amend(outgoing, &words) {
            return Some("a setting of the provider's");
        }
        let body = outgoing.body.as_object_mut()?;
        let is_named = |key: &str| words.contains(key) || words.contains(&key.replace('_', " "));
        let mut named = DISPENSABLE.into_iter().filter(|key| is_named(key) && !self.parameters.contains_key(*key));
        if let Some(key) = named.find(|key| body.shift_remove(*key).is_some()) {
            return Some(key);
        }
        let mut attachments = Vec::new();
        if is_too_large || ABOUT_ATTACHMENTS.iter().any(|word| words.contains(word)) {
            let mut follows_result = false;
            for message in body.get_mut(self.api.messages_member())?.as_array_mut()? {
                let is_result = mem::replace(&mut follows_result, message["role"] == "tool");
                self.find_attachments(message, is_result, &mut attachments);
            }
        }
        let older_half = attachments.len().div_ceil(2);
        for (block, kind) in attachments.into_iter().take(older_half) {
            *block = json!({"type": kind, "text": "[an attachment is left out, as the provider refused the request with it]"});
        }
        (older_half > 0).then_some("attachments")
    }

    /// Finds those that tools returned. To go on without one that the user sent would answer another question.
    fn find_attachments<'v>(
        &self,
        block: &'v mut Value,
        is_result: bool,
        found: &mut Vec<(&'v mut Value, &'static str)>,
    ) {
        if let Some(kind) = self.api.text_in_place_of(block) {
            found.extend(is_result.then_some((block, kind)));
        } else if let Value::Object(members) = block {
            let is_result = is_result || members.contains_key("tool_use_id") || members.contains_key("call_id");
            let lists = members.iter_mut().filter(|(key, _)| matches!(key.as_str(), "content" | "output"));
            for inner in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
                self.find_attachments(inner, is_result, found);
            }
        }
    }
}
