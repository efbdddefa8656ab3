use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[context] _context: &str) {}

fn main() {
    let _ = (find, find_tool());
}
