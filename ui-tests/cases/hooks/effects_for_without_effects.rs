use toolwright::{Effect, tool};

fn effects(_: &FindArgs) -> Vec<Effect> {
    Vec::new()
}

/// Find an order.
#[tool(effects_for = effects)]
async fn find(id: u32) -> u32 {
    id
}

fn main() {
    let _ = (find, find_tool());
}
