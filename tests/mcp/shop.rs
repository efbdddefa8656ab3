//! The tools that these tests serve.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;
use toolwright::{Context, Output, Record, Resource, Runtime, RuntimeBuilder, ToolError, tool};

#[derive(Serialize, JsonSchema)]
pub struct Stock {
    sku: String,
    count: u32,
}

/// Count an article.
#[tool(effects(read), max_output = 200)]
async fn stock(sku: String, #[arg(default = 1)] boxes: u8) -> Stock {
    Stock { sku, count: u32::from(boxes) * 12 }
}

/// Show an article.
#[tool(effects(read))]
async fn photo() -> Output {
    let output = Output::new().text("A lamp.").image("image/png", [1, 2, 3]);
    output.resource(Resource::new("shop://lamp")).with_details(json!({ "cost": "for the host only" }))
}

/// Pay money back.
#[tool(irreversible, approval)]
async fn refund(order: &str, #[arg(secret)] pin: Option<String>, #[state] refunds: &AtomicU32) -> String {
    refunds.fetch_add(1, Ordering::SeqCst);
    format!("refunded {order}{}", if pin.is_some() { " by card" } else { "" })
}

/// Count everything, which never ends.
#[tool(effects(write), timeout = false)]
async fn stocktake(#[context] context: &Context) -> Result<String, ToolError> {
    context.progress("started");
    std::future::pending().await
}

/// Tidy up.
#[tool]
async fn tidy(#[context] context: &Context) -> String {
    for update in [json!({ "progress": 2, "total": 9, "message": "shelves" }), json!(1), json!("floor"), json!(9)] {
        context.progress(update);
    }
    "tidy".to_owned()
}

/// Panic.
#[tool]
async fn trip() -> String {
    panic!("/srv/private")
}

pub struct Shop {
    refunds: Arc<AtomicU32>,
    records: mpsc::UnboundedReceiver<Record>,
}

impl Shop {
    pub fn open() -> (RuntimeBuilder, Self) {
        let (refunds, (sink, records)) = (Arc::new(AtomicU32::new(0)), mpsc::unbounded_channel());
        let builder = Runtime::builder()
            .tools([stock_tool(), photo_tool(), refund_tool(), stocktake_tool(), tidy_tool(), trip_tool()])
            .state(Arc::clone(&refunds))
            .sink(move |record: &Record| drop(sink.send(record.clone())));
        (builder, Self { refunds, records })
    }

    pub fn runtime() -> (Runtime, Self) {
        let (builder, shop) = Self::open();
        (builder.build().unwrap(), shop)
    }

    pub fn refunds(&self) -> u32 {
        self.refunds.load(Ordering::SeqCst)
    }

    pub async fn next_record(&mut self) -> Record {
        self.records.recv().await.unwrap()
    }

    pub fn recorded(&mut self) -> Option<Record> {
        self.records.try_recv().ok()
    }
}
