//! The two tools that every contender wraps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct Workload {
    pub tool: &'static str,
    pub arguments: &'static str,
}

pub const ADD: Workload = Workload { tool: "add", arguments: r#"{"a":2,"b":3}"# };
pub const SEARCH: Workload = Workload {
    tool: "search",
    arguments: r#"{"query":"async rust","limit":5,"category":"books","filters":{"min_price":10.5,"in_stock":true}}"#,
};

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Books,
    Music,
    Games,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Filters {
    min_price: Option<f64>,
    in_stock: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    results: Vec<Hit>,
}

#[derive(Serialize, JsonSchema)]
struct Hit {
    id: u32,
    title: String,
    url: String,
    price: f64,
}

/// The arguments, for the contenders that want a struct.
#[derive(Deserialize, JsonSchema)]
pub struct AddArguments {
    pub a: i64,
    pub b: i64,
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchArguments {
    pub query: String,
    #[schemars(range(min = 1, max = 50))]
    pub limit: u32,
    pub category: Category,
    pub filters: Filters,
}

pub fn find(query: &str, limit: u32, category: Category, filters: &Filters) -> Found {
    let price = filters.min_price.unwrap_or(1.0) + f64::from(u8::from(filters.in_stock));
    let hit =
        |id| Hit { id, title: format!("{query} {id}"), url: format!("https://shop.example/{category:?}/{id}"), price };
    Found { results: (1..=limit).map(hit).collect() }
}
