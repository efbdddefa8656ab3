use toolwright::tool;

/// Find an order.
#[tool(grammar(lark = "start: \"a\"", regex = "a"))]
async fn find(#[raw] text: String) -> String {
    text
}

fn main() {
    let _ = (find, find_tool());
}
