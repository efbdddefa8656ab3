use toolwright::tool;

// Stands in for rmcp's.
struct Parameters<T>(T);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {
    id: u32,
}

/// Find an order.
#[tool]
async fn find(Parameters(query): Parameters<Query>) -> u32 {
    query.id
}

fn main() {
    let _ = (find, find_tool());
}
