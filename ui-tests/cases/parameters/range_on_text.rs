use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[arg(range(max = 5))] _text: &str) {}

fn main() {
    let _ = (find, find_tool());
}
