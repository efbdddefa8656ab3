//! A SQL query. The model supplies a value, never SQL, and the tenant comes from the run.

use std::path::PathBuf;

use anyhow::ensure;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{Context, ToolError, tool};

use crate::support::agreed;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub order_id: String,
    pub payment_status: String,
    pub quantity: u32,
    pub unit_cents: u32,
    pub total_cents: u32,
}

/// Look up an order's payment status and total.
#[tool(effects(read), validate = asked_for, verify = adds_up)]
pub async fn order_lookup(
    /// The order's id.
    #[arg(rename = "orderId")]
    order_id: String,
    #[state] database: &Database,
    #[context] ctx: &Context,
) -> Result<Order, ToolError> {
    let sql = "SELECT id, payment_status, quantity, unit_cents, total_cents FROM orders WHERE tenant = ?1 AND id = ?2";
    let order = database.row(sql, [ctx.scope(), &order_id], |row| {
        let (order_id, payment_status, quantity, unit_cents, total_cents) = row.try_into()?;
        Ok(Order { order_id, payment_status, quantity, unit_cents, total_cents })
    });
    order.await?.ok_or_else(|| ToolError::permanent(format!("there is no order {order_id:?}")))
}

async fn asked_for(args: &OrderLookupArgs, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "orderId", &args.order_id)
}

async fn adds_up(args: &OrderLookupArgs, order: &Order, _: &Context) -> anyhow::Result<()> {
    ensure!(order.order_id == args.order_id, "the order is {:?}", order.order_id);
    let expected = order.quantity.checked_mul(order.unit_cents);
    ensure!(expected == Some(order.total_cents), "the total is not the quantity times the unit price");
    Ok(())
}

/// A SQLite file that tools can only read.
#[derive(Debug)]
pub struct Database(pub PathBuf);

impl Database {
    pub async fn row<T: Send + 'static>(
        &self,
        sql: &'static str,
        values: [&str; 2],
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, ToolError> {
        let (path, values) = (self.0.clone(), values.map(str::to_owned));
        let query = move || {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            connection.query_row(sql, values, read).optional()
        };
        let row = tokio::task::spawn_blocking(query).await?;
        row.map_err(|error| ToolError::transient("the database cannot be read").with_cause(error))
    }
}
