//! An index of valid JSON text, in which every value still has its own spelling and place.

use super::{Decimal, lexemes};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use std::{borrow::Cow, collections::BTreeMap, fmt, sync::LazyLock};

/// The deepest nesting that serde_json reads.
pub(crate) const MAX_NESTING: usize = 127;

/// A key as one step of a JSON pointer, with its leading slash.
pub(crate) fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The values of a text in document order. A member's key comes just before its value.
pub(crate) struct Tape<'t> {
    text: &'t str,
    tokens: Vec<Token>,
}

/// Fields are 32 bits wide because a text can hold a value for every two bytes.
struct Token {
    start: u32,
    end: u32,
    /// The first token after this value and all that is in it.
    next: u32,
    parent: u32,
    /// How many tokens the parent held directly before this one.
    ordinal: u32,
}

/// One value on a tape.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    tape: &'a Tape<'a>,
    at: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl<'t> Tape<'t> {
    pub fn parse(text: &'t str) -> Result<Self, serde_json::Error> {
        Self::validate(text).map(|()| Self::of_valid(text))
    }

    /// Whether [`Tape::parse`] would take the text.
    pub fn validate(text: &str) -> Result<(), serde_json::Error> {
        if u32::try_from(text.len()).is_err() {
            return Err(Error::custom("the text is larger than 4 GiB"));
        }
        serde_json::from_str::<Anything>(text)?;
        // With `arbitrary_precision` serde_json takes a number of any size, and no verdict may depend on a feature.
        static TAKES_ANY_SIZE: LazyLock<bool> = LazyLock::new(|| serde_json::from_str::<Anything>("1e999").is_ok());
        if *TAKES_ANY_SIZE && lexemes(text).any(|(_, lexeme)| lexeme.parse().is_ok_and(f64::is_infinite)) {
            return Err(Error::custom("number out of range"));
        }
        Ok(())
    }

    /// Indexes text that serde_json has read or written.
    pub(super) fn of_valid(text: &'t str) -> Self {
        let mut tokens = Vec::<Token>::new();
        let mut open = Vec::<(u32, u32)>::new();
        for (start, lexeme) in lexemes(text) {
            let (at, end) = (tokens.len() as u32, (start + lexeme.len()) as u32);
            match lexeme {
                "," | ":" => {}
                "]" | "}" => {
                    if let Some(token) = open.pop().and_then(|(at, _)| tokens.get_mut(at as usize)) {
                        (token.end, token.next) = (end, at);
                    }
                }
                _ => {
                    let (parent, ordinal) = open.last().copied().unwrap_or_default();
                    tokens.push(Token { start: start as u32, end, next: at + 1, parent, ordinal });
                    if let Some((_, held)) = open.last_mut() {
                        *held += 1;
                    }
                    if matches!(lexeme, "[" | "{") {
                        open.push((at, 0));
                    }
                }
            }
        }
        Self { text, tokens }
    }

    pub fn root(&self) -> Item<'_> {
        self.item(0)
    }

    /// The value at a position that [`Item::at`] gave.
    pub fn item(&self, at: u32) -> Item<'_> {
        Item { tape: self, at }
    }

    /// The pointers of keys that an object has twice with different values, of which a `Value` keeps only the last.
    pub fn conflicting_keys(&self) -> impl Iterator<Item = String> {
        self.objects().flat_map(move |object| {
            let mut seen = BTreeMap::new();
            let conflicts = move |(key, value): &(Item<'_>, Item<'_>)| {
                let first = self.item(*seen.entry(key.string().into_owned()).or_insert(value.at));
                first.at != value.at && first.canonical() != value.canonical()
            };
            object.members().filter(conflicts).map(|(_, value)| value.pointer())
        })
    }

    pub fn objects(&self) -> impl Iterator<Item = Item<'_>> {
        let all = (0..self.tokens.len() as u32).map(|at| self.item(at));
        all.filter(|item| item.kind() == Kind::Object)
    }
}

impl<'a> Item<'a> {
    fn token(self) -> &'a Token {
        &self.tape.tokens[self.at as usize]
    }

    /// The position on the tape, which grows in document order.
    pub fn at(self) -> u32 {
        self.at
    }

    /// The value as it was written.
    pub fn text(self) -> &'a str {
        let Token { start, end, .. } = *self.token();
        self.tape.text.get(start as usize..end as usize).unwrap_or_default()
    }

    pub fn kind(self) -> Kind {
        match self.text().as_bytes().first() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'n') => Kind::Null,
            _ => Kind::Number,
        }
    }

    /// What a string holds, with its escapes read.
    pub fn string(self) -> Cow<'a, str> {
        let text = self.text();
        match text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
            Some(plain) if !plain.contains('\\') => plain.into(),
            _ => serde_json::from_str::<String>(text).unwrap_or_default().into(),
        }
    }

    pub fn parent(self) -> Option<Self> {
        (self.at > 0).then(|| self.tape.item(self.token().parent))
    }

    /// The key of a member's value.
    pub fn key(self) -> Self {
        self.tape.item(self.at.saturating_sub(1))
    }

    /// How many keys and values it consists of, itself included.
    pub fn size(self) -> usize {
        (self.token().next - self.at) as usize
    }

    /// Itself and all keys and values within it, in document order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.at..self.token().next).map(move |at| self.tape.item(at))
    }

    /// The items of an array, or the keys and values of an object in turn.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let within = move |at: u32| (at < self.token().next).then(|| self.tape.item(at));
        std::iter::successors(within(self.at + 1), move |child| within(child.token().next))
    }

    /// The members of an object, repeated keys included.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children();
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    pub fn pointer(self) -> String {
        let Some(parent) = self.parent() else { return String::new() };
        let step = match parent.kind() {
            Kind::Object => pointer_step(&self.key().string()),
            _ => format!("/{}", self.token().ordinal),
        };
        parent.pointer() + &step
    }

    /// The nearest `Value`. It is built by hand because serde_json gives some keys a meaning.
    pub fn to_value(self) -> Value {
        match self.kind() {
            Kind::Array => self.children().map(Self::to_value).collect(),
            Kind::Object => self.members().map(|(key, value)| (key.string(), value.to_value())).collect(),
            _ => serde_json::from_str(self.text()).unwrap_or_default(),
        }
    }

    /// Text that is equal exactly when the values are. Of repeated keys the last counts.
    pub fn canonical(self) -> String {
        let mut text = String::new();
        self.write_canonical(&mut text);
        text
    }

    fn write_canonical(self, out: &mut String) {
        match self.kind() {
            Kind::Array => {
                out.push('[');
                for (index, item) in self.children().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    item.write_canonical(out);
                }
                out.push(']');
            }
            Kind::Object => {
                let mut members = BTreeMap::new();
                members.extend(self.members().map(|member| (member.0.string(), member)));
                out.push('{');
                for (index, (key, value)) in members.into_values().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    key.write_canonical(out);
                    out.push(':');
                    value.write_canonical(out);
                }
                out.push('}');
            }
            Kind::Number => out.push_str(&Decimal::new(self.text()).to_string()),
            Kind::String if self.text().contains('\\') => out.push_str(&Value::from(self.string()).to_string()),
            _ => out.push_str(self.text()),
        }
    }
}

/// Any value, read and forgotten. Unlike `IgnoredAny` it makes serde_json check escapes, the range
/// of numbers and the depth.
struct Anything;

impl<'de> Deserialize<'de> for Anything {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for Anything {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        while members.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}
