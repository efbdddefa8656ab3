use toolwright::tool;

struct Shop<K>(K);

#[tool]
impl<K> Shop<K> {
    /// Find an order.
    #[tool]
    async fn find(&self, _key: K) {}
}

fn main() {
    let _ = std::sync::Arc::new(Shop(1)).find_tool();
}
