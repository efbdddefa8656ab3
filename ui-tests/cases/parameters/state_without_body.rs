use toolwright::tool;

/// Find an order.
#[tool(external)]
async fn find(id: u32, #[state] shop: &String) -> u32;

fn main() {
    let _ = find_tool();
}
