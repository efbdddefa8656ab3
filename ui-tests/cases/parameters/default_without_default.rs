use toolwright::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {
    text: String,
}

/// Find an order.
#[tool]
async fn find(#[arg(default)] _query: Query) {}

fn main() {
    let _ = (find, find_tool());
}
