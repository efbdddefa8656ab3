use toolwright::tool;

/// Find an order.
#[tool]
async fn find(#[raw] text: String, id: u32) -> String {
    format!("{text} {id}")
}

fn main() {
    let _ = (find, find_tool());
}
