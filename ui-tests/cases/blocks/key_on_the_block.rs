use toolwright::tool;

struct Shop;

#[tool(effects(read))]
impl Shop {
    /// Find an order.
    #[tool]
    async fn find(&self) {}
}

fn main() {
    let _ = std::sync::Arc::new(Shop).find_tool();
}
