use toolwright::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {
    text: String,
}

/// Find an order.
#[tool]
async fn find(#[args] _query: Query, #[args] _other: Query) {}

fn main() {
    let _ = (find, find_tool());
}
