use toolwright::tool;

/// Find an order.
#[tool(name = "crm find")]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
