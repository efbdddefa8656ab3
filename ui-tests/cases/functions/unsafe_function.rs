use toolwright::tool;

/// Find an order.
#[tool]
async unsafe fn find() {}

fn main() {
    let _ = (find, find_tool());
}
