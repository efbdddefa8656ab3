//! `search`: the tools that best fit some words.

use std::io::{BufRead, Read};

use clap::Args;

use super::console::Console;
use super::outcome::{Outcome, Stop, Verdict};
use super::setup::Described;
use super::text;
use crate::printable::shortened;
use crate::{Context, Runtime, RuntimeBuilder, Tool, ToolSet};

const LONGEST_QUERY_BYTES: usize = 64 << 10;

#[derive(Args)]
#[command(after_help = "Examples:
  toolwright search --tools tools.json give the money back
  toolwright search --tools tools.json --limit 3 - < queries.txt")]
pub(super) struct Search {
    /// What the tool should do. With `-`, each line of stdin is a query, and gets a line with a JSON array of names
    #[arg(required = true)]
    query: Vec<String>,
    /// How many tools to print at most
    #[arg(long, value_name = "N", default_value = "5")]
    limit: std::num::NonZeroUsize,
    /// Print the names as a JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tools: Described,
}

impl Search {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let query = self.query.join(" ");
        if query.trim().is_empty() {
            return Err("the query is empty".into());
        }
        let stdin = (query == "-").then(|| console.take_stdin()).transpose()?;
        let runtime = self.tools.runtime(builder, console).await?;
        let tools = runtime.offered();
        let Some(stdin) = stdin else {
            let best = self.best(query, &tools, &runtime).await?;
            let summary = |tool: &Tool| shortened(tool.description().trim().lines().next().unwrap_or_default(), 80);
            match best.is_empty() {
                _ if self.json => console.print_json_line(&names(&best))?,
                true => console.tell("no tool matches"),
                false => console.print(text::table(
                    ["NAME", "DESCRIPTION"],
                    best.iter().map(|tool| [tool.name().to_owned(), summary(tool)]),
                ))?,
            }
            return Ok(Verdict::Fine);
        };
        // Each answer is printed before the next line is read, so a program can hold a dialogue.
        for number in 1_u64.. {
            let fault = |cause: &dyn std::fmt::Display| Stop::from(format!("standard input, line {number}: {cause}"));
            let mut query = String::new();
            match stdin.lock().take(LONGEST_QUERY_BYTES as u64 + 1).read_line(&mut query) {
                Ok(0) => break,
                Ok(bytes) if bytes > LONGEST_QUERY_BYTES => {
                    return Err(fault(&format_args!("a query has at most {LONGEST_QUERY_BYTES} bytes")));
                }
                Ok(_) => console.print_json_line(&names(&self.best(query, &tools, &runtime).await?))?,
                Err(error) => return Err(fault(&error)),
            }
        }
        Ok(Verdict::Fine)
    }

    async fn best(&self, query: String, tools: &ToolSet, runtime: &Runtime) -> Result<Vec<Tool>, Stop> {
        let ranking = runtime.config.ranking.as_ref().ok_or("there is no ranking")?;
        let context = Context::builder().in_environment(runtime.config.environment.clone()).build();
        let best = ranking.best(query.trim().to_owned(), tools.clone(), self.limit.get(), context).await;
        best.map_err(|error| format!("the ranking failed: {error}").into())
    }
}

fn names(tools: &[Tool]) -> Vec<&str> {
    tools.iter().map(Tool::name).collect()
}
