use toolwright::{Context, ToolError, tool};

/// Find an order.
#[tool(verify = check)]
async fn find(id: u32) -> u32 {
    id
}

async fn check(_: &FindArgs, _: &String, _: &Context) -> Result<(), ToolError> {
    Ok(())
}

fn main() {
    let _ = (find, find_tool());
}
