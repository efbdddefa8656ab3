use toolwright::{Context, tool};

async fn undo(_: &FindArgs, _: &u32, _: &Context) -> Result<(), String> {
    Ok(())
}

/// Find an order.
#[tool(resumable, compensate = undo)]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
