//! A list of any kind, read page by page.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::fault::{too_large, too_late};
use super::link::Link;
use super::listener::Audience;
use super::request;
use crate::mcp::protocol::take;
use crate::mcp::relay::Message;

const MOST_PAGES: usize = 10_000;

/// Items stay as JSON, so that a malformed one does not spoil its page.
#[derive(Default)]
pub(super) struct List {
    pub items: Vec<Value>,
    /// How long the server says that the list stays true.
    pub lasts: Option<Duration>,
}

/// `key` holds the items in each answer to `method`.
pub(super) async fn read(link: &Link, method: &str, key: &str) -> Result<List, String> {
    let limit = link.endpoint.startup_timeout;
    tokio::time::timeout(limit, read_pages(link, method, key)).await.unwrap_or_else(|_| Err(too_late(limit)))
}

async fn read_pages(link: &Link, method: &str, key: &str) -> Result<List, String> {
    let (mut list, mut cursors, mut params, mut bytes) = (List::default(), HashSet::new(), json!({}), 0usize);
    for _ in 0..MOST_PAGES {
        let may_be_done = params["cursor"] == "";
        let mut page = match request::send(link, Message::new(method, params), Audience::default()).await {
            Err(fault) if may_be_done && fault.answer().is_some() => return Ok(list),
            answer => answer.map_err(|fault| fault.explain())?,
        };
        bytes = bytes.saturating_add(page.to_string().len());
        if bytes > link.endpoint.response_bytes {
            return Err(too_large(link.endpoint.response_bytes));
        }
        let Some(Value::Array(items)) = take(&mut page, key) else { return Err(format!("its answer has no `{key}`")) };
        list.items.extend(items);
        list.lasts = list.lasts.into_iter().chain(page["ttlMs"].as_u64().map(Duration::from_millis)).min();
        params = match page["nextCursor"].as_str() {
            None => return Ok(list),
            Some(next) if cursors.insert(next.to_owned()) => json!({ "cursor": next }),
            // An empty cursor is a cursor, but some servers write one for none, and then start over or refuse it.
            Some(_) if cursors.contains("") => return Ok(without_repeats(list)),
            Some(_) => return Err("its pages go round in a circle".to_owned()),
        };
    }
    Err(format!("it has more than {MOST_PAGES} pages"))
}

fn without_repeats(mut list: List) -> List {
    let mut seen = HashSet::new();
    list.items.retain(|item| seen.insert(item.to_string()));
    list
}
