//! What the desk can do.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{Tool, ToolError, tool};

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Order {
    number: u32,
    item: &'static str,
    cents: u32,
}

/// The one who is signed in. No argument names a customer, so the model cannot act for another.
#[derive(Clone, Copy)]
pub struct Customer {
    pub name: &'static str,
    orders: &'static [Order],
}

const CUSTOMERS: [Customer; 2] = [
    Customer {
        name: "ann",
        orders: &[
            Order { number: 1041, item: "Teapot", cents: 3200 },
            Order { number: 1042, item: "Kettle", cents: 8000 },
        ],
    },
    Customer { name: "bob", orders: &[Order { number: 2077, item: "Lamp", cents: 4550 }] },
];

impl Customer {
    pub fn named(name: &str) -> Option<Self> {
        CUSTOMERS.into_iter().find(|customer| customer.name == name)
    }
}

/// A stand-in for a payment provider: a file with a line for each payout.
pub struct Bank(pub PathBuf);

impl Bank {
    fn paid_for(&self, order: u32) -> std::io::Result<u32> {
        let payouts = match fs::read_to_string(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
            payouts => payouts?,
        };
        Ok(payouts.lines().filter_map(|line| line.strip_prefix(&format!("{order} "))?.parse::<u32>().ok()).sum())
    }
}

pub fn all() -> [Tool; 3] {
    [list_orders_tool(), ask_customer_tool(), refund_tool()]
}

/// List the customer's orders.
#[tool(effects(read))]
async fn list_orders(#[state] customer: &Customer) -> Vec<Order> {
    customer.orders.to_vec()
}

/// Let the customer choose one of some options.
#[tool(external(expires = "1d"), effects(read))]
async fn ask_customer(question: String, #[arg(length(min = 1, max = 8))] options: Vec<String>) -> String;

/// Pay back some or all of an order's price.
#[tool(approval, irreversible, max_concurrency = 1)]
fn refund(
    order: u32,
    #[arg(range(min = 1))] cents: u32,
    #[state] customer: &Customer,
    #[state] bank: &Bank,
) -> Result<String, ToolError> {
    let found = customer.orders.iter().find(|it| it.number == order);
    let price = found.ok_or_else(|| ToolError::permanent("the customer has no such order"))?.cents;
    let left = price.saturating_sub(bank.paid_for(order)?);
    if cents > left {
        return Err(ToolError::permanent(format!("only {} of this order is left to refund", dollars(left))));
    }
    let mut payouts = File::options().create(true).append(true).open(&bank.0)?;
    payouts.write_all(format!("{order} {cents}\n").as_bytes())?;
    payouts.sync_all()?;
    Ok(format!("{} is on its way back", dollars(cents)))
}

fn dollars(cents: u32) -> String {
    format!("${}.{:02}", cents / 100, cents % 100)
}
