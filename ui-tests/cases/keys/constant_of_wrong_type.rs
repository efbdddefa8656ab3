use toolwright::tool;

const LIMIT: u64 = 5;

/// Find an order.
#[tool(timeout = LIMIT)]
async fn find() {}

fn main() {
    let _ = (find, find_tool());
}
