use toolwright::tool;

/// Find an order.
#[tool]
async fn find(_id: u32, #[arg(rename = "_id")] _key: u32) {}

fn main() {
    let _ = (find, find_tool());
}
