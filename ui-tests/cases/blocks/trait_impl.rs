use toolwright::tool;

struct Shop;

trait Finder {
    async fn find(&self);
}

#[tool]
impl Finder for Shop {
    /// Find an order.
    #[tool]
    async fn find(&self) {}
}

fn main() {
    let _ = std::sync::Arc::new(Shop).find_tool();
}
