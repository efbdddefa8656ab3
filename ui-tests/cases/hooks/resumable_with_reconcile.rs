use toolwright::{Context, Reconciled, tool};

async fn look(_: &FindArgs, _: &Context) -> Result<Reconciled<u32>, String> {
    Ok(Reconciled::Absent)
}

/// Find an order.
#[tool(resumable, reconcile = look)]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
