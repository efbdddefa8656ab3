//! A server's tool list, read page by page and judged tool by tool.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams};
use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

use super::Endpoint;
use super::connect::too_large;
use super::endpoint::Draft;
use super::gaps::CurrentGaps;
use super::link::{Link, Peer};
use super::request::{RemoteTool, explain};
use crate::{Effect, Tool};

const MOST_PAGES: usize = 10_000;

/// Tools stay as JSON here, so that a malformed one does not spoil its page.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Vec<Value>,
    next_cursor: Option<String>,
}

pub(super) async fn read(peer: &Peer, endpoint: &Endpoint) -> Result<Vec<Value>, String> {
    if peer.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
        return Err("it offers no tools".to_owned());
    }
    let limit = endpoint.startup_timeout;
    let late = |_| Err(format!("it did not answer within {}", humantime::format_duration(limit)));
    let read = tokio::time::timeout(limit, read_pages(peer, endpoint.response_bytes)).await.unwrap_or_else(late);
    read.map_err(|reason| format!("its tools could not be listed: {reason}"))
}

async fn read_pages(peer: &Peer, byte_limit: usize) -> Result<Vec<Value>, String> {
    let (mut tools, mut cursors, mut cursor, mut bytes) = (Vec::new(), HashSet::new(), None, 0usize);
    for _ in 0..MOST_PAGES {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let answer =
            peer.send_request(ClientRequest::ListToolsRequest(request)).await.map_err(|error| explain(&error))?;
        let text = serde_json::to_string(&answer).map_err(|error| error.to_string())?;
        bytes = bytes.saturating_add(text.len());
        if bytes > byte_limit {
            return Err(too_large(byte_limit));
        }
        let page: Page = serde_json::from_str(&text).map_err(|_| "its answer is not a list of tools")?;
        tools.extend(page.tools);
        cursor = match page.next_cursor {
            None => return Ok(tools),
            Some(next) if next.is_empty() => return Ok(tools),
            Some(next) if cursors.insert(next.clone()) => Some(next),
            Some(_) => return Err("its pages go round in a circle".to_owned()),
        };
    }
    Err(format!("it has more than {MOST_PAGES} pages"))
}

/// The last list that could be read.
#[derive(Default)]
pub(super) struct Listing {
    entries: Option<Vec<Entry>>,
    failure: Option<String>,
    /// The guarded patterns that no list has had a tool for. A tool that went away since is no fault.
    never_fitted: Vec<WildMatch>,
}

struct Entry {
    definition: Value,
    name: String,
    tool: Result<Tool, String>,
}

impl Listing {
    /// Why there has never been a list.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref().filter(|_| self.entries.is_none())
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Result<Tool, String>)> {
        self.entries.iter().flatten().map(|entry| (entry.name.as_str(), &entry.tool))
    }

    /// Whether there is a list, and no name in it fits.
    pub fn lacks(&self, pattern: &WildMatch) -> bool {
        self.entries.as_ref().is_some_and(|entries| !entries.iter().any(|entry| pattern.matches(&entry.name)))
    }

    pub fn never_fitted(&self) -> impl Iterator<Item = &WildMatch> {
        self.never_fitted.iter()
    }

    /// Says whether the tools changed. A server that has gone down keeps its tools, whose calls fail.
    pub fn update(&mut self, link: &Arc<Link>, gaps: &Arc<CurrentGaps>, read: Result<Vec<Value>, String>) -> bool {
        let definitions = match read {
            Ok(definitions) => definitions,
            Err(reason) => {
                tracing::warn!(target: "toolwright", server = link.endpoint.name(), reason, "an MCP server failed");
                self.failure = Some(reason);
                return false;
            }
        };
        if self.entries.as_ref().is_some_and(|old| old.iter().map(|entry| &entry.definition).eq(&definitions)) {
            return false;
        }
        let unfitted = if self.entries.is_none() { &link.endpoint.guarded } else { &self.never_fitted }.clone();
        let old = self.entries.take().unwrap_or_default();
        let old: std::collections::HashMap<_, _> = old.iter().map(|entry| (entry.name.as_str(), entry)).collect();
        let entries = definitions.into_iter().enumerate().map(|(position, definition)| {
            let name = definition["name"].as_str().map_or_else(|| format!("#{position}"), str::to_owned);
            // A tool that has not changed is kept, and with it its count of running calls.
            let kept = old.get(name.as_str()).filter(|entry| entry.definition == definition);
            let tool = kept.map_or_else(|| define(link, gaps, &definition), |entry| entry.tool.clone());
            Entry { definition, name, tool }
        });
        self.entries = Some(entries.collect());
        self.never_fitted = unfitted.into_iter().filter(|pattern| self.lacks(pattern)).collect();
        true
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a tool's definition")]
struct Definition {
    name: String,
    title: Option<String>,
    description: Option<String>,
    input_schema: Value,
    output_schema: Option<Value>,
    #[serde(default)]
    annotations: Value,
}

fn define(link: &Arc<Link>, gaps: &Arc<CurrentGaps>, definition: &Value) -> Result<Tool, String> {
    let endpoint = &link.endpoint;
    let Definition { name, title, description, input_schema, output_schema, annotations } =
        serde_path_to_error::deserialize(definition).map_err(|error| error.to_string())?;
    if name.is_empty() {
        return Err("its name is empty".to_owned());
    }
    let description = [description, title].into_iter().flatten().find(|text| !text.trim().is_empty());
    let remote = Arc::new(RemoteTool { link: Arc::clone(link), name: name.clone() });
    let call = move |arguments, context| Arc::clone(&remote).call(arguments, context);
    let mut draft =
        Tool::builder(format!("{}{name}", endpoint.prefix), description.unwrap_or_else(|| name.clone()), call)
            .tags(["mcp".to_owned(), format!("mcp:{}", endpoint.name())])
            .build()
            .to_builder()
            .input_schema(input_schema);
    let settings = draft.settings_mut();
    settings.former_names.extend((!endpoint.prefix.is_empty()).then(|| name.clone()));
    settings.origin = Some(Arc::clone(gaps) as _);
    if let Some(schema) = output_schema {
        draft = draft.output_schema(schema);
    }
    if endpoint.trusts_hints {
        draft = follow_hints(draft, &annotations);
    }
    let tool = endpoint.adjustments.iter().fold(draft, |draft, adjust| adjust(&name, draft)).build();
    let faults: Vec<_> = tool.faults().collect();
    if faults.is_empty() { Ok(tool) } else { Err(faults.join("; ")) }
}

/// A hint that is missing has the protocol's default. With none at all, effects stay undeclared.
fn follow_hints(draft: Draft, annotations: &Value) -> Draft {
    let hints =
        ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"].map(|key| annotations[key].as_bool());
    let [read_only, _, idempotent, open_world] = hints;
    if hints.iter().all(Option::is_none) {
        return draft;
    }
    let access = if read_only == Some(true) { Effect::Read } else { Effect::Write };
    let draft = draft.effects([access].into_iter().chain((open_world != Some(false)).then_some(Effect::Network)));
    if idempotent == Some(true) { draft.idempotent() } else { draft }
}
