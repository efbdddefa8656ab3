//! Finds the server for a request that is not about tools. Requests and results pass as they are,
//! but for the prefixes of prompts' names.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde_json::Value;

use super::link::Link;
use super::listener::Audience;
use super::{pages, request};
use crate::mcp::protocol::{Reply, leave_connection, to_json};
use crate::mcp::relay::{Caller, Message};
use crate::sync::lock;

/// How long a request to several servers waits for the slowest.
const PATIENCE: Duration = Duration::from_secs(10);

/// A kind of thing that servers list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    method: &'static str,
    /// Of the items in the result, and of what names an item.
    keys: (&'static str, &'static str),
    capability: &'static str,
}

const PROMPTS: Kind = Kind { method: "prompts/list", keys: ("prompts", "name"), capability: "prompts" };
const RESOURCES: Kind = Kind { method: "resources/list", keys: ("resources", "uri"), capability: "resources" };
const TEMPLATES: Kind =
    Kind { method: "resources/templates/list", keys: ("resourceTemplates", "uriTemplate"), capability: "resources" };

enum Route {
    /// To every server, and the lists are joined.
    List(Kind),
    /// To the server that has the prompt, or the resource, which this pointer names.
    Prompt(&'static str),
    Resource(&'static str),
    Every(&'static str),
    /// To one server after another, until one knows the method.
    Any,
    /// A server must not be reached by another spelling of `tools/call`, nor be given tasks.
    Nowhere,
}

fn route(Message { method, params }: &Message) -> Route {
    let list = [PROMPTS, RESOURCES, TEMPLATES].into_iter().find(|kind| kind.method == method);
    match method.as_str() {
        "prompts/get" => Route::Prompt("/name"),
        "resources/read" | "resources/subscribe" | "resources/unsubscribe" => Route::Resource("/uri"),
        "completion/complete" if params["ref"]["type"] == "ref/prompt" => Route::Prompt("/ref/name"),
        "completion/complete" => Route::Resource("/ref/uri"),
        "logging/setLevel" => Route::Every("logging"),
        "initialize" => Route::Nowhere,
        other if ["tools", "tasks"].iter().any(|family| other.to_lowercase().contains(family)) => Route::Nowhere,
        _ => list.map_or(Route::Any, Route::List),
    }
}

pub(super) struct Router {
    links: Vec<Arc<Link>>,
    /// What each server, by its position, named in its last list of a kind.
    names: Mutex<HashMap<(usize, Kind), Vec<String>>>,
}

impl Router {
    pub fn new(links: Vec<Arc<Link>>) -> Self {
        Self { links, names: Mutex::default() }
    }

    pub fn links(&self) -> &[Arc<Link>] {
        &self.links
    }

    pub async fn forward(&self, mut request: Message, caller: Option<Arc<Caller>>) -> Reply {
        let send = async |position: usize, request: Message| {
            let (link, audience) = (&self.links[position], Audience { caller: caller.clone(), attempt: None });
            let mut result =
                request::send(link, request, audience).await.map_err(|it| it.into_error(&link.endpoint))?;
            leave_connection(&mut result);
            Ok(result)
        };
        let named = |pointer| request.params.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let route = route(&request);
        let candidates = match route {
            Route::Nowhere => Vec::new(),
            Route::List(kind) if self.links.len() == 1 && self.links[0].info().is_some() => {
                let mut page: Value = send(0, request).await?;
                page.get_mut(kind.keys.0)
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .for_each(|items| self.prefix(0, kind, items));
                return Ok(page);
            }
            Route::List(kind) => return Ok(Value::from_iter([(kind.keys.0, self.list(kind).await)])),
            Route::Every(capability) if self.links.len() > 1 => {
                let sent = self.able(capability).into_iter().map(|position| send(position, request.clone()));
                let answers = tokio::time::timeout(PATIENCE, join_all(sent)).await.unwrap_or_default();
                return answers.into_iter().reduce(Result::or).unwrap_or_else(|| Ok(Value::Object(Default::default())));
            }
            Route::Prompt(pointer) => self.owners(&[PROMPTS], &named(pointer)).await,
            Route::Resource(pointer) => self.owners(&[RESOURCES, TEMPLATES], &named(pointer)).await,
            Route::Every(_) | Route::Any => self.able(""),
        };
        let mut refusal = None;
        let name = if let Route::Prompt(pointer) = route { Some((pointer, named(pointer))) } else { None };
        for position in candidates {
            if let Some((pointer, name)) = &name
                && let Some(place) = request.params.pointer_mut(pointer)
            {
                *place = name.strip_prefix(&self.links[position].endpoint.prefix).unwrap_or(name).into();
            }
            match send(position, request.clone()).await {
                Err(error) if !matches!(route, Route::Any) || error.code == ErrorCode::METHOD_NOT_FOUND => {
                    refusal.get_or_insert(error);
                }
                reply => return reply,
            }
        }
        Err(refusal.unwrap_or_else(|| match name {
            Some((_, name)) => ErrorData::invalid_params(format!("there is no prompt named {name:?}"), None),
            None if matches!(route, Route::Resource(_)) => {
                ErrorData::resource_not_found("no server has this resource", None)
            }
            None => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None),
        }))
    }

    /// The servers that have been reached and have a capability. An only server answers for itself.
    fn able(&self, capability: &str) -> Vec<usize> {
        let is_able = |link: &Link| {
            let has = |server: Arc<rmcp::model::ServerPeerInfo>| !to_json(&server.capabilities)[capability].is_null();
            link.info().is_some_and(|server| capability.is_empty() || self.links.len() == 1 || has(server))
        };
        (0..self.links.len()).filter(|position| is_able(&self.links[*position])).collect()
    }

    fn prefix(&self, position: usize, kind: Kind, items: &mut [Value]) {
        for item in items.iter_mut().filter(|_| kind == PROMPTS) {
            if let Some(Value::String(name)) = item.get_mut("name") {
                name.insert_str(0, &self.links[position].endpoint.prefix);
            }
        }
    }

    async fn list(&self, kind: Kind) -> Vec<Value> {
        let of_one = async |position: usize| {
            let link = &self.links[position];
            let read = tokio::time::timeout(PATIENCE, pages::read(link, kind.method, kind.keys.0)).await;
            let read = read.unwrap_or_else(|_| Err(super::fault::too_late(PATIENCE)));
            let unlisted = |reason: &String| link.tell(format_args!("is left out of `{}`: {reason}", kind.method));
            let mut items = read.inspect_err(unlisted).unwrap_or_default().items;
            self.prefix(position, kind, &mut items);
            let names = items.iter().filter_map(|item| Some(item[kind.keys.1].as_str()?.to_owned()));
            lock(&self.names).insert((position, kind), names.collect());
            items
        };
        join_all(self.able(kind.capability).into_iter().map(of_one)).await.concat()
    }

    /// The server that lists the name or else, since a list need not be complete, all that may have it.
    async fn owners(&self, kinds: &[Kind], name: &str) -> Vec<usize> {
        let mut candidates = self.able(kinds[0].capability);
        candidates.retain(|position| kinds != [PROMPTS] || name.starts_with(&self.links[*position].endpoint.prefix));
        if candidates.len() > 1 && self.claimant(kinds, name, &candidates).is_none() {
            join_all(kinds.iter().map(|kind| self.list(*kind))).await;
        }
        self.claimant(kinds, name, &candidates).map_or(candidates, |position| vec![position])
    }

    /// An exact name comes before a template, and a template with a longer fixed start before another.
    fn claimant(&self, kinds: &[Kind], name: &str, candidates: &[usize]) -> Option<usize> {
        let fit = |kind: Kind, listed: &str| match listed.split_once('{') {
            _ if listed == name => Some(usize::MAX),
            Some((start, _)) if kind == TEMPLATES && name.starts_with(start) => Some(start.len()),
            _ => None,
        };
        let names = lock(&self.names);
        let best = |position| {
            let lists = kinds.iter().filter_map(|kind| Some((*kind, names.get(&(position, *kind))?)));
            lists.flat_map(|(kind, names)| names.iter().filter_map(move |listed| fit(kind, listed))).max()
        };
        let claims = candidates.iter().rev().filter_map(|position| Some((best(*position)?, *position)));
        claims.max_by_key(|(fit, _)| *fit).map(|(_, position)| position)
    }
}
