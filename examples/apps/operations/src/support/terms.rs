use serde::Serialize;
use serde_json::Value;
use toolwright::{Context, ToolError};

/// The values that the host stands behind: the arguments it approved and the results it expects.
/// They come from its own records, never from the model.
#[derive(Debug, Clone, Serialize)]
pub struct Terms(pub Value);

/// Fails unless the run's [`Terms`] have this value, in words that let a model correct its call.
pub fn agreed(ctx: &Context, name: &str, value: impl Serialize) -> Result<(), ToolError> {
    let Terms(terms) = ctx.state()?;
    let value = serde_json::to_value(value)?;
    match terms.get(name) {
        Some(term) if *term == value => Ok(()),
        Some(term) => Err(ToolError::permanent(format!("`{name}` must be {term}, not {value}"))),
        None => Err(ToolError::permanent(format!("the task has no `{name}`: use another tool"))),
    }
}
