// The bound that a generic block needs is also checked at each use, so rustc reports the caller too.

use toolwright::tool;

struct Shop(std::cell::Cell<u8>);

#[tool]
impl Shop {
    /// Find an order.
    #[tool]
    async fn find(&self) {}
}

fn main() {
    let _ = std::sync::Arc::new(Shop(0.into())).find_tool();
}
