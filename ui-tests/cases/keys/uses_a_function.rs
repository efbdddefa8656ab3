use toolwright::tool;

/// Close an order.
#[tool]
async fn close() {}

/// Find an order.
#[tool(uses(close))]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
