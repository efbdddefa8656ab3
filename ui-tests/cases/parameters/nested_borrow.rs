use toolwright::tool;

/// Find an order.
#[tool]
async fn find(_words: Vec<&str>) {}

fn main() {
    let _ = (find, find_tool());
}
