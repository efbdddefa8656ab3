use toolwright::tool;

// Stands in for rmcp's.
struct CancellationToken;

/// Find an order.
#[tool]
async fn find(id: u32, _token: CancellationToken) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
