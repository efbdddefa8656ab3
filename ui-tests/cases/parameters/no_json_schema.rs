use toolwright::tool;

#[derive(serde::Deserialize)]
struct Query;

/// Find an order.
#[tool]
async fn find(_query: Query) {}

fn main() {
    let _ = (find, find_tool());
}
