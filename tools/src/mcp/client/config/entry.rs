//! One server's entry, in the words of any of the common clients.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::error::ConfigError;
use super::overrides::{Override, Span};
use super::strays;
use super::variables::{Variables, from_environment};
use crate::mcp::client::endpoint::{Address, Endpoint};

type Table = BTreeMap<String, Scalar>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with `command` or `url`")]
struct Entry {
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<Command>,
    args: Option<Vec<Scalar>>,
    #[serde(alias = "environment")]
    env: Option<Table>,
    env_file: Option<String>,
    #[serde(rename = "env_vars")]
    inherited: Option<Vec<String>>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    #[serde(alias = "http_headers")]
    headers: Option<Table>,
    #[serde(rename = "env_http_headers")]
    headers_from_variables: Option<Table>,
    #[serde(rename = "bearer_token_env_var")]
    token_variable: Option<String>,
    disabled: Option<bool>,
    enabled: Option<bool>,
    inherit_env: Option<bool>,
    prefix: Option<String>,
    trust_hints: Option<bool>,
    tools_only: Option<bool>,
    on_demand: Option<bool>,
    startup_timeout: Option<Span>,
    #[serde(rename = "startup_timeout_sec")]
    startup_seconds: Option<Seconds>,
    #[serde(rename = "tool_timeout_sec")]
    tool_seconds: Option<Seconds>,
    overrides: Option<Map<String, Value>>,
    #[serde(alias = "allowedTools", alias = "enabled_tools", alias = "tools")]
    include_tools: Option<Vec<String>>,
    exclude_tools: Option<Vec<String>>,
    #[serde(alias = "disabled_tools")]
    disabled_tools: Option<Vec<String>>,
    #[serde(flatten)]
    unread: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a program, or a list of it and its arguments")]
enum Command {
    Program(String),
    Line(Vec<String>),
    Parts { path: String, args: Option<Vec<String>>, env: Option<Table> },
}

fn decode<'a, T: Deserialize<'a>>(place: &str, written: &'a Value) -> Result<T, ConfigError> {
    if !written.is_object() {
        return Err(ConfigError::at(place, "expected an object"));
    }
    serde_path_to_error::deserialize(written).map_err(|error| match error.path().to_string().as_str() {
        "." => ConfigError::at(place, error.inner()),
        within => ConfigError::at(&format!("{place}.{within}"), error.inner()),
    })
}

/// `None` if it is disabled.
pub(super) fn read(
    servers: &str,
    name: &str,
    written: &Value,
    variables: &Variables,
) -> Result<Option<Endpoint>, ConfigError> {
    let place = format!("{servers}.{name}");
    let entry: Entry = decode(&place, written)?;
    if entry.disabled == Some(true) || entry.enabled == Some(false) {
        return Ok(None);
    }
    let ignored_keys = strays::check_entry(&place, &entry.unread)?;
    let located = match (&entry.command, &entry.url) {
        (Some(command), None) => entry.as_command(name, command, variables),
        (None, Some(url)) => entry.as_url(name, url, variables),
        (None, None) if servers == "context_servers" => {
            Err("it comes from an extension, which only Zed can start".to_owned())
        }
        _ => return Err(ConfigError::at(&place, "expected either `command` or `url`")),
    };
    let patterns = |names: Vec<String>| Vec::from_iter(names.iter().map(|name| WildMatch::new(name)));
    let mut endpoint = located.unwrap_or_else(|reason| Endpoint::new(name.to_owned(), Address::Unusable(reason)));
    endpoint.ignored_keys = ignored_keys;
    endpoint.inherits_environment = entry.inherit_env.unwrap_or_default();
    endpoint.trusts_hints = entry.trust_hints.unwrap_or_default();
    endpoint.has_only_tools = entry.tools_only.unwrap_or_default();
    endpoint.prefix = entry.prefix.unwrap_or(endpoint.prefix);
    let startup_timeout = entry.startup_timeout.map(|span| span.0).or(entry.startup_seconds.map(|seconds| seconds.0));
    endpoint.startup_timeout = startup_timeout.unwrap_or(endpoint.startup_timeout);
    endpoint.included = entry.include_tools.map(patterns);
    endpoint.excluded = patterns(entry.exclude_tools.into_iter().chain(entry.disabled_tools).flatten().collect());
    endpoint.expected.extend(endpoint.excluded.iter().chain(endpoint.included.iter().flatten()).cloned());
    if entry.on_demand == Some(true) {
        endpoint = endpoint.on_demand();
    }
    if let Some(Seconds(limit)) = entry.tool_seconds {
        endpoint = endpoint.adjust(move |_, tool| tool.timeout(limit));
    }
    for (pattern, settings) in entry.overrides.iter().flatten() {
        let settings: Override = decode(&format!("{place}.overrides.{pattern}"), settings)?;
        let pattern = WildMatch::new(pattern);
        if !settings.for_later_tools {
            endpoint.expected.push(pattern.clone());
            endpoint.guarded.extend((settings.approval == Some(true)).then(|| pattern.clone()));
        }
        endpoint = endpoint.adjust(move |name, tool| if pattern.matches(name) { settings.apply(tool) } else { tool });
    }
    Ok(Some(endpoint))
}

impl Entry {
    fn as_command(&self, name: &str, command: &Command, variables: &Variables) -> Result<Endpoint, String> {
        let (program, first_arguments, own_variables) = match command {
            Command::Program(program) => (program, &[][..], &None),
            Command::Line(words) => {
                words.split_first().map(|(first, rest)| (first, rest, &None)).ok_or("its `command` is empty")?
            }
            Command::Parts { path, args, env } => (path, args.as_deref().unwrap_or_default(), env),
        };
        let mut endpoint = Endpoint::command(name, variables.expand(program)?);
        for argument in first_arguments.iter().chain(self.args.iter().flatten().map(|argument| &argument.0)) {
            endpoint = endpoint.args([variables.expand(argument)?]);
        }
        let inherited =
            self.inherited.iter().flatten().filter_map(|name| Some((name.clone(), from_environment(name).ok()?)));
        let from_file = self.env_file.as_deref().map(|path| variables.env_file(path)).transpose()?;
        for (variable, value) in inherited.chain(from_file.into_iter().flatten()) {
            endpoint = endpoint.env(variable, value);
        }
        for (variable, value) in own_variables.iter().chain(&self.env).flatten() {
            endpoint = endpoint.env(variable, variables.expand(&value.0)?);
        }
        endpoint.directory = self.cwd.as_deref().map(|folder| variables.expand(folder)).transpose()?.map(Into::into);
        Ok(endpoint)
    }

