use rig::rig_tool;
use rig::tool::{ToolContext, ToolExecutionError, ToolSet};

use super::Contender;
use crate::workload::{Category, Filters, Found, find};

/// Add two numbers.
#[rig_tool]
async fn add(a: i64, b: i64) -> Result<i64, ToolExecutionError> {
    Ok(a + b)
}

/// Search the catalogue.
#[rig_tool]
async fn search(query: String, limit: u32, category: Category, filters: Filters) -> Result<Found, ToolExecutionError> {
    Ok(find(&query, limit, category, &filters))
}

pub struct Rig(ToolSet);

impl Rig {
    pub fn new() -> Self {
        let mut tools = ToolSet::default();
        tools.add_tool(Add);
        tools.add_tool(Search);
        Self(tools)
    }
}

impl Contender for Rig {
    const NAME: &str = "rig";

    async fn call<T>(&self, tool: &'static str, arguments: &str, read: impl FnOnce(&str) -> T) -> anyhow::Result<T> {
        Ok(read(&self.0.execute(tool, arguments, &mut ToolContext::new()).await.output().render()))
    }
}
