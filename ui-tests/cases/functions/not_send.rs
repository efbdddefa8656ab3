use toolwright::tool;

/// Find an order.
#[tool]
async fn find() -> u32 {
    let id = std::rc::Rc::new(1);
    tokio::task::yield_now().await;
    *id
}

fn main() {
    let _ = (find, find_tool());
}
