use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[state] #[arg(default)] _count: &u32) {}

fn main() {
    let _ = (find, find_tool());
}
