use toolwright::tool;

/// Find an order.
#[tool]
async fn find(_text: &mut String) {}

fn main() {
    let _ = (find, find_tool());
}
