//! Second names for parameters whose own make an API refuse the whole request, such as `page[size]` or `$skip`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::keywords::{IN_PLACE, all_schemas, subschemas, subschemas_mut};
use super::normal::normal_form;
use crate::json::{Kind, Tape, fingerprint};

const LONGEST: usize = 64;

/// The aliases of a schema's top-level parameters, by the parameters' own names. Deeper names are not restricted.
#[derive(Debug, Default)]
pub(crate) struct Aliases(BTreeMap<String, String>);

fn is_legal_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')
}

fn is_legal(name: &str) -> bool {
    (1..=LONGEST).contains(&name.len()) && name.chars().all(is_legal_char)
}

fn declared(schema: &Value) -> impl Iterator<Item = &str> {
    schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str())
}

impl Aliases {
    pub fn of(schema: &Value) -> Self {
        let mut aliases = Self::default();
        if all_schemas(schema).all(|(_, schema)| declared(schema).all(is_legal)) {
            return aliases;
        }
        let normal = normal_form(schema);
        let (mut pending, mut own) = (vec![normal.as_ref().unwrap_or(schema)], BTreeSet::new());
        while let Some(schema) = pending.pop() {
            own.extend(declared(schema));
            pending
                .extend(IN_PLACE.iter().flat_map(|keyword| subschemas(keyword, &schema[keyword])).map(|found| found.1));
        }
        let mut taken: BTreeSet<_> = own.iter().map(|name| (*name).to_owned()).collect();
        for name in own.into_iter().filter(|name| !is_legal(name)) {
            let words: Vec<_> = name.split(|c| !is_legal_char(c)).filter(|word| !word.is_empty()).collect();
            let plain = words.join("_");
            let mut alias = plain.clone();
            while !is_legal(&alias) || !taken.insert(alias.clone()) {
                alias = format!("{plain:.55}_{:.8}", fingerprint(&[name, &alias]));
            }
            aliases.0.insert(name.into(), alias);
        }
        aliases
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each name with its alias.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, alias)| (name.as_str(), alias.as_str()))
    }

    /// Writes the aliases into the root of a schema, and into all that applies to the same object.
    pub fn apply(&self, schema: &mut Value) {
        let alias = |name: &str| self.0.get(name).map_or(name, String::as_str).to_owned();
        let rename_all = |list: &mut Value| {
            for name in list.as_array_mut().into_iter().flatten() {
                *name = name.as_str().map_or_else(|| name.clone(), |name| alias(name).into());
            }
        };
        for (keyword, value) in schema.as_object_mut().filter(|_| !self.is_empty()).into_iter().flatten() {
            match (keyword.as_str(), &mut *value) {
                ("required", list) => rename_all(list),
                ("properties" | "dependentRequired" | "dependentSchemas" | "dependencies", Value::Object(named)) => {
                    *named = std::mem::take(named).into_iter().map(|(name, value)| (alias(&name), value)).collect();
                    named.values_mut().for_each(rename_all);
                }
                _ => {}
            }
            if IN_PLACE.contains(&keyword.as_str()) {
                subschemas_mut(keyword, value).into_iter().for_each(|(_, part)| self.apply(part));
            }
        }
    }

    /// Arguments under the parameters' own names, if any came under an alias.
    pub fn restore(&self, text: &str) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let tape = Tape::parse(text).ok().filter(|tape| tape.root().kind() == Kind::Object)?;
        let names: BTreeMap<_, _> = self.iter().map(|(name, alias)| (alias, name)).collect();
        let mut restored = false;
        let members = tape.root().members().map(|(key, value)| {
            let name = names.get(&*key.string()).map(|name| Value::from(*name).to_string());
            restored |= name.is_some();
            format!("{}:{}", name.as_deref().unwrap_or(key.text()), value.text())
        });
        let members = members.collect::<Vec<_>>().join(",");
        restored.then(|| format!("{{{members}}}"))
    }
}
