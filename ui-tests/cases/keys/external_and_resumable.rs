use toolwright::tool;

/// Find an order.
#[tool(external, resumable)]
async fn find(id: u32) -> u32;

fn main() {
    let _ = find_tool();
}
