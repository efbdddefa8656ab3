use toolwright::tool;

/// Find an order.
#[tool]
async fn find(text: &str) -> Vec<&str> {
    text.lines().collect()
}

fn main() {
    let _ = (find, find_tool());
}
