use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[arg(length(max = 5))] _limit: Option<u32>) {}

fn main() {
    let _ = (find, find_tool());
}
