use toolwright::tool;

/// Find an order.
#[tool]
async fn find(_text: impl AsRef<str>) {}

fn main() {
    let _ = (find("a"), find_tool());
}
