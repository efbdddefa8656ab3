use toolwright::tool;

/// Find an order.
#[tool]
async fn find((_x, _y): (u8, u8)) {}

fn main() {
    let _ = (find, find_tool());
}
