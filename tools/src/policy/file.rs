//! The file form: Cline's map of tool names, with `rules` and `defaultPermission` beside the names.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{DeserializeSeed, Error, MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer};

use super::part::{Entry, Part};

pub(super) fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Part, D::Error> {
    deserializer.deserialize_map(PolicyVisitor)
}

struct PolicyVisitor;

impl<'de> Visitor<'de> for PolicyVisitor {
    type Value = Part;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a policy: an object of `rules`, `defaultPermission` and tool names")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Part, A::Error> {
        let mut policy = Part::default();
        let mut seen = BTreeSet::new();
        while let Some(key) = map.next_key::<String>()? {
            if !seen.insert(key.clone()) {
                return Err(A::Error::custom(format_args!("the key {key:?} appears twice")));
            }
            match key.as_str() {
                "rules" => policy.rules = map.next_value()?,
                "$schema" => drop(map.next_value::<String>()?),
                "defaultPermission" => policy.default = map.next_value()?,
                name if name != "*" && name.contains(['*', '?']) => {
                    let hint = "is a pattern, and a key is `*` or an exact name: put it under `rules`";
                    return Err(A::Error::custom(format_args!("{name:?} {hint}")));
                }
                name => {
                    let entry = map.next_value_seed(EntryOf(name))?;
                    policy.entries.insert(key, entry);
                }
            }
        }
        Ok(policy)
    }
}

/// Reads a tool's entry. Its error names the key, which may well be a misspelt `rules`.
struct EntryOf<'a>(&'a str);

impl<'de> DeserializeSeed<'de> for EntryOf<'_> {
    type Value = Entry;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Entry, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for EntryOf<'_> {
    type Value = Entry;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.0;
        write!(f, "an object of `enabled` and `autoApprove`, as {key:?} is neither `rules` nor `defaultPermission`")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
        Entry::deserialize(MapAccessDeserializer::new(map))
    }
}
