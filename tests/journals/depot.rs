//! Tools that wait and tools to make sagas of, over a world that notes each effect.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolwright::{
    Call, Context, DispatchError, Dispatched, Journal, Run, Runtime, RuntimeBuilder, Tool, ToolBuilder, ToolError, tool,
};

#[derive(Clone, Default)]
pub struct Depot(Arc<Mutex<Books>>);

#[derive(Default)]
struct Books {
    effects: Vec<String>,
    keys: Vec<String>,
    callback: Option<String>,
    is_down: bool,
}

impl Depot {
    pub fn note(&self, effect: impl Into<String>) {
        self.0.lock().unwrap().effects.push(effect.into());
    }

    pub fn effects(&self) -> Vec<String> {
        self.0.lock().unwrap().effects.clone()
    }

    /// The idempotency key of each attempt to book.
    pub fn keys(&self) -> Vec<String> {
        self.0.lock().unwrap().keys.clone()
    }

    pub fn callback(&self) -> String {
        self.0.lock().unwrap().callback.clone().unwrap()
    }

    /// While it is, booking `fragile` fails without effect.
    pub fn set_down(&self, is_down: bool) {
        self.0.lock().unwrap().is_down = is_down;
    }

    pub fn runtime(&self, journal: Journal, tools: impl IntoIterator<Item = Tool>) -> RuntimeBuilder {
        Runtime::builder().tools(tools).state(self.clone()).journal(journal)
    }
}

/// Book something.
#[tool(compensate = cancel, retry = false)]
pub async fn book(
    item: &str,
    callback: Option<String>,
    #[state] depot: &Depot,
    #[context] context: &Context,
) -> Result<String, ToolError> {
    depot.0.lock().unwrap().keys.push(context.idempotency_key().into());
    if item == "fragile" && depot.0.lock().unwrap().is_down {
        return Err(ToolError::transient("the depot is down"));
    }
    if item == "slow" {
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    depot.note(format!("book {item}"));
    let mut books = depot.0.lock().unwrap();
    books.callback = callback.or(books.callback.take());
    if item == "lost" { Err(ToolError::unknown("the reply was lost")) } else { Ok(item.into()) }
}

async fn cancel(_: &BookArgs, item: &str, context: &Context) -> Result<(), ToolError> {
    context.state::<Depot>()?.note(format!("cancel {item}"));
    Ok(())
}

pub fn item(item: &str) -> BookArgs {
    BookArgs { item: item.into(), callback: None }
}

/// Refund.
#[tool(approval, compensate = reclaim, validate = is_even)]
pub async fn refund(
    #[arg(range(max = 10_000))] cents: u32,
    #[arg(secret, pattern = "^[0-9]+$")] card: Option<String>,
    #[state] depot: &Depot,
) -> u32 {
    depot.note(format!("refund {cents}{}", card.map(|card| format!(" to {card}")).unwrap_or_default()));
    cents
}

async fn is_even(arguments: &RefundArgs, _: &Context) -> Result<(), ToolError> {
    if arguments.cents.is_multiple_of(2) { Ok(()) } else { Err(ToolError::permanent("odd cents")) }
}

async fn reclaim(arguments: &RefundArgs, _: &u32, context: &Context) -> Result<(), ToolError> {
    context.state::<Depot>()?.note(format!("reclaim {}", arguments.cents));
    Ok(())
}

#[derive(Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Window {
    pub day: String,
    pub from: u8,
}

/// Let the customer pick a window.
#[tool(external(expires = "1d"), effects(read), verify = is_daytime)]
pub async fn pick(options: Vec<String>) -> Window;

async fn is_daytime(_: &PickArgs, window: &Window, _: &Context) -> Result<(), ToolError> {
    if window.from >= 8 { Ok(()) } else { Err(ToolError::permanent("too early")) }
}

/// Have the warehouse ship.
#[tool(external, compensate = recall)]
pub async fn ship() -> u32;

async fn recall(_: &ShipArgs, parcel: &u32, context: &Context) -> Result<(), ToolError> {
    context.state::<Depot>()?.note(format!("recall {parcel}"));
    Ok(())
}

pub type Saga = ToolBuilder<Map<String, Value>, Value>;

/// The tool `saga`, which may use all of these.
pub fn saga<F>(body: impl Fn(Context) -> F + Send + Sync + 'static) -> Saga
where
    F: Future<Output = Result<Value, ToolError>> + Send + 'static,
{
    Tool::builder("saga", "", move |_, context| body(context)).uses([
        book_tool(),
        refund_tool(),
        pick_tool(),
        ship_tool(),
    ])
}

/// One opening of the run by a new process, which dispatches these calls or, with none, resumes.
pub async fn visit(runtime: RuntimeBuilder, calls: &[Call]) -> Result<Dispatched, DispatchError> {
    let run = crate::shop::open(runtime).await;
    let dispatched = if calls.is_empty() { run.resume().await } else { run.dispatch(calls).await };
    run.close().await.ok();
    dispatched
}

pub fn call(tool: &str, arguments: Value) -> Call {
    Call::new(tool, arguments.to_string())
}

pub fn start() -> [Call; 1] {
    [call("saga", json!({}))]
}

/// Each record as its slot, tool and status.
pub fn lines(run: &Run) -> Vec<String> {
    run.records().iter().map(|record| format!("{} {} {}", record.slot(), record.name(), record.status())).collect()
}
