//! The `mcpServers` file that MCP clients share. Keys of other programs are passed over, but for those that leave tools out.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use super::endpoint::{Address, Endpoint};
use super::overrides::{Override, Span};
use crate::printable::printable;

/// A fault in an `mcpServers` file. `Display` names the place.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", printable(.0))]
pub struct ConfigError(String);

#[derive(Deserialize)]
#[serde(expecting = "an object with `mcpServers`")]
struct File {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: InOrder<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with `command` or `url`")]
struct Entry {
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<String>,
    args: Option<Vec<String>>,
    env: Option<BTreeMap<String, Scalar>>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: Option<BTreeMap<String, Scalar>>,
    disabled: Option<bool>,
    enabled: Option<bool>,
    inherit_env: Option<bool>,
    prefix: Option<String>,
    trust_hints: Option<bool>,
    startup_timeout: Option<Span>,
    overrides: Option<InOrder<Override>>,
    include_tools: Option<Vec<String>>,
    exclude_tools: Option<Vec<String>>,
    disabled_tools: Option<Vec<String>>,
    #[serde(flatten)]
    foreign: BTreeMap<String, IgnoredAny>,
}

/// The keys that restrict. One that is misspelt must not pass for another program's.
const RESTRICTING: [&str; 6] = ["disabled", "enabled", "overrides", "includeTools", "excludeTools", "disabledTools"];

impl Endpoint {
    /// Reads the text of an `mcpServers` file, leaving out disabled entries.
    ///
    /// `${NAME}` and `${NAME:-default}` stand for this process's variables. An entry that names an
    /// unset one, or a transport that is not supported, is [skipped](super::Client::skipped) on connecting.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, ConfigError> {
        let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let file: File = serde_path_to_error::deserialize(&mut json).map_err(|error| ConfigError(error.to_string()))?;
        json.end().map_err(|error| ConfigError(error.to_string()))?;
        let is_on = |entry: &Entry| entry.disabled != Some(true) && entry.enabled != Some(false);
        file.servers.0.into_iter().filter(|(_, entry)| is_on(entry)).map(|(name, entry)| entry.named(name)).collect()
    }
}

impl Entry {
    fn named(self, name: String) -> Result<Endpoint, ConfigError> {
        for key in self.foreign.keys() {
            let is_near = |ours: &&str| strsim::osa_distance(&key.to_lowercase(), &ours.to_lowercase()) <= 1;
            if let Some(meant) = RESTRICTING.into_iter().find(is_near) {
                return Err(ConfigError(format!("mcpServers.{name}: unknown key `{key}`: write `{meant}`")));
            }
        }
        let located = match (&self.command, &self.url) {
            (Some(command), None) => self.as_command(&name, command),
            (None, Some(url)) => self.as_url(&name, url),
            _ => return Err(ConfigError(format!("mcpServers.{name}: expected either `command` or `url`"))),
        };
        let mut endpoint = located.unwrap_or_else(|reason| Endpoint::new(name, Address::Unusable(reason)));
        endpoint.inherits_environment = self.inherit_env.unwrap_or_default();
        endpoint.trusts_hints = self.trust_hints.unwrap_or_default();
        endpoint.prefix = self.prefix.unwrap_or(endpoint.prefix);
        endpoint.startup_timeout = self.startup_timeout.map_or(endpoint.startup_timeout, |span| span.0);
        endpoint.included = self.include_tools;
        endpoint.excluded = self.exclude_tools.into_iter().chain(self.disabled_tools).flatten().collect();
        endpoint.expected.extend(endpoint.excluded.iter().map(|name| WildMatch::new(name)));
        for (pattern, settings) in self.overrides.into_iter().flat_map(|overrides| overrides.0) {
            let pattern = WildMatch::new(&pattern);
            if !settings.for_later_tools {
                endpoint.expected.push(pattern.clone());
                endpoint.guarded.extend((settings.approval == Some(true)).then(|| pattern.clone()));
            }
            endpoint =
                endpoint.adjust(move |name, tool| if pattern.matches(name) { settings.apply(tool) } else { tool });
        }
        Ok(endpoint)
    }

    fn as_command(&self, name: &str, command: &str) -> Result<Endpoint, String> {
        let mut endpoint = Endpoint::command(name, expand(command)?);
        for argument in self.args.iter().flatten() {
            endpoint = endpoint.args([expand(argument)?]);
        }
        for (variable, value) in self.env.iter().flatten() {
            endpoint = endpoint.env(variable, expand(&value.0)?);
        }
        endpoint.directory = self.cwd.as_deref().map(expand).transpose()?.map(Into::into);
        Ok(endpoint)
    }

    fn as_url(&self, name: &str, url: &str) -> Result<Endpoint, String> {
        if let Some(transport) = self.transport.as_deref().filter(|kind| !kind.to_lowercase().contains("http")) {
            return Err(format!(
                "the transport `{transport}` is not supported: use the server's Streamable HTTP address"
            ));
        }
        let mut endpoint = Endpoint::url(name, expand(url)?);
        for (header, value) in self.headers.iter().flatten() {
            endpoint = endpoint.header(header, expand(&value.0)?);
        }
        Ok(endpoint)
    }
}

/// Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`. Values are not searched again.
fn expand(mut text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((reference, after)) = rest.split_once('}')
    {
        let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, or)| (name, Some(or)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let set = std::env::var(name).ok().filter(|value| !value.is_empty() || default.is_none());
        let value = set.as_deref().or(default).ok_or_else(|| format!("the variable `{name}` is not set"))?;
        expanded.extend([before, value]);
        text = after;
    }
    Ok(expanded + text)
}

/// Text, which people write without quotes when it is a port or a switch.
struct Scalar(String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Ok(Self(text)),
            other if other.is_number() || other.is_boolean() => Ok(Self(other.to_string())),
            _ => Err(D::Error::custom("expected a string")),
        }
    }
}

/// An object's entries as they were written. A repeated key is an error.
struct InOrder<T>(Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for InOrder<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(PhantomData))
    }
}

struct Entries<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
    type Value = InOrder<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with an entry for each name")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut entries, mut seen) = (Vec::new(), std::collections::HashSet::new());
        while let Some(key) = map.next_key::<String>()? {
            if !seen.insert(key.clone()) {
                return Err(A::Error::custom(format_args!("the name `{key}` appears twice")));
            }
            entries.push((key, map.next_value()?));
        }
        Ok(InOrder(entries))
    }
}
