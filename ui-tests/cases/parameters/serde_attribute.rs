use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[serde(default)] _limit: u32) {}

fn main() {
    let _ = (find, find_tool());
}
