use toolwright::tool;

/// Find an order.
#[tool]
async fn find(id: u32) -> u32;

fn main() {
    let _ = find_tool();
}
