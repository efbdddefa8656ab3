//! Decodes and writes a generated argument struct.

use super::property::Property;
use schemars::JsonSchema;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, Visitor};
use std::fmt;
use std::marker::PhantomData;

/// A generated argument struct.
pub trait Arguments: Sized {
    fn from_map<'de, M: MapAccess<'de>>(map: M) -> Result<Self, M::Error>;
}

/// Every use of a parameter's type goes through this one trait, so an unfit type is one error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's parameter",
    label = "needs `Deserialize` and `JsonSchema`",
    note = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to the type",
    note = "if it has both, its schemars may not be version 1: derive `toolwright::schemars::JsonSchema` with `#[schemars(crate = \"toolwright::schemars\")]`",
    note = "if the model is not meant to send this value, mark the parameter `#[state]` or `#[context]`"
)]
pub trait Parameter: Sized {
    fn property(name: &'static str) -> Property;
    fn fill<'de, M: MapAccess<'de>>(slot: &mut Option<Self>, name: &'static str, map: &mut M) -> Result<(), M::Error>;
    fn finish<E: de::Error>(slot: Option<Self>, name: &'static str) -> Result<Self, E>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Parameter for T {
    fn property(name: &'static str) -> Property {
        // Asking the decoder keeps `required` true to it, whatever the type is called.
        let required = Self::finish::<de::value::Error>(None, name).is_err();
        Property::new(name, required, |generator| generator.subschema_for::<T>())
    }

    fn fill<'de, M: MapAccess<'de>>(slot: &mut Option<Self>, name: &'static str, map: &mut M) -> Result<(), M::Error> {
        if slot.is_some() {
            return Err(de::Error::duplicate_field(name));
        }
        *slot = Some(map.next_value()?);
        Ok(())
    }

    fn finish<E: de::Error>(slot: Option<Self>, name: &'static str) -> Result<Self, E> {
        slot.map_or_else(|| T::deserialize(Absent(name, PhantomData)), Ok)
    }
}

/// Lets `default = "text"` serve a `String`, a `PathBuf` and the like.
#[diagnostic::on_unimplemented(
    message = "text cannot be the default of a `{Self}`",
    label = "write a value of the parameter's type"
)]
pub trait FromText {
    fn from_text(text: &'static str) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: From<&'static str>> FromText for T {
    fn from_text(text: &'static str) -> Self {
        text.into()
    }
}

pub fn decode<'de, A: Arguments, D: Deserializer<'de>>(input: D) -> Result<A, D::Error> {
    // `deserialize_struct` would take an array too, and is much more code for each tool.
    input.deserialize_map(Object(PhantomData))
}

pub fn next_field<'de, M: MapAccess<'de>>(
    map: &mut M,
    fields: &'static [&'static str],
) -> Result<Option<&'static str>, M::Error> {
    map.next_key_seed(FieldName(fields))
}

/// Adds a member to the inside of a JSON object.
pub fn write_field(members: &mut String, name: &str, value: &impl serde::Serialize) -> serde_json::Result<()> {
    let comma = if members.is_empty() { "" } else { "," };
    members.extend([comma, &serde_json::to_string(name)?, ":", &crate::json::to_text(value)?]);
    Ok(())
}

struct Object<A>(PhantomData<A>);

impl<'de, A: Arguments> Visitor<'de> for Object<A> {
    type Value = A;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object of arguments")
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<A, M::Error> {
        A::from_map(map)
    }
}

struct FieldName(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for FieldName {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        input.deserialize_identifier(self)
    }
}

impl Visitor<'_> for FieldName {
    type Value = &'static str;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the name of an argument")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
        let known = self.0.iter().find(|field| **field == name);
        known.copied().ok_or_else(|| E::unknown_field(name, self.0))
    }
}

/// Stands in for a field that was not sent: `None` to an option, an error to any other type.
struct Absent<E>(&'static str, PhantomData<E>);

impl<'de, E: de::Error> Deserializer<'de> for Absent<E> {
    type Error = E;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, E> {
        Err(E::missing_field(self.0))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
