use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[arg(range(min = 1), default = 0)] _limit: u32) {}

fn main() {
    let _ = (find, find_tool());
}
