//! A JSON object whose members are parsed only when asked for.
//!
//! Arguments must reach the checker as the text that was sent. Passing them through
//! [`Value`] would hide repeated keys, round long numbers, and fail the whole response
//! over one call that nests too deeply.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::error::{ReadError, quote};
use super::meter::Meter;

/// No API has an object of its own that comes near this. Arguments are not read as objects here.
const MOST_MEMBERS: usize = 10_000;

/// One JSON document of a response, and where it stands there.
#[derive(Clone, Copy)]
pub(crate) struct Document<'a> {
    pub text: &'a str,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    /// It follows this many lines.
    AfterLines(usize),
    /// It is the data of the server-sent event with this number, counted from one.
    Event(usize),
}

impl<'a> Document<'a> {
    /// Parses `part`, which is a slice of the document's text.
    pub fn parse<T: Deserialize<'a>>(self, part: &'a str) -> Result<T, ReadError> {
        serde_json::from_str(part).map_err(|error| self.error_in(part, &error))
    }

    pub fn object(self, part: &'a str) -> Result<Object<'a>, ReadError> {
        Ok(Object { document: self, text: part, members: self.parse::<Members<'a>>(part)?.0 })
    }

    /// The object that `part` begins with, and what follows it, in one pass over what may be most of a response.
    pub fn leading_object(self, part: &'a str) -> Option<(Object<'a>, &'a str)> {
        let mut values = serde_json::Deserializer::from_str(part).into_iter();
        let Members(members) = values.next()?.ok()?;
        let (text, rest) = part.split_at_checked(values.byte_offset())?;
        Some((Object { document: self, text: text.trim_start(), members }, rest))
    }

    /// The objects of a valid array, one at a time. Listing its items first could take several times its size.
    pub fn objects(self, array: &'a str) -> impl Iterator<Item = Result<Object<'a>, ReadError>> + use<'a> {
        let mut rest = array;
        std::iter::from_fn(move || {
            let after_mark = rest.trim_start().strip_prefix(['[', ','])?;
            if let Some((object, after)) = self.leading_object(after_mark) {
                rest = after;
                return Some(Ok(object));
            }
            let mut items = serde_json::Deserializer::from_str(after_mark).into_iter::<&RawValue>();
            let item = items.next()?.ok()?;
            rest = after_mark.get(items.byte_offset()..)?;
            Some(self.object(item.get()))
        })
    }

    pub fn error_in(self, part: &str, error: &serde_json::Error) -> ReadError {
        let described = error.to_string();
        let cause = described.rsplit_once(" at line ");
        let cause = cause.map_or(described.as_str(), |(cause, _)| cause);
        let (line, column) = self.start_of(part);
        let place = match error.line() {
            0 | 1 => (line, column + error.column()),
            lines => (line + lines - 1, error.column()),
        };
        self.error_at(place, cause)
    }

    /// The line on which `part` starts, and the bytes before it on that line.
    fn start_of(self, part: &str) -> (usize, usize) {
        let offset = (part.as_ptr().addr()).saturating_sub(self.text.as_ptr().addr());
        let before = self.text.get(..offset).unwrap_or_default();
        let column = before.rsplit('\n').next().map_or(0, str::len);
        (before.matches('\n').count() + 1, column)
    }

    fn error_at(self, (line, column): (usize, usize), cause: &str) -> ReadError {
        let cause = quote(cause);
        ReadError::malformed(match self.origin {
            Origin::AfterLines(lines) => format!("{cause} at line {} column {column}", lines + line),
            Origin::Event(event) => format!("{cause} in event {event}, line {line} column {column}"),
        })
    }
}

struct Members<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(BTreeMap::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, member)) = map.next_entry()? {
            self.0.insert(key, member);
            if self.0.len() > MOST_MEMBERS {
                return Err(A::Error::custom(format_args!("an object has more than {MOST_MEMBERS} members")));
            }
        }
        Ok(self)
    }
}

/// Every accessor treats `null` as absent.
pub(crate) struct Object<'a> {
    document: Document<'a>,
    text: &'a str,
    members: BTreeMap<String, &'a RawValue>,
}

