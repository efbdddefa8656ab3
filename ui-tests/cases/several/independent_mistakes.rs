// Seven mistakes, two of them found by rustc, show as seven errors in one compile.

use toolwright::tool;

struct Query;

#[tool(timout = "5s", retry(base_delay = "soon"), cacheable, irreversible, validate = check)]
async fn find(_query: Query, #[arg(range(min = 2, max = 1))] _limit: u32) {}

async fn check() {}

fn main() {
    let _ = (find, find_tool());
}
