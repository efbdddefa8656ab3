use toolwright::tool;

struct Shop;

#[tool]
impl Shop {
    async fn find(&self) {}
}

fn main() {
    let _ = (Shop.find(), std::sync::Arc::new(Shop).tools());
}
