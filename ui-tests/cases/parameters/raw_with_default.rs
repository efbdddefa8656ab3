use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[raw] #[arg(default)] text: String) -> String {
    text
}

fn main() {
    let _ = (find, find_tool());
}
