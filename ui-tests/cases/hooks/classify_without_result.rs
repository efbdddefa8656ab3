use toolwright::{ErrorKind, tool};

/// Find an order.
#[tool(classify = sort)]
async fn find(id: u32) -> u32 {
    id
}

fn sort(_: &String) -> ErrorKind {
    ErrorKind::Transient
}

fn main() {
    let _ = (find, find_tool());
}
