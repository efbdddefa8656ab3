//! Keys that are not read. Most are another program's; one that is misspelt or restricts must not pass for such.

use serde_json::{Map, Value};

use super::error::ConfigError;

/// The keys of an entry that are read.
#[rustfmt::skip]
const READ: [&str; 29] = [
    "type", "command", "args", "env", "envFile", "cwd", "url", "headers", "disabled", "enabled", "inheritEnv", "prefix",
    "trustHints", "startupTimeout", "overrides", "includeTools", "excludeTools", "disabledTools", "toolsOnly",
    "allowedTools", "enabled_tools", "environment", "env_vars", "http_headers", "env_http_headers",
    "bearer_token_env_var", "startup_timeout_sec", "tool_timeout_sec", "onDemand",
];

/// Keys of other programs that only describe, or only loosen that program's own checks.
#[rustfmt::skip]
const HARMLESS: [&str; 17] = [
    "alwaysAllow", "autoApprove", "trust", "description", "name", "title", "version", "source", "settings", "gallery",
    "dev", "icon", "id", "required", "watchPaths", "transportType", "supports_parallel_tool_calls",
];

#[rustfmt::skip]
const WORDS_THAT_RESTRICT: [&str; 26] = [
    "disab", "enab", "den", "block", "forbid", "exclu", "inclu", "allow", "whitelist", "blacklist", "only", "restrict",
    "sandbox", "permission", "approv", "confirm", "filter", "hid", "tool", "max", "limit", "polic", "rule", "active",
    "overrid", "effect",
];

fn plain(key: &str) -> String {
    key.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn meant(key: &str, among: &[&'static str]) -> Option<&'static str> {
    let distances = among.iter().map(|known| (strsim::osa_distance(&plain(key), &plain(known)), *known));
    let near = distances.filter(|(distance, known)| *distance <= if known.len() < 8 { 1 } else { 2 });
    near.min_by_key(|(distance, _)| *distance).map(|(_, known)| known)
}

fn words(key: &str) -> impl Iterator<Item = String> {
    let spaced: String = key.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect();
    let words: Vec<_> = spaced.split(|c: char| !c.is_alphabetic()).map(str::to_lowercase).collect();
    words.into_iter().chain([plain(key)])
}

fn seems_to_restrict(key: &str) -> bool {
    words(key).any(|word| WORDS_THAT_RESTRICT.iter().any(|start| word.starts_with(start)))
}

fn says_nothing(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Map::is_empty)
}

/// Gives the keys that are ignored and that someone may have expected to be read.
pub(super) fn check_entry(place: &str, unread: &Map<String, Value>) -> Result<Vec<String>, ConfigError> {
    let mut ignored = Vec::new();
    for (key, value) in
        unread.iter().filter(|(key, _)| !HARMLESS.contains(&key.as_str()) && !key.starts_with(['/', '#']))
    {
        if let Some(meant) = meant(key, &READ) {
            return Err(ConfigError::at(place, format_args!("unknown key `{key}`: write `{meant}`")));
        }
        if seems_to_restrict(key) && !says_nothing(value) && !(key == "sandboxEnabled" && value == false) {
            let remedy = "say it with `includeTools`, `excludeTools`, `overrides` or a policy, and remove the key";
            return Err(ConfigError::at(
                place,
                format_args!("`{key}` seems to restrict, and would be ignored: {remedy}"),
            ));
        }
        ignored.push(key.clone());
    }
    Ok(ignored)
}

/// A client's file holds all its settings, so only those are refused that are about these servers.
pub(super) fn check_file(file: &Value, honoured: &[&str], servers: &Map<String, Value>) -> Result<(), ConfigError> {
    const MISPLACED: [&str; 9] = [
        "disabled",
        "overrides",
        "includeTools",
        "excludeTools",
        "disabledTools",
        "allowedTools",
        "rules",
        "defaultPermission",
        "disabledMcpServers",
    ];
    let names_a_server = |text: &str| {
        let text = text.trim_start_matches("mcp__").trim_start_matches("mcp:");
        let is_under =
            |server: &String| text.strip_prefix(server).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
        servers.keys().any(is_under)
    };
    let refusal = |pointer: &str| {
        let why = "this seems to restrict the servers, and would be ignored: say it in a server's entry or in a policy";
        Err(ConfigError::at(&pointer[1..].replace('/', "."), why))
    };
    // Each value, with its place and whether a key on the way to it names a server, or restricts.
    let mut pending = vec![(String::new(), file, false, false)];
    while let Some((pointer, value, is_about_a_server, restricts)) = pending.pop() {
        match value {
            _ if honoured.contains(&pointer.as_str()) || says_nothing(value) => {}
            _ if pointer
                .strip_prefix('/')
                .is_some_and(|key| !key.contains('/') && meant(key, &MISPLACED).is_some()) =>
            {
                return refusal(&pointer);
            }
            Value::Object(members) => pending.extend(members.iter().map(|(key, member)| {
                let is_about_all = key == "*" && ["/tools", "/permission"].contains(&pointer.as_str());
                let says_no = words(key).any(|word| {
                    word == "ask" || ["den", "disab", "exclu", "block"].iter().any(|it| word.starts_with(it))
                });
                (
                    format!("{pointer}/{key}"),
                    member,
                    is_about_a_server || is_about_all || names_a_server(key),
                    restricts || says_no,
                )
            })),
            Value::Array(items) => {
                pending.extend(items.iter().map(|item| (pointer.clone(), item, is_about_a_server, restricts)))
            }
            _ => {
                let is_about_tools =
                    ["tool", "permission", "mcp", "server"].iter().any(|word| pointer.to_lowercase().contains(word));
                let is_no = value == false || ["deny", "ask", "confirm"].iter().any(|word| value == word);
                if is_about_tools
                    && (is_about_a_server && is_no || restricts && value.as_str().is_some_and(names_a_server))
                {
                    return refusal(&pointer);
                }
            }
        }
    }
    Ok(())
}
