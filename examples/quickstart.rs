//! A model's turn from request to rollback, with no key and no network.

use std::sync::Mutex;

use serde_json::json;
use toolwright::{Context, Dialect, Runtime, ToolError, tool};

struct Stock(Mutex<u32>);

/// Hold stock for an order.
#[tool(compensate = release)]
async fn reserve(
    /// The article number.
    sku: &str,
    /// How many to hold.
    #[arg(range(min = 1, max = 50), default = 1)]
    quantity: u32,
    #[state] stock: &Stock,
) -> Result<String, ToolError> {
    let mut left = stock.0.lock().unwrap();
    *left = left.checked_sub(quantity).ok_or_else(|| ToolError::permanent("not enough in stock"))?;
    println!("  reserve: holding {quantity}, {left} left");
    Ok(format!("held {quantity} of {sku}"))
}

async fn release(args: &ReserveArgs, _held: &str, context: &Context) -> Result<(), ToolError> {
    let mut left = context.state::<Stock>()?.0.lock().unwrap();
    *left += args.quantity;
    println!("  release: putting {} back, {left} left", args.quantity);
    Ok(())
}

/// Quote the price of shipping, in cents.
#[tool(effects(read, network), timeout = "5s", retry(base_delay = "200ms"))]
async fn quote_shipping(country: &str, #[context] context: &Context) -> Result<u32, ToolError> {
    if context.attempt() == 1 {
        println!("  quote_shipping: the carrier is busy");
        return Err(ToolError::transient("the carrier is busy"));
    }
    println!("  quote_shipping: attempt {} gets through", context.attempt());
    Ok(if country == "NO" { 890 } else { 1490 })
}

/// What OpenAI's Chat Completions API would send back.
fn model_response() -> String {
    let call = |id, name, arguments| json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } });
    let calls = [
        call("call_1", "reserve", r#"{"sku":"A-17","quantity":"3"}"#),
        call("call_2", "reserve", r#"{"quantity":500,"colour":"red"}"#),
        call("call_3", "quote_shipping", r#"{"country":"NO"}"#),
    ];
    let message = json!({ "role": "assistant", "content": null, "tool_calls": calls });
    json!({ "choices": [{ "index": 0, "message": message, "finish_reason": "tool_calls" }] }).to_string()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tools = [reserve_tool(), quote_shipping_tool()];
    let runtime = Runtime::builder().tools(tools).state(Stock(Mutex::new(10))).build()?;
    let run = runtime.run("order-1042").open().await?;

    println!("1. The request offers these tools, with schemas derived from their types:");
    for tool in run.export(Dialect::OpenAiChat)?.tools().as_array().into_iter().flatten() {
        println!("  {}", tool["function"]);
    }

    println!("\n2. The model answers with three calls:");
    let turn = runtime.read(Dialect::OpenAiChat, model_response().as_bytes())?;
    for call in turn.calls() {
        println!("  {} {}", call.name(), call.arguments());
    }

    println!("\n3. The runtime checks them, and runs those that are valid:");
    let records = run.dispatch(turn.calls()).await?.into_records()?;

    println!("\n4. Each call has a record:");
    for record in &records {
        let (attempts, repairs) = (record.attempts(), record.repairs().len());
        println!("  {}: {} (attempts: {attempts}, repairs: {repairs})", record.name(), record.status());
        record.text().lines().for_each(|line| println!("    {line}"));
    }

    println!("\n5. These messages go into the next request, after the model's own:");
    for message in turn.results(&records) {
        println!("  {message}");
    }

    println!("\n6. The order is abandoned, so the run is rolled back:");
    let rollback = run.rollback().await?;
    println!("  {rollback}");
    Ok(())
}
