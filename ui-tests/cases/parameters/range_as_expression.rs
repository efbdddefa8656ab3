use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[arg(range(1..=50))] _limit: u32) {}

fn main() {
    let _ = (find, find_tool());
}
