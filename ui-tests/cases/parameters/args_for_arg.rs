use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[args(default = 1)] _limit: u32) {}

fn main() {
    let _ = (find, find_tool());
}
