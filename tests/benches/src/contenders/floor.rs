use super::Contender;
use crate::workload::{AddArguments, SearchArguments, find};

/// A `match`, `from_str` and `to_string`, with no check, timeout or record.
pub struct Floor;

impl Contender for Floor {
    const NAME: &str = "floor";

    async fn call<T>(&self, tool: &'static str, arguments: &str, read: impl FnOnce(&str) -> T) -> anyhow::Result<T> {
        Ok(read(&match tool {
            "add" => {
                let AddArguments { a, b } = serde_json::from_str(arguments)?;
                serde_json::to_string(&(a + b))?
            }
            _ => {
                let SearchArguments { query, limit, category, filters } = serde_json::from_str(arguments)?;
                serde_json::to_string(&find(&query, limit, category, &filters))?
            }
        }))
    }
}
