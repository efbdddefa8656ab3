use toolwright::tool;

struct Shop;

#[tool]
impl Shop {
    /// Find an order.
    #[tool]
    async fn find(&self) {}

    /// Find it again.
    #[tool(name = "find")]
    async fn search(&self) {}
}

fn main() {
    let _ = std::sync::Arc::new(Shop).find_tool();
}
