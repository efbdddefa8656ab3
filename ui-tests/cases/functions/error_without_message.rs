use toolwright::tool;

struct Lost;

/// Find an order.
#[tool]
async fn find() -> Result<u32, Lost> {
    Err(Lost)
}

fn main() {
    let _ = (find, find_tool());
}
