use toolwright::{ToolError, tool};

/// Find an order.
#[tool(validate = check)]
async fn find(id: u32) -> u32 {
    id
}

async fn check(_: &FindArgs) -> Result<(), ToolError> {
    Ok(())
}

fn main() {
    let _ = (find, find_tool());
}
