use toolwright::{Context, ToolError, tool};

/// Find an order.
#[tool(reconcile = look)]
async fn find(id: u32) -> u32 {
    id
}

async fn look(_: &FindArgs, _: &Context) -> Result<Option<u32>, ToolError> {
    Ok(None)
}

fn main() {
    let _ = (find, find_tool());
}
