use toolwright::tool;

struct Order;

/// Find an order.
#[tool]
async fn find() -> Result<Order, String> {
    Ok(Order)
}

fn main() {
    let _ = (find, find_tool());
}
