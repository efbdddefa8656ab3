use toolwright::tool;

/// Find an order.
#[tool]
async fn find<T: ToString>(_id: T) {}

fn main() {
    let _ = (find(1), find_tool());
}
