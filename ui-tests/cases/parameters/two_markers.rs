use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[state] #[context] _count: &u32) {}

fn main() {
    let _ = (find, find_tool());
}