    fn as_url(&self, name: &str, url: &str, variables: &Variables) -> Result<Endpoint, String> {
        let is_unsupported = |kind: &&str| *kind != "remote" && !kind.to_lowercase().contains("http");
        if let Some(transport) = self.transport.as_deref().filter(is_unsupported) {
            return Err(format!(
                "the transport `{transport}` is not supported: use the server's Streamable HTTP address"
            ));
        }
        let mut endpoint = Endpoint::url(name, variables.expand(url)?);
        for (header, value) in self.headers.iter().flatten() {
            endpoint = endpoint.header(header, variables.expand(&value.0)?);
        }
        for (header, variable) in self.headers_from_variables.iter().flatten() {
            endpoint = endpoint.header(header, from_environment(&variable.0)?);
        }
        if let Some(variable) = &self.token_variable {
            endpoint = endpoint.header("Authorization", format!("Bearer {}", from_environment(variable)?));
        }
        Ok(endpoint)
    }
}

/// Text, which people write without quotes when it is a port or a switch.
struct Scalar(String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            // A fraction would lose its spelling, as the version 1.10 would.
            other if other.is_i64() || other.is_u64() || other.is_boolean() => Ok(Self(other.to_string())),
            _ => Err(D::Error::custom("expected a string")),
        }
    }
}

struct Seconds(Duration);

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let span = Duration::try_from_secs_f64(f64::deserialize(deserializer)?).ok().filter(|span| !span.is_zero());
        span.map(Self).ok_or_else(|| D::Error::custom("expected a number of seconds above zero"))
    }
}
