use toolwright::tool;

#[derive(serde::Serialize)]
struct Order;

/// Find an order.
#[tool]
fn find() -> Order {
    Order
}

fn main() {
    let _ = (find, find_tool());
}
