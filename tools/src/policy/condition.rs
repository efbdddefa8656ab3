//! What a rule asks of one value.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::path::PathBuf;

use fancy_regex::Regex;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::paths;
use crate::json::{Decimal, Item, Kind};
use crate::schema::keywords::needs_backtracking;

/// What a [rule](super::Rule::when) asks of an argument. A number is judged by its digits, also when
/// it is written as text.
#[derive(Debug, Clone)]
#[must_use]
pub struct Condition(Vec<Result<Test, String>>);

#[derive(Debug, Clone)]
enum Test {
    In(Vec<Value>),
    Matches(Regex),
    Compares(Ordering, String),
    Outside(Vec<PathBuf>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Finding {
    Unmet,
    Doubt,
    Met,
}

impl From<bool> for Finding {
    fn from(is_met: bool) -> Self {
        if is_met { Self::Met } else { Self::Unmet }
    }
}

impl Condition {
    /// It is one of these texts, numbers or truth values. `in` in a file.
    pub fn one_of(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let values: Vec<Value> = values.into_iter().map(Into::into).collect();
        Self(vec![match values.iter().find_map(unusable) {
            _ if values.is_empty() => Err("`in` lists nothing".to_owned()),
            Some(why) => Err(why),
            None => Ok(Test::In(values)),
        }])
    }

    /// It is text in which this regular expression is found. Anchor it with `^` and `$` to mean all of it.
    pub fn matches(pattern: &str) -> Self {
        Self(vec![match Regex::new(pattern) {
            Ok(_) if needs_backtracking(pattern) => {
                Err("`matches` takes no look-around and no back-reference".to_owned())
            }
            Ok(regex) => Ok(Test::Matches(regex)),
            Err(error) => Err(format!("`matches` is no regular expression: {error}")),
        }])
    }

    /// It is a number greater than `bound`.
    pub fn above(bound: impl Display) -> Self {
        Self::compares(Ordering::Greater, bound.to_string())
    }

    /// It is a number less than `bound`.
    pub fn below(bound: impl Display) -> Self {
        Self::compares(Ordering::Less, bound.to_string())
    }

    /// It is a path in none of these folders, once `..` and the links that exist are resolved.
    ///
    /// This judges a name that the tool opens later, when a link may have changed, so it confines nothing.
    pub fn outside(folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let folders: Vec<PathBuf> = folders.into_iter().map(Into::into).collect();
        Self(vec![match folders.iter().find(|folder| !folder.is_absolute()) {
            Some(relative) => Err(format!("`outside` takes absolute paths, and {relative:?} is none")),
            None => Ok(Test::Outside(folders)),
        }])
    }

    /// Both hold of the same value.
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    fn compares(wanted: Ordering, bound: String) -> Self {
        let is_number = Decimal::spelt(&bound).is_some();
        Self(vec![if is_number { Ok(Test::Compares(wanted, bound)) } else { Err(format!("{bound} is not a number")) }])
    }

    pub(super) fn fault(&self) -> Option<String> {
        let none = self.0.is_empty().then(|| "give one of `in`, `matches`, `above`, `below` and `outside`".to_owned());
        self.0.iter().find_map(|test| test.as_ref().err().cloned()).or(none)
    }

    pub(super) fn is_only_about_paths(&self) -> bool {
        self.0.iter().all(|test| matches!(test, Ok(Test::Outside(_))))
    }

    pub(super) fn findings(&self, value: Item<'_>) -> impl Iterator<Item = Finding> {
        self.0.iter().map(move |test| {
            test.as_ref().ok().and_then(|test| test.judge(value)).map_or(Finding::Doubt, Finding::from)
        })
    }
}

impl Test {
    /// `None` for a value that cannot be judged.
    fn judge(&self, value: Item<'_>) -> Option<bool> {
        let text = (value.kind() == Kind::String).then(|| value.string());
        let number = || match &text {
            Some(text) => Decimal::spelt(text),
            None => (value.kind() == Kind::Number).then(|| Decimal::new(value.text())),
        };
        match self {
            Self::Matches(regex) => regex.is_match(text.as_deref()?).ok(),
            Self::Compares(wanted, bound) => Some(number()?.compare(&Decimal::spelt(bound)?) == *wanted),
            Self::Outside(folders) => paths::is_outside(text.as_deref()?, folders),
            Self::In(listed) => {
                let (number, mut is_comparable, mut is_near) = (number(), false, false);
                for candidate in listed {
                    let spelling = candidate.as_str().map_or_else(|| candidate.to_string(), str::to_owned);
                    let pair = number.as_ref().zip(Decimal::spelt(&spelling));
                    let is_equal = match (candidate, &text, &pair) {
                        (Value::String(candidate), Some(text), _) => candidate == text,
                        (.., Some((number, candidate))) => number.compare(candidate).is_eq(),
                        (Value::Bool(_), ..) if value.kind() == Kind::Boolean => spelling == value.text(),
                        (Value::Null, ..) if value.kind() == Kind::Null => true,
                        _ => continue,
                    };
                    if is_equal {
                        return Some(true);
                    }
                    is_comparable = true;
                    is_near |= pair.is_some_and(|(number, candidate)| may_be_read_as(number, &candidate));
                }
                (is_comparable && !is_near).then_some(false)
            }
        }
    }
}

/// A tool may parse text that spells the number, or round a long fraction to it.
fn may_be_read_as(number: &Decimal, other: &Decimal) -> bool {
    let rounded = |number: &Decimal| number.to_string().parse::<f64>().ok();
    number.compare(other).is_eq() || !number.is_whole() && rounded(number) == rounded(other)
}

fn unusable(value: &Value) -> Option<String> {
    let may_be_rounded = value.is_f64() && value.as_f64().is_some_and(|float| float.abs() >= (1u64 << 53) as f64);
    let why =
        if may_be_rounded { "may have been rounded: write it in quotes" } else { "is no text, number or truth value" };
    (may_be_rounded || value.is_array() || value.is_object()).then(|| format!("{value} {why}"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default, rename = "in", deserialize_with = "not_null")]
    one_of: Option<Vec<Value>>,
    #[serde(default, deserialize_with = "not_null")]
    matches: Option<String>,
    #[serde(default, deserialize_with = "not_null")]
    above: Option<Value>,
    #[serde(default, deserialize_with = "not_null")]
    below: Option<Value>,
    #[serde(default, deserialize_with = "not_null")]
    outside: Option<Vec<PathBuf>>,
}

impl<'de> Deserialize<'de> for Condition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ByName;

        // A derived reader would also take a list, for the fields in their order.
        impl<'de> Visitor<'de> for ByName {
            type Value = Condition;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object with `in`, `matches`, `above`, `below` or `outside`")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Condition, A::Error> {
                Written::deserialize(MapAccessDeserializer::new(map)).map(Written::into_condition)
            }
        }
        deserializer.deserialize_map(ByName)
    }
}

impl Written {
    fn into_condition(self) -> Condition {
        let Self { one_of, matches, above, below, outside } = self;
        let bound = |wanted, bound: Value| match (unusable(&bound), bound) {
            (Some(why), _) => Condition(vec![Err(why)]),
            (None, Value::String(digits)) => Condition::compares(wanted, digits),
            (None, other) => Condition::compares(wanted, other.to_string()),
        };
        let (above, below) = (above.map(|it| bound(Ordering::Greater, it)), below.map(|it| bound(Ordering::Less, it)));
        let all = [
            one_of.map(Condition::one_of),
            matches.as_deref().map(Condition::matches),
            above,
            below,
            outside.map(Condition::outside),
        ];
        all.into_iter().flatten().fold(Condition(Vec::new()), Condition::and)
    }
}

/// A condition that is null would be none, and would widen its rule.
pub(super) fn not_null<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
