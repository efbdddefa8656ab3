use toolwright::{Context, ToolError, tool};

/// Find an order.
#[tool(compensate = undo, irreversible)]
async fn find() {}

async fn undo(_: &FindArgs, _: &(), _: &Context) -> Result<(), ToolError> {
    Ok(())
}

fn main() {
    let _ = (find, find_tool());
}
