use toolwright::tool;

#[derive(schemars::JsonSchema)]
struct Query;

/// Find an order.
#[tool]
async fn find(_query: Query) {}

fn main() {
    let _ = (find, find_tool());
}
