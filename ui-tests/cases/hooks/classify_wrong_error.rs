use toolwright::{ErrorKind, tool};

/// Find an order.
#[tool(classify = sort)]
async fn find(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn sort(_: &std::io::Error) -> ErrorKind {
    ErrorKind::Transient
}

fn main() {
    let _ = (find, find_tool());
}
