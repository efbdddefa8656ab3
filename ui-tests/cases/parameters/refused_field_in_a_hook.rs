use toolwright::{Context, tool};

/// Find an order.
#[tool(validate = check)]
async fn find(_words: Vec<&str>) {}

async fn check(arguments: &FindArgs, _: &Context) -> Result<(), String> {
    arguments._words.first().map(drop).ok_or("no words".into())
}

fn main() {
    let _ = (find, check, find_tool());
}
