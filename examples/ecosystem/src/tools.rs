//! Two tools that know nothing of the library that calls them.

use toolwright::{Tool, ToolError, tool};

/// Count the copies of a book in the shop.
#[tool(effects(read))]
async fn count_copies(title: &str) -> Result<u32, ToolError> {
    match title {
        "Middlemarch" => Ok(4),
        _ => Err(ToolError::permanent(format!("no book is called {title}"))),
    }
}

/// Order copies of a book.
#[tool(irreversible)]
async fn order(
    title: &str,
    #[arg(range(min = 1, max = 10))] copies: u32,
    #[arg(secret)] voucher: Option<&str>,
) -> String {
    let price = if voucher.is_some() { "half price" } else { "full price" };
    format!("ordered {copies} of {title} at {price}")
}

pub fn all() -> [Tool; 2] {
    [count_copies_tool(), order_tool()]
}
