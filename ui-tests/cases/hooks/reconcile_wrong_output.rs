use toolwright::{Context, Reconciled, ToolError, tool};

/// Find an order.
#[tool(reconcile = look)]
async fn find(id: u32) -> u32 {
    id
}

async fn look(_: &FindArgs, _: &Context) -> Result<Reconciled<bool>, ToolError> {
    Ok(Reconciled::Absent)
}

fn main() {
    let _ = (find, find_tool());
}
