use toolwright::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct FindArgs {
    id: u32,
}

/// Find an order.
#[tool]
async fn find(all: Vec<FindArgs>, offset: u32) -> u32 {
    all[0].id + offset
}

fn main() {
    let _ = (find, find_tool());
}
