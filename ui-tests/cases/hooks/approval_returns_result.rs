use toolwright::{Context, ToolError, tool};

/// Find an order.
#[tool(approval = ask)]
async fn find(id: u32) -> u32 {
    id
}

async fn ask(_: &FindArgs, _: &Context) -> Result<(), ToolError> {
    Ok(())
}

fn main() {
    let _ = (find, find_tool());
}
