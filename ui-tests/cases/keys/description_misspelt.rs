use toolwright::tool;

#[tool(descripton = "Find an order.")]
async fn find() {}

fn main() {
    let _ = (find, find_tool());
}
