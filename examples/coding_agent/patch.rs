//! A tool that takes plain text. Where a provider can hold the model to the grammar, it does.

use std::collections::BTreeMap;

use toolwright::sandbox::Workspace;
use toolwright::{Context, ToolError, tool};

use crate::folder::{self, workspace};

/// Change several files of the project at once. Nothing is written unless the whole patch fits.
///
/// Between the lines `*** Begin Patch` and `*** End Patch`, each file starts with `*** Add File: PATH`,
/// `*** Delete File: PATH` or `*** Update File: PATH`. Each line of a new file starts with `+`. An update
/// has hunks: `@@`, and then lines that start with a space (kept), `-` (removed) or `+` (added).
/// A hunk's kept and removed lines must occur exactly once in the file.
#[tool(title = "Apply a patch", effects(write), grammar(lark = include_str!("patch.lark")))]
pub fn apply_patch(#[raw] patch: &str, #[context] context: &Context) -> Result<String, ToolError> {
    let workspace = workspace(context)?;
    let files = plan(workspace, patch)?;
    for (path, text) in &files {
        match text {
            Some(text) => folder::write(workspace, path, text)?,
            None => workspace.remove_file(path).map_err(|error| ToolError::failed(format!("{path}: {error}")))?,
        }
    }
    Ok(format!("Patched {}.", Vec::from_iter(files.into_keys()).join(", ")))
}

/// What each file will hold, or `None` if it goes. Not every provider knows grammars, so the text is checked here too.
fn plan<'a>(workspace: &Workspace, patch: &'a str) -> Result<BTreeMap<&'a str, Option<String>>, ToolError> {
    let body = patch.trim().strip_prefix("*** Begin Patch").and_then(|rest| rest.strip_suffix("\n*** End Patch"));
    let body = body.and_then(|body| body.strip_prefix("\n*** "));
    let body =
        body.ok_or_else(|| ToolError::permanent("write `*** Begin Patch`, a line for each file, and `*** End Patch`"))?;
    let mut files = BTreeMap::new();
    for section in body.split("\n*** ") {
        let mut lines = section.split('\n');
        let heading = lines.next().unwrap_or_default();
        let (action, path) = heading.split_once(" File: ").unwrap_or((heading, ""));
        let refusal = |why: &str| ToolError::permanent(format!("`*** {heading}`: {why}"));
        let text = match action {
            "Add" => {
                folder::check_absent(workspace, path)?;
                let text: Option<String> = lines.map(|line| Some(format!("{}\n", line.strip_prefix('+')?))).collect();
                Some(text.ok_or_else(|| refusal("each line of a new file starts with `+`"))?)
            }
            "Delete" => folder::read(workspace, path).map(|_| None)?,
            "Update" => {
                Some(updated(&folder::read(workspace, path)?, &Vec::from_iter(lines)).map_err(|why| refusal(&why))?)
            }
            _ => return Err(refusal("expected `Add File:`, `Delete File:` or `Update File:`")),
        };
        if files.insert(path, text).is_some() {
            return Err(refusal("the patch names this file twice"));
        }
    }
    Ok(files)
}

fn updated(text: &str, hunks: &[&str]) -> Result<String, String> {
    let mut lines: Vec<_> = text.lines().collect();
    for (number, hunk) in (1..).zip(hunks.split(|line| line.starts_with("@@")).filter(|hunk| !hunk.is_empty())) {
        if let Some(odd) = hunk.iter().find(|line| !line.is_empty() && !line.starts_with([' ', '-', '+'])) {
            return Err(format!("in hunk {number}, {odd:?} starts with none of space, `-` and `+`"));
        }
        let without =
            |mark| hunk.iter().filter(move |line| !line.starts_with(mark)).map(|line| line.get(1..).unwrap_or(""));
        let old: Vec<_> = without('+').collect();
        let places: Vec<_> = (0..=lines.len()).filter(|at| lines[*at..].starts_with(&old)).collect();
        let [at] = places[..] else {
            return Err(format!("hunk {number} fits {} places, and must fit one", places.len()));
        };
        lines.splice(at..at + old.len(), without('-'));
    }
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let has_last_break = !lines.is_empty() && (text.is_empty() || text.ends_with('\n'));
    Ok(lines.join(line_break) + if has_last_break { line_break } else { "" })
}
