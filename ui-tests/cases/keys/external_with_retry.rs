use toolwright::tool;

/// Find an order.
#[tool(external, retry(max_attempts = 2))]
async fn find(id: u32) -> u32;

fn main() {
    let _ = find_tool();
}
