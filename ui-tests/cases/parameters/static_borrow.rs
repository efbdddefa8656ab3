use toolwright::tool;

/// Find an order.
#[tool]
async fn find(_text: &'static str) {}

fn main() {
    let _ = (find, find_tool());
}
