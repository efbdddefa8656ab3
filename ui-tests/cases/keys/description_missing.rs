use toolwright::tool;

#[tool]
async fn find() {}

fn main() {
    let _ = (find, find_tool());
}
