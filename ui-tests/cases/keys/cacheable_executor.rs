use toolwright::tool;

/// Find an order.
#[tool(cacheable(ttl = "1m"), effects(read, execute))]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
