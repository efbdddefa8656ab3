use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use serde_json::{Value, json};
use toolwright::agent::{Feed, Model, ModelError, Request};
use toolwright::testing::Reply;
use toolwright::wire::Turn;
use toolwright::{Call, Context, Dialect, Journal, Limits, Output, Run, RunBuilder, Runtime, ToolError, tool};

/// A model that gives prepared turns and keeps what it was asked. It fails when they run out.
#[derive(Default)]
pub struct Script {
    turns: Mutex<VecDeque<Turn>>,
    asked: Mutex<Vec<Vec<Value>>>,
}

impl Script {
    pub fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        Self { turns: Mutex::new(turns.into_iter().collect()), ..Self::default() }
    }

    pub fn asked(&self) -> Vec<Vec<Value>> {
        self.asked.lock().unwrap().clone()
    }

    /// The text of the last message of the last request.
    pub fn last_told(&self) -> String {
        self.asked().last().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
    }
}

impl Model for Script {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiChat
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        self.asked.lock().unwrap().push(request.messages.to_vec());
        self.turns.lock().unwrap().pop_front().ok_or_else(|| ModelError::new("the model is down"))
    }
}

pub fn says(text: &str) -> Turn {
    Turn::from_calls(Dialect::OpenAiChat, text, [])
}

/// A turn of calls, each a tool's name and the item it is for.
pub fn calls(calls: &[(&str, &str)]) -> Turn {
    let calls = calls.iter().map(|(name, item)| Call::new(*name, json!({"item": item}).to_string()));
    Turn::from_calls(Dialect::OpenAiChat, "", calls)
}

pub fn call(tool: &str, item: &str) -> Reply {
    Reply::call(tool, json!({"item": item}))
}

/// All events of a feed, as JSON.
pub async fn heard<O>(feed: Feed<O>) -> Vec<Value> {
    feed.map(|event| json!(event)).collect().await
}

/// This member of each event of a type.
pub fn of_type(events: &[Value], kind: &str, member: &str) -> Vec<Value> {
    events.iter().filter(|event| event["type"] == kind).map(|event| event[member].clone()).collect()
}

pub fn cut_off() -> Turn {
    let body = json!({"choices": [{"message": {"content": "Well"}, "finish_reason": "length"}]});
    Turn::read(Dialect::OpenAiChat, body.to_string().as_bytes(), &Limits::default()).unwrap()
}

/// The world that the tools act on.
#[derive(Clone, Default)]
pub struct Till {
    log: Arc<Mutex<Vec<String>>>,
    fault: Arc<Mutex<Option<ToolError>>>,
}

impl Till {
    pub fn ring(&self, what: &str, item: &str) -> Result<(), ToolError> {
        self.fault.lock().unwrap().take().map_or(Ok(()), Err)?;
        self.log.lock().unwrap().push(format!("{what} {item}"));
        Ok(())
    }

    pub fn fail_once(&self, error: ToolError) {
        *self.fault.lock().unwrap() = Some(error);
    }

    pub fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }
}

/// The price of an item, in cents.
#[tool(effects(read), verify = is_positive)]
pub async fn price(item: &str, #[state] till: &Till) -> Result<u32, ToolError> {
    till.ring("price", item).map(|()| if item == "air" { 0 } else { 250 })
}

async fn is_positive(_: &PriceArgs, cents: &u32, _: &Context) -> Result<(), ToolError> {
    if *cents > 0 { Ok(()) } else { Err(ToolError::permanent("nothing is free")) }
}

/// Order an item.
#[tool(compensate = cancel, validate = is_stocked, verify = is_logged)]
pub async fn order(item: &str, #[state] till: &Till) -> Result<Output, ToolError> {
    till.ring("order", item)?;
    Ok(Output::new().json(json!({"ordered": item})).with_details(json!({"receipt": 7})))
}

async fn is_stocked(arguments: &OrderArgs, _: &Context) -> Result<(), ToolError> {
    if arguments.item == "gold" { Err(ToolError::permanent("gold is not stocked")) } else { Ok(()) }
}

async fn is_logged(arguments: &OrderArgs, _: &Output, context: &Context) -> Result<(), ToolError> {
    let is_logged = context.state::<Till>()?.log().contains(&format!("order {}", arguments.item));
    if is_logged { Ok(()) } else { Err(ToolError::permanent("the order is missing")) }
}

async fn cancel(arguments: &OrderArgs, _: &Output, context: &Context) -> Result<(), ToolError> {
    context.state::<Till>()?.ring("cancel", &arguments.item)
}

/// Refund an item.
#[tool(irreversible, approval, verify = is_refunded)]
pub async fn refund(item: &str, #[state] till: &Till) -> Result<(), ToolError> {
    till.ring("refund", item)
}

async fn is_refunded(arguments: &RefundArgs, _: &(), context: &Context) -> Result<(), ToolError> {
    let is_logged = context.state::<Till>()?.log().contains(&format!("refund {}", arguments.item));
    if is_logged { Ok(()) } else { Err(ToolError::permanent("the refund is missing")) }
}

/// Hand over an item, which ends the visit.
#[tool(ends_run)]
pub async fn hand_over(item: &str, #[state] till: &Till) -> Result<(), ToolError> {
    till.ring("hand over", item)
}

pub struct Shop {
    pub runtime: Runtime,
    pub till: Till,
}

impl Shop {
    pub fn new() -> Self {
        let till = Till::default();
        let tools = [price_tool(), order_tool(), refund_tool(), hand_over_tool()];
        let runtime = Runtime::builder().tools(tools).state(till.clone()).journal(Journal::memory()).build().unwrap();
        Self { runtime, till }
    }

    /// A message of the conversation "chat".
    pub fn message(&self, id: &str) -> RunBuilder {
        self.runtime.run(id).conversation_id("chat")
    }

    pub async fn open(&self) -> Run {
        self.runtime.run("visit").open().await.unwrap()
    }

    /// The same run, with only the tools that have a `verify`.
    pub async fn open_verified(&self) -> Run {
        let tools = self.runtime.tools().filter(|tool| !tool.ends_run());
        self.runtime.run("visit").tools(tools).open().await.unwrap()
    }
}
