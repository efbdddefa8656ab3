//! Finds a variant of an `untagged` enum that would take a later one's values, and drop some of their keys.

use std::collections::HashSet;

use serde_json::Value;

use crate::schema::document::Address;
use crate::schema::keywords::names;
use crate::schema::kinds::Kinds;
use crate::schema::query::{branches, kinds, resolved};

/// It needs the schema before its objects are closed, when only `deny_unknown_fields` has closed any.
pub(super) fn shadowed(schema: &Value, definitions: &Value) -> Option<String> {
    let variants = branches(schema, "anyOf");
    let mut pairs = (0..variants.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
    pairs.find_map(|(earlier, later)| {
        let mut reading = Reading { definitions, open: HashSet::new() };
        let Fate::Drops(key) = reading.of(&variants[earlier], &variants[later]) else { return None };
        let key = key.map_or("its other keys".into(), |key| format!("`{key}`"));
        let (earlier, later) = (earlier + 1, later + 1);
        Some(format!(
            "serde would read variant {later} of this untagged enum as variant {earlier}, and drop {key}: put the \
             variant with more fields first, or add `#[serde(deny_unknown_fields)]` to the enum and its structs"
        ))
    })
}

/// The worst that one type's decoder can do to another's values.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fate<'s> {
    Refuses,
    Keeps,
    /// A field, or the free keys of a map.
    Drops(Option<&'s str>),
}

struct Reading<'s> {
    definitions: &'s Value,
    /// The pairs being compared, which recursive types meet again.
    open: HashSet<(Address, Address)>,
}

impl<'s> Reading<'s> {
    fn of(&mut self, decoder: &'s Value, sent: &'s Value) -> Fate<'s> {
        let [decoder, sent] = [decoder, sent].map(|schema| resolved(schema, self.definitions).unwrap_or(schema));
        // A type's faults with its own values are found where it is defined.
        if decoder == sent || !self.open.insert((decoder, sent)) {
            return Fate::Keeps;
        }
        let fate = self.compare(decoder, sent);
        self.open.remove(&(decoder as Address, sent as Address));
        fate
    }

    fn compare(&mut self, decoder: &'s Value, sent: &'s Value) -> Fate<'s> {
        let choices = |schema: &'s Value| {
            let is_bare = schema.get("properties").is_none();
            [branches(schema, "anyOf"), branches(schema, "oneOf")].into_iter().find(|list| is_bare && !list.is_empty())
        };
        let worst = match (choices(decoder), choices(sent)) {
            (_, Some(values)) => values.iter().map(|sent| self.of(decoder, sent)).max(),
            (Some(decoders), _) => {
                decoders.iter().map(|decoder| self.of(decoder, sent)).find(|fate| *fate != Fate::Refuses)
            }
            _ => return self.compare_plain(decoder, sent),
        };
        worst.unwrap_or(Fate::Refuses)
    }

    fn compare_plain(&mut self, decoder: &'s Value, sent: &'s Value) -> Fate<'s> {
        let shared = kinds(decoder, self.definitions) & kinds(sent, self.definitions);
        let listed = |schema: &'s Value| {
            schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice))
        };
        let lists_differ = listed(decoder)
            .zip(listed(sent))
            .is_some_and(|(ours, theirs)| !ours.iter().any(|one| theirs.contains(one)));
        let formats_differ = shared == Kinds::STRING
            && decoder.get("format").zip(sent.get("format")).is_some_and(|(ours, theirs)| ours != theirs);
        if shared == Kinds::NONE || lists_differ || formats_differ {
            return Fate::Refuses;
        }
        if shared.meets(Kinds::OBJECT) {
            let fate = self.compare_objects(decoder, sent);
            return if shared == Kinds::OBJECT { fate } else { fate.max(Fate::Keeps) };
        }
        let positions = branches(decoder, "prefixItems").iter().zip(branches(sent, "prefixItems"));
        let items = positions.chain(decoder.get("items").zip(sent.get("items")));
        items.map(|(decoder, sent)| self.of(decoder, sent)).fold(Fate::Keeps, Fate::max)
    }

    fn compare_objects(&mut self, decoder: &'s Value, sent: &'s Value) -> Fate<'s> {
        let others = |schema: &'s Value| schema.get("additionalProperties").or(schema.get("unevaluatedProperties"));
        let sends_others = others(sent).is_some_and(|rest| *rest != false);
        let needed = names(decoder.get("required"));
        if !sends_others && needed.iter().any(|name| sent["properties"].get(name).is_none()) {
            return Fate::Refuses;
        }
        let is_struct = decoder["type"] == "object" && others(decoder).is_none() && decoder.get("oneOf").is_none();
        let map_fits = |reading: &mut Self, name: &&str| {
            let value = sent["properties"].get(name).or(others(sent));
            value.is_some_and(|value| reading.of(&decoder["properties"][name], value) != Fate::Refuses)
        };
        if sends_others && !needed.iter().all(|name| map_fits(self, name)) {
            return Fate::Refuses;
        }
        let mut fate = if is_struct && sends_others { Fate::Drops(None) } else { Fate::Keeps };
        let always_sent = names(sent.get("required"));
        for (name, value) in sent["properties"].as_object().into_iter().flatten() {
            let of_field = match decoder["properties"].get(name).or(others(decoder)) {
                Some(Value::Bool(false)) => Fate::Refuses,
                Some(field) => self.of(field, value),
                None if is_struct => Fate::Drops(Some(name)),
                None => Fate::Keeps,
            };
            if of_field == Fate::Refuses && [&needed, &always_sent].iter().any(|list| list.contains(&name.as_str())) {
                return Fate::Refuses;
            }
            fate = fate.max(of_field);
        }
        fate
    }
}
