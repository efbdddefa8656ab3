// Without `self` the macro cannot tell that it is inside an `impl` block, so rustc refuses the argument struct.

use toolwright::tool;

struct Shop;

impl Shop {
    /// Find an order.
    #[tool]
    async fn find() {}
}

fn main() {
    let _ = Shop::find();
}
