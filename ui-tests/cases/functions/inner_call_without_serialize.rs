use toolwright::{Context, tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
enum Reason {
    Lost,
}

/// Close an order.
#[tool]
async fn close(why: Reason) {
    let Reason::Lost = why;
}

/// Find an order.
#[tool(uses(close_tool()))]
async fn find(#[context] context: &Context) -> bool {
    context.call(CloseArgs { why: Reason::Lost }).await.is_ok()
}

fn main() {
    let _ = (find, find_tool());
}
