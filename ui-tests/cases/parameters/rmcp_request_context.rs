use toolwright::tool;

// Stands in for rmcp's.
struct RequestContext<T>(T);

/// Find an order.
#[tool]
async fn find(id: u32, _context: RequestContext<()>) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
