//! A serde deserializer over a tape. It reads as serde_json does, but follows a plan's hints, knows the place of an
//! error, and makes the changes that a pass asks for.

use std::any::type_name;
use std::borrow::Cow;

use serde::de::value::{MapAccessDeserializer, StrDeserializer, UnitDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::complaint::Complaint;
use super::pass::{Change, Pass, Seen};
use super::plan::Hint;
use crate::json::{Decimal, Item, Kind, Tape};

/// A value that next to no type takes: bytes that are not text.
const POISON: &[u8] = &[0xff];
const BEYOND_96_BITS: &str = "1000000000000000000000000000000";

/// Decodes a type and drops the value.
pub(super) type Attempt = fn(Reader<'_>) -> Result<(), Complaint>;
/// Decodes a type, and may keep the value.
pub(super) type Keep<'k> = &'k mut dyn FnMut(Reader<'_>) -> Result<(), Complaint>;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    item: Item<'a>,
    pass: &'a Pass<'a>,
    is_key: bool,
    /// It stands for a member that was not sent: this key, with poison as its value.
    intruder: Option<&'static str>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(item: Item<'a>, pass: &'a Pass<'a>) -> Self {
        Self { item, pass, is_key: false, intruder: None }
    }

    fn hint(self) -> Option<Hint> {
        self.pass.hints.get(&self.item.at()).copied()
    }

    fn is_poison(self) -> bool {
        !self.is_key && (self.intruder.is_some() || self.pass.change_of(self.item) == Change::Poison)
    }

    fn members(self) -> Members<'a> {
        let mut shown: Vec<_> =
            self.pass.members(self.item).into_iter().map(|item| Self::new(item, self.pass)).collect();
        if let Some(last) = shown.last().copied()
            && let Change::RepeatAfter(key) = self.pass.change_of(last.item)
        {
            shown.insert(0, Self { intruder: Some(key), ..last });
        }
        Members { shown: shown.into_iter(), value: None }
    }

    fn read<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, Complaint> {
        match seed.deserialize(self) {
            Ok(value) => Ok(value),
            Err(complaint) => Err(self.refused(complaint, type_name::<S::Value>())),
        }
    }

    fn refused(self, complaint: Complaint, wanted: &str) -> Complaint {
        if self.is_poison() {
            let seen = self.pass.seen.get();
            self.pass.seen.set(Seen { refused: true, is_bare_option: seen.outer_option == wanted, ..seen });
        }
        complaint.placed(self.item.at() + u32::from(self.is_key))
    }

    /// Whether an `Option` of this name has a value. Of two in a row, `null` is a value of the outer.
    fn is_some(self, option: &'static str) -> bool {
        if self.is_poison() {
            let seen = self.pass.seen.get();
            let outer_option = if seen.options == 0 { option } else { seen.outer_option };
            self.pass.seen.set(Seen { options: seen.options.saturating_add(1), outer_option, ..seen });
        }
        let opening = type_name::<Option<()>>().trim_end_matches("()>");
        self.is_poison()
            || self.item.kind() != Kind::Null
            || option.strip_prefix(opening).is_some_and(|inner| inner.starts_with(opening))
    }

    fn scalar(self) -> Scalar<'a> {
        let text = self.item.text();
        match (self.item.kind(), self.hint()) {
            _ if self.is_poison() => Scalar::Poison,
            _ if let Some(key) = self.intruder => Scalar::Text(key.into()),
            _ if self.pass.change_of(self.item) == Change::Enlarge => Scalar::Text(BEYOND_96_BITS.into()),
            (Kind::Number, Some(Hint::Decimal)) => Scalar::Text(Decimal::plain(text).into()),
            (_, Some(Hint::Formatted(format))) if !self.pass.genuine.contains(&self.item.at()) => {
                Scalar::Text(format.example.into())
            }
            (Kind::String, _) => Scalar::Text(self.item.string()),
            (Kind::Number, _) => Scalar::of_literal(text),
            (Kind::Boolean, _) => Scalar::Boolean(text == "true"),
            _ => Scalar::Null,
        }
    }

    fn visit<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Complaint> {
        match self.item.kind() {
            Kind::Array if !self.is_poison() => {
                let mut items = self.members();
                let value = visitor.visit_seq(&mut items)?;
                if items.shown.len() == 0 {
                    Ok(value)
                } else {
                    Err(Complaint::custom("invalid length: too many items"))
                }
            }
            Kind::Object if !self.is_poison() => visitor.visit_map(&mut self.members()),
            _ => self.scalar().visit(visitor),
        }
    }

    /// The literal for a type that asks for a number or a boolean. A key holds it in quotes.
    fn literal(self) -> Option<&'a str> {
        let text = self.item.text();
        match self.item.kind() {
            _ if self.is_poison() => None,
            // Only in its one spelling, or `"01"` would overwrite `"1"`.
            Kind::String if self.is_key => text.get(1..text.len() - 1).filter(|inner| Tape::validate(inner).is_ok()),
            kind => (kind == Kind::Number).then_some(text),
        }
    }
}

