use toolwright::{Runtime, tool};

use super::Contender;
use crate::workload::{Category, Filters, Found, find};

/// Add two numbers.
#[tool]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Search the catalogue.
#[tool]
async fn search(
    query: &str,
    #[arg(range(min = 1, max = 50))] limit: u32,
    category: Category,
    filters: Filters,
) -> Found {
    find(query, limit, category, &filters)
}

/// Default settings: both schemas checked, a timeout, a panic guard and a record.
pub struct Ours(pub Runtime);

impl Ours {
    pub fn with_tools(count: usize) -> anyhow::Result<Self> {
        let others = (2..count).map(|index| add_tool().to_builder().name(format!("add_{index}")).build());
        Ok(Self(Runtime::builder().tools(others).tools([add_tool(), search_tool()]).build()?))
    }
}

impl Contender for Ours {
    const NAME: &str = "toolwright";

    async fn call<T>(&self, tool: &'static str, arguments: &str, read: impl FnOnce(&str) -> T) -> anyhow::Result<T> {
        Ok(read(&self.0.call(tool, arguments).await.text()))
    }
}
