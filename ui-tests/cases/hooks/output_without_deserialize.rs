use toolwright::{Context, ToolError, tool};

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Order(u32);

/// Find an order.
#[tool(compensate = undo)]
async fn find(id: u32) -> Order {
    Order(id)
}

async fn undo(_: &FindArgs, _: &Order, _: &Context) -> Result<(), ToolError> {
    Ok(())
}

fn main() {
    let _ = (find, find_tool());
}
