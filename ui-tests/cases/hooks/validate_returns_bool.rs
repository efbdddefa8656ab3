use toolwright::{Context, tool};

/// Find an order.
#[tool(validate = check)]
async fn find(id: u32) -> u32 {
    id
}

async fn check(_: &FindArgs, _: &Context) -> bool {
    true
}

fn main() {
    let _ = (find, find_tool());
}
