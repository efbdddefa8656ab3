use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[state] _store: &dyn Send) {}

fn main() {
    let _ = (find, find_tool());
}
