//! The files in which MCP clients list their servers. What restricts is honoured or refused.

mod entry;
mod error;
mod overrides;
mod strays;
mod variables;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

pub use self::error::ConfigError;
use self::variables::Variables;
use super::endpoint::Endpoint;
use crate::encoding::unmarked;
use crate::json::Tape;

/// Where the clients keep their servers: most of them, VS Code in three ways, Zed, Codex and opencode.
const PLACES: [&str; 7] =
    ["/mcpServers", "/servers", "/mcp/servers", "/mcp.servers", "/context_servers", "/mcp_servers", "/mcp"];

/// Lists beside the servers, as Gemini CLI and Claude Code write them.
const ONLY_SERVERS: [&str; 2] = ["/mcp/allowed", "/allowMCPServers"];
const NO_SERVERS: [&str; 4] = ["/mcp/excluded", "/excludeMCPServers", "/disabledMcpServers", "/disabledMcpjsonServers"];
const NO_TOOLS: [&str; 3] = ["/tools/exclude", "/excludeTools", "/disabledTools"];

impl Endpoint {
    /// Reads the text of a client's file of servers, leaving out disabled entries. It may be JSON with
    /// comments, or TOML.
    ///
    /// `${NAME}` and `${NAME:-default}` stand for this process's variables, and `${workspaceFolder}` for its
    /// folder. An entry that names an unset one, or a transport that is not supported, is
    /// [skipped](super::Client::skipped) on connecting.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, ConfigError> {
        Self::parse_file(text, None)
    }

    /// A file in a folder such as `.vscode` belongs to the project around that folder.
    pub(crate) fn parse_file(text: &str, path: Option<&Path>) -> Result<Vec<Self>, ConfigError> {
        let (file, is_toml) = read(unmarked(text))?;
        let (place, servers) = find_servers(&file)?;
        let honoured = [&ONLY_SERVERS[..], &NO_SERVERS, &NO_TOOLS, &[place]].concat();
        strays::check_file(&file, &honoured, servers)?;
        let variables = Variables {
            workspace: workspace_of(path),
            inputs: file.get("inputs").or(file.pointer("/mcp/inputs")).cloned().unwrap_or_default(),
            marks: if is_toml {
                &[]
            } else if place == "/mcp" {
                &["${", "{env:", "{file:"]
            } else {
                &["${"]
            },
        };
        let (only, left_out) = (lists(&file, &ONLY_SERVERS)?, lists(&file, &NO_SERVERS)?.concat());
        let excluded = lists(&file, &NO_TOOLS)?.concat();
        let mut endpoints = Vec::new();
        for (name, written) in servers {
            let is_on = only.iter().all(|names| names.contains(name)) && !left_out.contains(name);
            if let Some(mut endpoint) = entry::read(&dotted(place), name, written, &variables)?.filter(|_| is_on) {
                endpoint.excluded.extend(excluded.iter().map(|name| WildMatch::new(name)));
                endpoints.push(endpoint);
            }
        }
        Ok(endpoints)
    }
}

/// The text with spaces in place of its comments and trailing commas, so that places stay where they were.
pub(crate) fn without_comments(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let stripped = json_strip_comments::strip_slice(&mut bytes).ok().and_then(|()| String::from_utf8(bytes).ok());
    stripped.unwrap_or_else(|| text.to_owned())
}

fn read(text: &str) -> Result<(Value, bool), ConfigError> {
    let json = without_comments(text);
    if text.contains("mcp_servers") && !json.trim_start().starts_with('{') {
        // Its own message would quote the line, which may hold a key.
        let line = |error: &toml::de::Error| {
            1 + text.bytes().take(error.span().unwrap_or(0..0).start).filter(|it| *it == b'\n').count()
        };
        let file = toml::from_str(text)
            .map_err(|it| ConfigError::new(format!("not valid TOML: {} at line {}", it.message(), line(&it))))?;
        return Ok((file, true));
    }
    let not_json = |error| ConfigError::new(format!("not valid JSON: {error}"));
    if let Some(pointer) = Tape::parse(&json).map_err(not_json)?.conflicting_keys().next() {
        let (around, key) = pointer.rsplit_once('/').unwrap_or_default();
        return Err(ConfigError::at(&dotted(around), format_args!("the name `{key}` appears twice")));
    }
    Ok((serde_json::from_str(&json).map_err(not_json)?, false))
}

fn dotted(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".")
}

fn find_servers(file: &Value) -> Result<(&'static str, &serde_json::Map<String, Value>), ConfigError> {
    let mut found = PLACES.into_iter().filter_map(|place| Some((place, file.pointer(place)?)));
    let missing =
        || ConfigError::new("missing field `mcpServers`, or `servers`, `context_servers`, `mcp_servers` or `mcp`");
    let (place, servers) = found.next().ok_or_else(missing)?;
    let has_servers = |(other, value): &(&str, &Value)| {
        let is_entry = |it: &Value| it.get("command").or(it.get("url")).is_some();
        *other != "/mcp" || value.as_object().is_some_and(|all| all.values().any(is_entry))
    };
    if let Some((second, _)) = found.find(has_servers) {
        return Err(ConfigError::new(format!(
            "the file has both `{}` and `{}`: keep one",
            dotted(place),
            dotted(second)
        )));
    }
    let expected = || ConfigError::at(&dotted(place), "invalid type: expected an object with an entry for each server");
    Ok((place, servers.as_object().ok_or_else(expected)?))
}

fn lists(file: &Value, pointers: &[&str]) -> Result<Vec<Vec<String>>, ConfigError> {
    let given = pointers.iter().filter_map(|pointer| Some((pointer, file.pointer(pointer)?)));
    given
        .map(|(pointer, names)| Vec::deserialize(names).map_err(|error| ConfigError::at(&dotted(pointer), error)))
        .collect()
}

fn workspace_of(file: Option<&Path>) -> PathBuf {
    let file = file.and_then(|file| std::path::absolute(file).ok());
    let is_an_editors =
        |folder: &&Path| [".vscode", ".cursor", ".zed", ".roo"].iter().any(|name| folder.ends_with(name));
    let project = file.as_deref().and_then(Path::parent).filter(is_an_editors).and_then(Path::parent);
    project.map_or_else(|| std::env::current_dir().unwrap_or_default(), Path::to_owned)
}
