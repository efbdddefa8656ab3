use toolwright::{Context, ToolError, tool};

/// Find an order.
#[tool(validate = check)]
async fn find(id: u32) -> u32 {
    id
}

async fn check(_: &FindArgs, _: &Context) -> Result<(), ToolError> {
    let _held = std::rc::Rc::new(1);
    tokio::task::yield_now().await;
    Ok(())
}

fn main() {
    let _ = (find, find_tool());
}
