use toolwright::{Context, tool};

/// Find an order.
#[tool]
async fn find(_context: &Context) {}

fn main() {
    let _ = (find, find_tool());
}
