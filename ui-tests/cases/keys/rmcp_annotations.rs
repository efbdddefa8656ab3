use toolwright::tool;

/// Find an order.
#[tool(annotations(read_only_hint = true))]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
