//! The tool by which a model searches.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::found::Found;
use super::ranking::Ranking;
use crate::{Context, Effect, Tool, ToolError, ToolSet};

const DESCRIPTION: &str = "Find more tools. You have many that are not listed, so search before you say that \
    something cannot be done. Those that are found can be called from then on. If none fits, try other words.";

const USUAL_LIMIT: u8 = 5;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// What the tool should do, in a few words, such as "cancel subscription". One task for each search.
    #[schemars(length(min = 1, max = 2000))]
    query: String,
    /// How many tools to get; 5 if left out.
    #[schemars(range(min = 1, max = 20))]
    limit: Option<u8>,
}

/// The state of one attempt of the search tool.
pub(crate) struct Searchable {
    pub tools: ToolSet,
    pub ranking: Ranking,
}

async fn search(Arguments { query, limit }: Arguments, context: Context) -> Result<Found, ToolError> {
    let Searchable { tools, ranking } = context.state()?;
    let best = ranking.best(query, tools.clone(), limit.unwrap_or(USUAL_LIMIT).into(), context.clone()).await?;
    Ok(Found::new(best.iter().map(|tool| tools.wire_name(tool))))
}

/// Adds the search tool, if a tool is on demand and it is not there yet.
pub(crate) fn with_search(tools: ToolSet) -> ToolSet {
    static TOOL: LazyLock<Tool> = LazyLock::new(|| {
        // A result that was cut would show nothing.
        let mut tool = Tool::builder("search_tools", DESCRIPTION, search).effects([Effect::Read]).max_output(10_000);
        tool.settings_mut().searches = true;
        tool.build()
    });
    let is_needed = tools.iter().any(Tool::is_on_demand) && !tools.iter().any(Tool::searches);
    if is_needed { tools.with([TOOL.clone()]) } else { tools }
}
