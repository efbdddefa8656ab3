use toolwright::tool;

// Stands in for rmcp's.
#[derive(serde::Serialize)]
struct CallToolResult;

/// Find an order.
#[tool]
async fn find() -> CallToolResult {
    CallToolResult
}

fn main() {
    let _ = (find, find_tool());
}
