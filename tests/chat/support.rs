use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::http::{Request, Response, StatusCode, request::Parts};
use serde_json::{Value, json};
use toolwright::agent::Agent;
use toolwright::chat::{Chat, ChatBody, ChatService, Visitor};
use toolwright::journal::WaitQuery;
use toolwright::testing::{Reply, ScriptedModel};
use toolwright::{Audience, Context, Journal, Output, Runtime, ToolError, Wait, tool};
use tower_service::Service;

#[derive(Clone, Default)]
pub struct Paid(Arc<Mutex<Vec<u32>>>);

/// Refund.
#[tool(approval, effects(write))]
async fn refund(cents: u32, #[state] paid: &Paid) -> String {
    paid.0.lock().unwrap().push(cents);
    "paid".into()
}

/// Close the account. Only staff approve this.
#[tool(approval, effects(write))]
async fn close() {}

/// Ask for a number.
#[tool(external, effects(read))]
async fn pick() -> u32;

/// Take a minute.
#[tool(effects(write), timeout = "1h")]
async fn mail(#[context] context: &Context) -> Output {
    context.progress("sending");
    tokio::time::sleep(Duration::from_secs(60)).await;
    Output::new().text("sent").text("the customer is a nuisance").only_for(Audience::Model)
}

/// Refund, and wait for the parcel.
#[tool(uses(refund_tool()))]
async fn take_back(#[context] context: &Context) -> Result<u32, ToolError> {
    context.call(RefundArgs { cents: 7 }).await?;
    Ok(context.wait_for::<u32>("parcel").await?.arrival().await?)
}

pub struct Desk {
    pub chat: Chat,
    pub journal: Journal,
    pub model: ScriptedModel,
    paid: Paid,
}

pub struct Got {
    pub status: StatusCode,
    pub text: String,
}

impl Desk {
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let (paid, journal, model) = (Paid::default(), Journal::memory(), ScriptedModel::new(replies));
        let tools = [refund_tool(), close_tool(), pick_tool(), mail_tool(), take_back_tool()];
        let runtime = Runtime::builder().tools(tools).state_per_run::<Paid>().journal(journal.clone()).build().unwrap();
        let state = paid.clone();
        let authenticate = move |head: Parts| {
            let user = head.headers["user"].to_str().unwrap();
            let visitor = Visitor::new(user).scope("shop").state(state.clone());
            std::future::ready(match user {
                "nobody" => Err(StatusCode::UNAUTHORIZED),
                "guest" => Ok(visitor),
                _ => Ok(visitor.may_answer(|wait| wait.tool() != "close")),
            })
        };
        let chat = Chat::new(runtime, Agent::new(model.clone()), authenticate).unwrap().request_bytes(10_000);
        Self { chat, journal, model, paid }
    }

    pub fn paid(&self) -> Vec<u32> {
        self.paid.0.lock().unwrap().clone()
    }

    pub async fn waits(&self) -> Vec<Wait> {
        self.journal.waits(WaitQuery::new()).await.unwrap()
    }

    /// `line` is a method and a path.
    pub async fn ask(&self, user: &str, line: &str, body: Value) -> Got {
        got(request(self.chat.ai_sdk(), user, line, body).await).await
    }

    /// Posts one message of the AI SDK to the chat `c`.
    pub async fn post(&self, user: &str, message: Value) -> Got {
        self.ask(user, "POST /", json!({"id": "c", "messages": [message]})).await
    }

    /// The last message of the chat, as a page that reloads would get it.
    pub async fn last(&self, user: &str) -> Value {
        let history: Value = self.ask(user, "GET /c", Value::Null).await.text.parse().unwrap();
        history["messages"].as_array().unwrap().last().cloned().unwrap_or_default()
    }
}

pub async fn request(mut service: ChatService, user: &str, line: &str, body: Value) -> Response<ChatBody> {
    let (method, path) = line.split_once(' ').unwrap();
    let request = Request::builder().method(method).uri(path).header("user", user);
    service.call(request.header("content-type", "application/json").body(body.to_string()).unwrap()).await.unwrap()
}

pub async fn got(response: Response<ChatBody>) -> Got {
    let (head, body) = response.into_parts();
    let text = String::from_utf8(to_bytes(Body::new(body), usize::MAX).await.unwrap().into()).unwrap();
    Got { status: head.status, text }
}

impl Got {
    pub fn events(&self) -> Vec<Value> {
        assert_eq!(self.status, 200, "{}", self.text);
        self.text.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect()
    }

    pub fn all(&self, kind: &str) -> Vec<Value> {
        self.events().into_iter().filter(|event| event["type"] == kind).collect()
    }

    pub fn said(&self) -> String {
        let pieces = self.all("text-delta").into_iter().chain(self.all("TEXT_MESSAGE_CONTENT"));
        pieces.map(|piece| piece["delta"].as_str().unwrap().to_owned()).collect()
    }

    /// The types of the events, each run of equal ones once.
    pub fn outline(&self) -> String {
        let mut kinds: Vec<_> = self.events().iter().map(|event| event["type"].as_str().unwrap().to_owned()).collect();
        kinds.dedup();
        kinds.join(" ")
    }
}

pub fn says(id: &str, text: &str) -> Value {
    json!({"id": id, "role": "user", "parts": [{"type": "text", "text": text}]})
}

/// The reply with its last part changed.
pub fn with(mut reply: Value, change: Value) -> Value {
    let part = reply["parts"].as_array_mut().unwrap().last_mut().unwrap().as_object_mut().unwrap();
    part.extend(change.as_object().unwrap().clone());
    reply
}

pub fn approving(reply: Value, wait: &Wait) -> Value {
    with(reply, json!({"state": "approval-responded", "approval": {"id": wait.id(), "approved": true}}))
}

pub fn refunding() -> Reply {
    Reply::call("refund", json!({"cents": "80"}))
}
