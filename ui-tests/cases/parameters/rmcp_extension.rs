use toolwright::tool;

// Stands in for rmcp's.
struct Extension<T>(T);

/// Find an order.
#[tool]
async fn find(Extension(id): Extension<u32>) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
