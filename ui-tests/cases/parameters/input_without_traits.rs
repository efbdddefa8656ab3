use toolwright::tool;

struct Query;

/// Find an order.
#[tool]
async fn find(#[args] _query: Query) {}

fn main() {
    let _ = (find, find_tool());
}
