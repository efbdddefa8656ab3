use toolwright::tool;

struct Shop;

#[tool(timeout = "soon")]
impl Shop {
    /// Find an order.
    #[tool]
    async fn find(&self) {}

    /// Close an order.
    #[tool]
    async fn close(&self) {}
}

fn main() {
    let _ = std::sync::Arc::new(Shop).tools();
}
