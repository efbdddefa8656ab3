use toolwright::{Context, ToolError, tool};

/// Find an order.
#[tool(compensate = undo)]
async fn find(id: u32) -> u32 {
    id
}

async fn undo(_: &FindArgs, _: &Context) -> Result<(), ToolError> {
    Ok(())
}

fn main() {
    let _ = (find, find_tool());
}
