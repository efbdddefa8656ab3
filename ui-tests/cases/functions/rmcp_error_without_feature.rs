use toolwright::tool;

// Stands in for rmcp's.
type ErrorData = std::io::Error;

/// Find an order.
#[tool]
async fn find() -> Result<u32, ErrorData> {
    Ok(1)
}

fn main() {
    let _ = (find, find_tool());
}
