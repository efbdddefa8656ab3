//! Tool definitions as they were accepted, kept in a file.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::encoding::unmarked;

/// What a model reads of a tool, and what `trustHints` acts on.
const PINNED: [&str; 5] = ["title", "description", "inputSchema", "outputSchema", "annotations"];

/// The names of tools, each with why it is withheld.
pub(super) type Withheld = HashMap<String, String>;

/// A file of the tool definitions that someone has accepted. Several processes may share it.
///
/// A server's first list is accepted as it is. After that, a tool that is new or has changed is
/// withheld until its [`Change`] is accepted. Give it to [`Endpoint::pins`](super::Endpoint::pins).
#[derive(Debug, Clone)]
pub struct Pins(PathBuf);

/// A definition that a server has listed, and that nobody has accepted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The name of the server's endpoint.
    pub server: String,
    /// The tool as the server names it.
    pub tool: String,
    /// The definition that was accepted, unless the tool is new.
    pub pinned: Option<Value>,
    /// The definition that the server gives now.
    pub listed: Value,
}

type Servers = BTreeMap<String, BTreeMap<String, Pin>>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pinned: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    listed: Option<Value>,
}

impl Pins {
    /// The file at `path`, which is made when a server first lists its tools.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The changes that wait to be accepted.
    pub fn changes(&self) -> io::Result<Vec<Change>> {
        let pins =
            self.read()?.into_iter().flat_map(|(server, tools)| tools.into_iter().map(move |it| (server.clone(), it)));
        Ok(pins
            .filter_map(|(server, (tool, Pin { pinned, listed }))| {
                Some(Change { server, tool, pinned, listed: listed? })
            })
            .collect())
    }

    /// Pins the definition that `change` holds, and no later one. Clients offer the tool within seconds.
    pub fn accept(&self, change: &Change) -> io::Result<()> {
        self.edit(|servers| {
            let pin = servers.entry(change.server.clone()).or_default().entry(change.tool.clone()).or_default();
            pin.listed.take_if(|listed| *listed == change.listed);
            pin.pinned = Some(change.listed.clone());
        })
    }

    /// Notes what differs. Pins that cannot be read vouch for nothing.
    pub(super) fn judge(&self, server: &str, definitions: &[Value]) -> Withheld {
        let named = || definitions.iter().filter_map(|definition| Some((definition["name"].as_str()?, definition)));
        let judged = self.edit(|servers| {
            let (is_first, mut withheld) = (!servers.contains_key(server), Withheld::new());
            let pins = servers.entry(server.to_owned()).or_default();
            for (name, definition) in named() {
                let listed =
                    Value::from_iter(PINNED.iter().filter_map(|key| Some((*key, definition.get(key)?.clone()))));
                let pin = pins.entry(name.to_owned()).or_default();
                if is_first {
                    pin.pinned.get_or_insert_with(|| listed.clone());
                }
                if pin.pinned.as_ref() != Some(&listed) {
                    let how = if pin.pinned.is_some() { "has changed" } else { "is new" };
                    let remedy = format!("`toolwright pins {}` shows the difference", self.0.display());
                    withheld.insert(name.to_owned(), format!("it {how} since the tools were pinned: {remedy}"));
                    pin.listed = Some(listed);
                } else if !withheld.contains_key(name) {
                    pin.listed = None;
                }
            }
            withheld
        });
        judged.unwrap_or_else(|error| named().map(|(name, _)| (name.to_owned(), error.to_string())).collect())
    }

    fn read(&self) -> io::Result<Servers> {
        let read = match fs::read_to_string(&self.0) {
            Ok(text) => serde_json::from_str(unmarked(&text)).map_err(io::Error::from),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Servers::new()),
            Err(error) => Err(error),
        };
        read.map_err(|error| self.fault("read", &error))
    }

    /// A file that needs no change is only read, so it may be one that this process cannot write.
    fn edit<T>(&self, change: impl Fn(&mut Servers) -> T) -> io::Result<T> {
        let changed = || {
            let before = self.read()?;
            let mut after = before.clone();
            let outcome = change(&mut after);
            Ok::<_, io::Error>((outcome, Some(after).filter(|after| *after != before)))
        };
        if let (outcome, None) = changed()? {
            return Ok(outcome);
        }
        let unwritable = |error| self.fault("written", &error);
        let lock = File::create(self.0.with_added_extension("lock")).map_err(unwritable)?;
        lock.lock().map_err(unwritable)?;
        let (outcome, after) = changed()?;
        after.map_or(Ok(()), |servers| replace(&self.0, &servers)).map_err(unwritable)?;
        Ok(outcome)
    }

    fn fault(&self, done: &str, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("the pins in {} could not be {done}: {error}", self.0.display()))
    }
}

fn replace(path: &Path, servers: &Servers) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    let mut file = File::create(&draft)?;
    writeln!(file, "{}", serde_json::to_string_pretty(servers)?)?;
    file.sync_all()?;
    fs::rename(draft, path)
}
