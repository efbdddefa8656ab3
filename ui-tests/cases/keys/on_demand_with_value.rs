use toolwright::tool;

/// Find an order.
#[tool(on_demand = "search")]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
