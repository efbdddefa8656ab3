//! One tool that is a parallel read in one call and an ordered write in the next.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;
use toolwright::{Context, Effect, ToolError, tool};

use crate::folder::{self, workspace};

/// Paths are relative to the project's folder.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Edit {
    /// Show a file with its line numbers.
    View {
        path: String,
        /// The first line to show.
        from: Option<NonZeroUsize>,
        /// How many lines to show.
        lines: Option<usize>,
    },
    /// Make a file that does not exist yet.
    Create { path: String, text: String },
    /// Replace a piece of text that occurs exactly once.
    Replace {
        path: String,
        #[schemars(length(min = 1))]
        old: String,
        new: String,
    },
}

fn effects(edit: &Edit) -> [Effect; 1] {
    [if matches!(edit, Edit::View { .. }) { Effect::Read } else { Effect::Write }]
}

/// View, create or change a text file of the project.
#[tool(title = "Editor", effects(read, write), effects_for = effects)]
pub fn editor(#[args] edit: Edit, #[context] context: &Context) -> Result<String, ToolError> {
    let workspace = workspace(context)?;
    match edit {
        Edit::View { path, from, lines } => {
            let text = folder::read(workspace, &path)?;
            let wanted =
                (1..).zip(text.lines()).skip(from.map_or(0, |from| from.get() - 1)).take(lines.unwrap_or(usize::MAX));
            Ok(wanted.map(|(number, line): (usize, _)| format!("{number}\t{line}\n")).collect())
        }
        Edit::Create { path, text } => {
            folder::check_absent(workspace, &path)?;
            folder::write(workspace, &path, &text).map(|()| format!("Created {path}."))
        }
        Edit::Replace { path, old, new } => {
            let text = folder::read(workspace, &path)?;
            match (text.find(&old), text.rfind(&old)) {
                (None, _) => Err(ToolError::permanent(format!("`old` does not occur in {path}"))),
                (first, last) if first != last => Err(ToolError::permanent(format!(
                    "`old` occurs more than once in {path}: include the lines around it"
                ))),
                _ => {
                    folder::write(workspace, &path, &text.replacen(&old, &new, 1)).map(|()| format!("Changed {path}."))
                }
            }
        }
    }
}
