use toolwright::tool;

/// Find an order.
#[tool(retry(base_delay = "5s", max_delay = "1s"))]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
