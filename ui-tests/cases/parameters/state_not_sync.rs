use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[state] _count: &std::cell::Cell<u8>) {}

fn main() {
    let _ = (find, find_tool());
}
