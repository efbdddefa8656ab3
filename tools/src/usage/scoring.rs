//! What a summary needs beyond the log.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::Tool;

/// What a tool's name means to patterns and the score.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// Reads a file: `read_file` by default.
    Read,
    /// Searches: `grep_search` and `codebase_search` by default.
    Search,
    /// Changes a file: `edit_file` by default.
    Edit,
    /// Tries an edit again: `reapply` by default.
    Reapply,
    /// Runs a command: `run_terminal_cmd` by default.
    Execute,
}

/// A word that names no [`Activity`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an activity: write read, search, edit, reapply or execute")]
pub struct ParseActivityError(String);

impl FromStr for Activity {
    type Err = ParseActivityError;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word {
            "read" => Ok(Self::Read),
            "search" => Ok(Self::Search),
            "edit" => Ok(Self::Edit),
            "reapply" => Ok(Self::Reapply),
            "execute" => Ok(Self::Execute),
            _ => Err(ParseActivityError(word.to_owned())),
        }
    }
}

/// What the tool names mean, and what came of the task.
#[derive(Debug, Clone)]
#[must_use]
pub struct Scoring {
    pub(super) meanings: BTreeMap<String, Activity>,
    pub(super) file_changes: usize,
    pub(super) response_length: usize,
}

impl Default for Scoring {
    fn default() -> Self {
        Self { meanings: BTreeMap::new(), file_changes: 0, response_length: 0 }
            .names(Activity::Read, ["read_file"])
            .names(Activity::Search, ["grep_search", "codebase_search"])
            .names(Activity::Edit, ["edit_file"])
            .names(Activity::Reapply, ["reapply"])
            .names(Activity::Execute, ["run_terminal_cmd"])
    }
}

impl Scoring {
    /// The default names, no file changes and an empty response.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the names that mean `activity`, in place of those that did. Names match exactly.
    pub fn names(mut self, activity: Activity, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.meanings.retain(|_, meaning| *meaning != activity);
        self.meanings.extend(names.into_iter().map(|name| (name.into(), activity)));
        self
    }

    /// Adds each tool that is tagged `read`, `search`, `edit`, `reapply` or `execute`.
    pub fn tagged<'a>(mut self, tools: impl IntoIterator<Item = &'a Tool>) -> Self {
        for tool in tools {
            let activity = tool.tags().iter().find_map(|tag| tag.parse().ok());
            self.meanings.extend(activity.map(|activity| (tool.name().to_owned(), activity)));
        }
        self
    }

    /// Sets how many files the task changed.
    pub fn file_changes(self, file_changes: usize) -> Self {
        Self { file_changes, ..self }
    }

    /// Sets the length of the assistant's answer, in characters (`text.chars().count()`).
    pub fn response_length(self, response_length: usize) -> Self {
        Self { response_length, ..self }
    }
}
