//! Tool selection: the model is offered two working tools and must pick the one that fits the task.

use anyhow::ensure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{Context, Tool, ToolError, tool};

use super::database::{Database, order_lookup_tool};
use crate::support::agreed;

pub fn tools() -> Vec<Tool> {
    vec![inventory_lookup_tool(), order_lookup_tool()]
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stock {
    pub sku: String,
    pub available: u32,
}

/// Count how many units of a product are in the warehouse.
#[tool(effects(read), validate = asked_for, verify = is_that_product)]
pub async fn inventory_lookup(
    /// The product's article number.
    sku: String,
    #[state] database: &Database,
    #[context] ctx: &Context,
) -> Result<Stock, ToolError> {
    let sql = "SELECT sku, available FROM inventory WHERE tenant = ?1 AND sku = ?2";
    let stock = database.row(sql, [ctx.scope(), &sku], |row| Ok(Stock { sku: row.get(0)?, available: row.get(1)? }));
    stock.await?.ok_or_else(|| ToolError::permanent(format!("there is no product {sku:?}")))
}

/// A task about an order has no `sku`, so this also refuses the wrong choice of tool.
async fn asked_for(args: &InventoryLookupArgs, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "sku", &args.sku)
}

async fn is_that_product(args: &InventoryLookupArgs, stock: &Stock, _: &Context) -> anyhow::Result<()> {
    ensure!(stock.sku == args.sku, "the stock is that of {:?}", stock.sku);
    Ok(())
}
