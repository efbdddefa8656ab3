use toolwright::tool;

struct Query;

/// Find an order.
#[tool]
async fn find(_queries: &[Query]) {}

fn main() {
    let _ = (find, find_tool());
}