impl<'a> Object<'a> {
    pub fn raw(&self, key: &str) -> Option<&'a str> {
        let text = self.members.get(key).map(|member| member.get());
        text.filter(|text| *text != "null")
    }

    pub fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    /// Whether the member is an array or an object, by its first bracket.
    pub fn opens(&self, key: &str, bracket: char) -> bool {
        self.raw(key).is_some_and(|text| text.starts_with(bracket))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    pub fn get<T: Deserialize<'a>>(&self, key: &str) -> Result<Option<T>, ReadError> {
        let member = self.raw(key);
        member.map(|text| self.document.parse(text)).transpose()
    }

    /// A string member, unless it is empty: some servers write `""` for what they leave out.
    pub fn string(&self, key: &str) -> Result<Option<String>, ReadError> {
        Ok(self.get::<String>(key)?.filter(|text| !text.is_empty()))
    }

    /// A member that is only looked at, so that another type in its place is no fault.
    pub fn label(&self, key: &str) -> Option<String> {
        let label = serde_json::from_str::<String>(self.raw(key)?).ok();
        label.filter(|text| !text.is_empty())
    }

    /// A call's id. A few servers number their calls.
    pub fn id(&self, key: &str) -> Result<Option<String>, ReadError> {
        match self.raw(key) {
            Some(digits) if digits.parse::<i64>().is_ok() => Ok(Some(digits.to_owned())),
            _ => self.string(key),
        }
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.raw(key) == Some("true")
    }

    pub fn object(&self, key: &str) -> Result<Option<Self>, ReadError> {
        let member = self.raw(key);
        member.map(|text| self.document.object(text)).transpose()
    }

    /// The objects of an array, parsed one at a time so that a limit can stop the reading early.
    pub fn objects(&self, key: &str) -> Result<impl Iterator<Item = Result<Self, ReadError>> + use<'a>, ReadError> {
        let array = self.raw(key).unwrap_or("[]");
        if !array.starts_with('[') {
            self.document.parse::<Vec<&RawValue>>(array)?;
        }
        Ok(self.document.objects(array))
    }

    /// Argument text, whether it was sent inside a string or as JSON.
    pub fn arguments(&self, key: &str) -> Result<String, ReadError> {
        match self.raw(key) {
            Some(text) if text.starts_with('"') => self.document.parse(text),
            text => Ok(text.unwrap_or_default().to_owned()),
        }
    }

    /// A member, parsed in full.
    pub fn value(&self, key: &str, meter: &mut Meter) -> Result<Option<Value>, ReadError> {
        self.raw(key).map_or(Ok(()), |text| meter.spend_on(text))?;
        self.get(key)
    }

    /// All members but those named, parsed in full. It costs one for the object, and one for each key and value.
    pub fn without(&self, keys: &[&str], meter: &mut Meter) -> Result<Map<String, Value>, ReadError> {
        meter.spend(1)?;
        let parse = |(key, member): (&String, &&'a RawValue)| {
            meter.spend(1).and_then(|()| meter.spend_on(member.get()))?;
            Ok((key.clone(), self.document.parse(member.get())?))
        };
        self.members.iter().filter(|(key, _)| !keys.contains(&key.as_str())).map(parse).collect()
    }

    /// An object that is only looked at, as a [label](Self::label) is.
    pub fn aside(&self, key: &str) -> Option<Self> {
        self.object(key).ok().flatten()
    }

    /// A count of tokens, by its path. Anything else in its place is no fault.
    pub fn count(&self, path: &[&str]) -> Option<u64> {
        match path {
            [] => None,
            [key] => self.raw(key).and_then(|digits| digits.strip_suffix(".0").unwrap_or(digits).parse().ok()),
            [key, rest @ ..] => self.aside(key)?.count(rest),
        }
    }

    /// Whether the member is a list with something in it.
    pub fn lists(&self, key: &str) -> bool {
        self.raw(key).and_then(|list| list.strip_prefix('[')).is_some_and(|items| !items.trim_start().starts_with(']'))
    }

    /// Respells snake-case keys, and drops null members that a saved object lists in full.
    pub fn camel_cased(mut self) -> Self {
        let respelt = |key: String| {
            let mut words = key.split('_');
            let mut camel = words.next().unwrap_or_default().to_owned();
            for mut letters in words.map(str::chars) {
                camel.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
            }
            camel
        };
        // `null` is how JSON for protocol buffers writes a `nullValue`.
        self.members.retain(|key, member| member.get() != "null" || key == "nullValue");
        self.members = self.members.into_iter().map(|(key, member)| (respelt(key), member)).collect();
        self
    }

    /// An error that points at this object.
    pub fn fault(&self, cause: &str) -> ReadError {
        let (line, column) = self.document.start_of(self.text);
        self.document.error_at((line, column + 1), cause)
    }
}

impl Display for Object<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.text)
    }
}

/// Appends to a string member, which need not exist yet.
pub(crate) fn append(members: &mut Map<String, Value>, key: &str, piece: &str) {
    match members.get_mut(key) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(members.insert(key.to_owned(), piece.into())),
    }
}
