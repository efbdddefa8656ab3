// One block cannot see the other, so the message is from rustc. The remedy is `#[tool(list = other_name)]`.

use toolwright::tool;

struct Shop;

#[tool]
impl Shop {
    /// Count the orders.
    #[tool]
    async fn count(&self) {}
}

#[tool]
impl Shop {
    /// Find an order.
    #[tool]
    async fn find(&self) {}
}

fn main() {
    let _ = std::sync::Arc::new(Shop).find_tool();
}
