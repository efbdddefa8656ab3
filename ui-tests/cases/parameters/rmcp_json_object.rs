use toolwright::tool;

type JsonObject = std::collections::BTreeMap<String, u32>;

/// Find an order.
#[tool]
async fn find(all: JsonObject) -> usize {
    all.len()
}

fn main() {
    let _ = (find, find_tool());
}
