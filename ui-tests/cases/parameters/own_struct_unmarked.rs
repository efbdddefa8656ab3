use toolwright::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct FindArgs {
    id: u32,
}

/// Find an order.
#[tool]
async fn find(args: FindArgs) -> u32 {
    args.id
}

fn main() {
    let _ = (find, find_tool());
}
