use toolwright::tool;

/// Find an order.
#[tool]
async fn find(text: &str) -> usize {
    let _ = text.;
    0
}

fn main() {
    let _ = (find, find_tool());
}