enum Scalar<'a> {
    Null,
    Boolean(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(Cow<'a, str>),
    Poison,
}

impl<'a> Scalar<'a> {
    fn of_literal(text: &'a str) -> Self {
        let finite = || text.parse().ok().filter(|float: &f64| float.is_finite());
        let signed = || text.parse().ok().filter(|integer| *integer != 0).map(Self::Signed);
        let number = text.parse().ok().map(Self::Unsigned).or_else(signed).or_else(|| finite().map(Self::Float));
        number.or(text.parse().ok().map(Self::Boolean)).unwrap_or(Self::Text(text.into()))
    }

    fn visit<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Complaint> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Boolean(value) => visitor.visit_bool(value),
            Self::Unsigned(value) => visitor.visit_u64(value),
            Self::Signed(value) => visitor.visit_i64(value),
            Self::Float(value) => visitor.visit_f64(value),
            Self::Text(Cow::Borrowed(text)) => visitor.visit_borrowed_str(text),
            Self::Text(text) => visitor.visit_str(&text),
            Self::Poison => visitor.visit_bytes(POISON),
        }
    }
}

macro_rules! by_literal {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Complaint> {
            self.literal().map_or_else(|| self.scalar(), Scalar::of_literal).visit(visitor)
        }
    )*};
}

/// For types that an `f64`, `i64` or `u64` on the way would round.
macro_rules! by_parsing {
    ($($method:ident => $visit:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Complaint> {
            match self.literal().map(str::parse) {
                Some(Ok(number)) => visitor.$visit(number),
                Some(Err(_)) => Err(Complaint::custom("the number is out of range")),
                None => self.scalar().visit(visitor),
            }
        }
    )*};
}

macro_rules! by_kind {
    ($($method:ident($($unused:ty),*))*) => {$(
        fn $method<V: Visitor<'a>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Complaint> {
            self.visit(visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for Reader<'a> {
    type Error = Complaint;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Complaint> {
        match self.hint() {
            Some(Hint::Json) if !self.is_poison() => serde_json::Deserializer::from_str(self.item.text())
                .deserialize_any(visitor)
                .map_err(Complaint::of_json),
            Some(Hint::PresentNull) if !self.is_poison() => visitor.visit_some(UnitDeserializer::new()),
            Some(Hint::Integer) => self.deserialize_i64(visitor),
            _ => self.visit(visitor),
        }
    }

    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Complaint> {
        match self.hint() {
            Some(Hint::Integer) => self.deserialize_i64(visitor),
            _ => self.scalar().visit(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Complaint> {
        if self.is_some(type_name::<V::Value>()) { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, name: &'static str, visitor: V) -> Result<V::Value, Complaint> {
        // That is how a `RawValue` asks for its text.
        if crate::json::is_reserved_key(name) && !self.is_poison() {
            let mut json = serde_json::Deserializer::from_str(self.item.text());
            return json.deserialize_newtype_struct(name, visitor).map_err(Complaint::of_json);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Complaint> {
        match self.scalar() {
            Scalar::Text(name) => visitor.visit_enum(StrDeserializer::new(&name)),
            Scalar::Null if self.item.kind() == Kind::Object => {
                visitor.visit_enum(MapAccessDeserializer::new(&mut self.members()))
            }
            other => other.visit(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Complaint> {
        visitor.visit_unit()
    }

    by_literal! {
        deserialize_bool deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f64
    }

    by_parsing! { deserialize_i128 => visit_i128 deserialize_u128 => visit_u128 deserialize_f32 => visit_f32 }

    by_kind! {
        deserialize_char() deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_unit() deserialize_unit_struct(&'static str) deserialize_seq() deserialize_tuple(usize)
        deserialize_tuple_struct(&'static str, usize) deserialize_map()
        deserialize_struct(&'static str, &'static [&'static str])
    }
}

struct Members<'a> {
    shown: std::vec::IntoIter<Reader<'a>>,
    /// The value whose key was just read.
    value: Option<Reader<'a>>,
}

impl<'a> SeqAccess<'a> for Members<'a> {
    type Error = Complaint;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Complaint> {
        let Some(item) = self.shown.next() else { return Ok(None) };
        item.read(seed).map(Some)
    }
}

impl<'a> MapAccess<'a> for Members<'a> {
    type Error = Complaint;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Complaint> {
        self.value = self.shown.next();
        let Some(value) = self.value else { return Ok(None) };
        Reader { item: value.item.key(), is_key: true, ..value }.read(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Complaint> {
        let Some(value) = self.value.take() else { return Err(Complaint::custom("a value was read before its key")) };
        value.read(seed)
    }
}
