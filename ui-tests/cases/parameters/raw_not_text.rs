use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[raw] id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
