//! Gives a program the whole command line, over its own tools and state.
//!
//! ```sh
//! cargo build --features toolwright-examples/cli --example command_line
//! alias shop=target/debug/examples/command_line
//!
//! shop list
//! shop schema --dialect anthropic --strict
//! shop call price '{"sku": "kettle"}'
//!
//! export TOOLWRIGHT_JOURNAL=shop.db
//! shop call order '{"sku": "kettle", "quantity": 12}' --run order-1   # waits for approval
//! shop runs approve order-1
//! shop runs resume order-1
//! shop runs rollback order-1
//! shop runs show order-1 --html > timeline.html
//! ```

use std::collections::HashMap;
use std::process::ExitCode;

use toolwright::{Context, Runtime, ToolError, tool};

/// Prices in cents, by article.
struct Catalogue(HashMap<&'static str, u32>);

impl Catalogue {
    fn price(&self, sku: &str) -> Result<u32, ToolError> {
        self.0.get(sku).copied().ok_or_else(|| ToolError::permanent(format!("there is no article {sku:?}")))
    }
}

/// Look up an article's price in cents.
#[tool(effects(read))]
async fn price(sku: &str, #[state] catalogue: &Catalogue) -> Result<u32, ToolError> {
    catalogue.price(sku)
}

/// Order an article from the supplier.
#[tool(approval = is_large, compensate = cancel)]
async fn order(
    sku: &str,
    #[arg(range(min = 1, max = 50), default = 1)] quantity: u32,
    #[state] catalogue: &Catalogue,
) -> Result<String, ToolError> {
    Ok(format!("{quantity} × {sku} for {} cents", catalogue.price(sku)? * quantity))
}

async fn is_large(args: &OrderArgs, _: &Context) -> bool {
    args.quantity > 10
}

async fn cancel(_: &OrderArgs, confirmation: &str, _: &Context) -> Result<(), ToolError> {
    // Standard output belongs to the command's data, or to the MCP client.
    eprintln!("cancelled {confirmation}");
    Ok(())
}

#[tokio::main]
async fn main() -> ExitCode {
    let catalogue = Catalogue(HashMap::from([("kettle", 3499), ("teapot", 2150)]));
    toolwright::cli::run(Runtime::builder().tools([price_tool(), order_tool()]).state(catalogue)).await
}
