use toolwright::tool;

fn seconds(_: &FindArgs) -> u64 {
    5
}

/// Find an order.
#[tool(timeout_for = seconds)]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
