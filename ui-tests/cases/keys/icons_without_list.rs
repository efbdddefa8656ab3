use toolwright::tool;

/// Find an order.
#[tool(icons = vec!["https://example.com/a.png"])]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
