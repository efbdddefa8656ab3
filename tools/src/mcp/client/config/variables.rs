//! What a file leaves to be filled in. An error is why its server is skipped, and quotes no value.

use std::path::{MAIN_SEPARATOR_STR, PathBuf};

use serde_json::Value;

use crate::encoding::unmarked;

pub(super) struct Variables {
    pub workspace: PathBuf,
    /// VS Code's list of the values that it asks its user for.
    pub inputs: Value,
    /// How a reference starts in this kind of file.
    pub marks: &'static [&'static str],
}

pub(super) fn from_environment(name: &str) -> Result<String, String> {
    std::env::var(name).map_err(|_| format!("the variable `{name}` is not set"))
}

impl Variables {
    /// Values are not searched again.
    pub fn expand(&self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, from_mark)) = text
            .match_indices(['$', '{'])
            .map(|(at, _)| text.split_at(at))
            .find(|(_, rest)| self.marks.iter().any(|mark| rest.starts_with(mark)))
            && let Some((reference, after)) = from_mark.split_once('}')
        {
            expanded.extend([before, &self.value_of(reference.trim_start_matches(['$', '{']))?]);
            text = after;
        }
        Ok(expanded + text)
    }

    fn value_of(&self, reference: &str) -> Result<String, String> {
        let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, or)| (name, Some(or)));
        let home = || std::env::home_dir().ok_or("the user has no home folder");
        let value = match name.split_once(':').unwrap_or(("", name)) {
            ("", "workspaceFolder" | "workspaceRoot") => Ok(self.workspace.display().to_string()),
            ("", "workspaceFolderBasename") => Ok(self.workspace.file_name().unwrap_or_default().display().to_string()),
            ("", "userHome") => Ok(home()?.display().to_string()),
            ("", "pathSeparator" | "/") => Ok(MAIN_SEPARATOR_STR.to_owned()),
            ("input", id) => self.input(id),
            ("file", path) => {
                let path = match path.strip_prefix("~/") {
                    Some(within) => home()?.join(within),
                    None => self.workspace.join(path),
                };
                let read = std::fs::read_to_string(&path).map(|text| text.trim().to_owned());
                read.map_err(|error| format!("`{}` could not be read: {error}", path.display()))
            }
            ("env", name) => from_environment(name),
            _ => from_environment(name),
        };
        match (value, default) {
            (Ok(value), Some(default)) if value.is_empty() => Ok(default.to_owned()),
            (Err(_), Some(default)) => Ok(default.to_owned()),
            (value, _) => value,
        }
    }

    /// There is nobody to ask, so a variable has to answer.
    fn input(&self, id: &str) -> Result<String, String> {
        let name = format!("MCP_INPUT_{}", id.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase());
        let declared = self.inputs.as_array().into_iter().flatten().find(|input| input["id"] == id);
        let default = declared.and_then(|input| input["default"].as_str()).map(str::to_owned);
        std::env::var(&name)
            .ok()
            .or(default)
            .ok_or_else(|| format!("the input `{id}` has no value: set the variable `{name}`"))
    }

    pub fn env_file(&self, path: &str) -> Result<Vec<(String, String)>, String> {
        let path = self.workspace.join(self.expand(path)?);
        let fault = |why: &str| format!("`envFile` {}: {why}", path.display());
        let text = std::fs::read_to_string(&path).map_err(|error| fault(&error.to_string()))?;
        let is_ambiguous = |line: &str| {
            let value = line.split_once('=').filter(|_| !line.trim_start().starts_with('#')).unwrap_or_default().1;
            value.contains('$') && !value.trim_start().starts_with('\'')
        };
        if text.lines().any(is_ambiguous) {
            return Err(fault("programs disagree on what `$` means: put that value in single quotes"));
        }
        let pairs = dotenvy::from_read_iter(unmarked(&text).as_bytes());
        pairs.collect::<Result<_, _>>().map_err(|_| fault("each line is NAME=VALUE, in quotes if the value has spaces"))
    }
}
