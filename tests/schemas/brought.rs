//! The types that people bring. Each takes its valid values through every view, and tells a bad one what is wanted.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::{NonZeroI16, NonZeroU32};

use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rust_decimal::Decimal;
use serde_json::{Value, json};
use toolwright::{Runtime, Tool, ToolSet};
use toolwright_tests::seeded;

use crate::gallery::{Adjacent, External, Field, Flat, FlatEnum, FlatOption, Internal, Unit, Untagged, taking, types};
use crate::rules::export_everywhere;
use crate::support::{block_on, every_way, problems, view};

types! {
    /// The time crate has no `JsonSchema`.
    struct Moment(
        #[serde(with = "time::serde::rfc3339")]
        #[schemars(with = "String", extend("format" = "date-time"))]
        time::OffsetDateTime,
    );

    struct Cents(#[schemars(range(max = 9999))] u16);

    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Seat {
        /// Twelve or older.
        Adult,
        Child,
    }

    struct Change {
        #[serde(skip_serializing_if = "Option::is_none")]
        due: Option<Option<u8>>,
    }

    #[serde(tag = "op")]
    enum Step { Replace { lines: BTreeMap<i32, String>, weight: f64 }, Pay { amount: Decimal, on: chrono::NaiveDate } }
}

struct Brought {
    tool: Tool,
    /// Values of the field `v`, in the spelling that the type writes.
    valid: BoxedStrategy<Value>,
    bad: Value,
    problem: &'static str,
}

fn json<S: Strategy<Value: Into<Value>> + 'static>(values: S) -> BoxedStrategy<Value> {
    values.prop_map(Into::into).boxed()
}

fn text<T: Arbitrary + ToString + 'static>() -> BoxedStrategy<Value> {
    json(any::<T>().prop_map(|value| value.to_string()))
}

fn matching(pattern: String) -> BoxedStrategy<Value> {
    json(proptest::string::string_regex(&pattern).unwrap())
}

fn object<const N: usize>(members: [(&'static str, BoxedStrategy<Value>); N]) -> BoxedStrategy<Value> {
    let (keys, values): (Vec<_>, Vec<_>) = members.into_iter().unzip();
    values.prop_map(move |values| keys.iter().copied().zip(values).collect()).boxed()
}

fn map(keys: impl Strategy<Value: ToString + Ord> + 'static, values: BoxedStrategy<Value>) -> BoxedStrategy<Value> {
    btree_map(keys, values, 0..3).prop_map(|map| map.into_iter().map(|(key, v)| (key.to_string(), v)).collect()).boxed()
}

const DATE: &str = "(19|20)[0-9]{2}-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])";
const TIME: &str = "([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]";
const UUID: &str = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const A_DATE: &str = r#"/v: expected a date, such as "2026-01-31""#;
const A_MOMENT: &str = r#"/v: expected a date and time with its offset from UTC, such as "2026-01-31T09:30:00Z""#;
const A_LOCAL_TIME: &str = r#"/v: expected a date and time without an offset, such as "2026-01-31T09:30:00""#;
const A_TIME: &str = r#"/v: expected a time of day, such as "09:30:00""#;

fn brought() -> Vec<Brought> {
    macro_rules! table {
        ($($name:ident: $type:ty = $valid:expr, $bad:tt => $problem:expr;)*) => {
            vec![$(Brought {
                tool: taking::<Field<$type>>(stringify!($name)),
                valid: $valid.boxed(),
                bad: json!($bad),
                problem: $problem,
            }),*]
        };
    }
    let is = |value: Value| Just(value).boxed();
    let tag = |name: &str| is(name.into());
    let (date, time) = (|| matching(DATE.into()), || matching(TIME.into()));
    let at = |end: &str| matching(format!("{DATE}T{TIME}{end}"));
    let (byte, word) = (|| json(any::<u8>()), || json("\\PC{0,6}"));
    let decimal = || matching(r"-?[1-9][0-9]{0,13}\.[0-9]{1,14}".into());
    let point = || object([("x", json(any::<i32>())), ("y", json(any::<i32>()))]);
    let float = || json(-1e12..1e12f64);
    table! {
        chrono_date: chrono::NaiveDate = date(), "1 Jan 2020" => A_DATE;
        chrono_time: chrono::NaiveTime = time(), "noon" => A_TIME;
        chrono_local: chrono::NaiveDateTime = at(""), "2026-03-01T10:00:00Z" => A_LOCAL_TIME;
        chrono_moment: chrono::DateTime<chrono::Utc> = at("Z"), "2026-03-01T10:00:00" => A_MOMENT;
        time_moment: Moment = at("Z"), "2026-03-01" => A_MOMENT;
        jiff_date: jiff::civil::Date = date(), "2026-02-30" => A_DATE;
        jiff_time: jiff::civil::Time = time(), "25:00" => A_TIME;
        jiff_local: jiff::civil::DateTime = at(""), "today" => A_LOCAL_TIME;
        jiff_moment: jiff::Timestamp = at("Z"), "2026-03-01T10:00:00" => A_MOMENT;
        jiff_zoned: jiff::Zoned = at(r"\+00:00\[UTC\]"), "2026-03-01T10:00:00Z"
            => r#"/v: expected a date and time with its offset and time zone, such as "2026-01-31T09:30:00+01:00[Europe/Paris]""#;
        jiff_span: jiff::Span = matching("P[1-9]DT[1-9]H".into()), "soon"
            => r#"/v: expected an ISO 8601 duration, such as "PT1H30M""#;
        uuid: uuid::Uuid = matching(UUID.into()), "123"
            => r#"/v: expected a UUID, such as "3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c""#;
        url: url::Url = matching(r"https://[a-w]{1,8}\.example/[a-z]{0,8}".into()), "example.com"
            => r#"/v: expected an absolute URL, such as "https://example.com/page""#;
        decimal: Decimal = decimal(), true => "/v: expected a string or a number, got a boolean";
        address: IpAddr = prop_oneof![text::<Ipv4Addr>(), text::<Ipv6Addr>()], "localhost"
            => r#"/v: expected an IP address, such as "192.0.2.1""#;
        positive: NonZeroU32 = json(1..=u32::MAX), 0 => "/v: must be at least 1 and at most 4294967295";
        non_zero: NonZeroI16 = json(prop_oneof![i16::MIN..0, 1..=i16::MAX]), 0 => r#"/v: {"const":0} is not allowed for the value"#;
        float: f64 = float(), "many" => "/v: expected a number, got a string";
        set: BTreeSet<u8> = btree_set(any::<u8>(), 0..4).prop_map(Value::from_iter), [1, 1]
            => "/v: the value has non-unique elements";
        by_integer: HashMap<i16, String> = map(any::<i16>(), word()), { "one": "" }
            => r"/v/one: unknown field; the fields are those matching ^-?\d+$";
        by_enum: BTreeMap<Seat, u8> = map(prop::sample::select(vec!["Adult", "Child"]), byte()), { "Dog": 1 }
            => "/v/Dog: unknown field; the fields are `Adult`, `Child`";
        by_date: BTreeMap<chrono::NaiveDate, u8> = map(DATE, byte()), { "today": 1 }
            => "/v/today: input contains invalid characters";
        unit_enum: Unit = prop_oneof![tag("metric"), tag("imperial")], "Metric"
            => r#"/v: expected one of "metric", "imperial""#;
        external: External = prop_oneof![tag("Stop"), object([("Say", word())]), object([("Move", object([("to", point())]))])],
            { "Say": 1 } => "/v/Say: expected a string, got an integer";
        internal: Internal = prop_oneof![object([("kind", tag("stop"))]), object([("kind", tag("seek")), ("to", byte())])],
            { "kind": "seek" } => "/v/to: required, but missing; expected an integer";
        adjacent: Adjacent = prop_oneof![object([("t", tag("Count")), ("c", byte())]), object([("t", tag("At")), ("c", point())])],
            { "t": "Count", "c": true } => "/v/c: expected an integer, got a boolean";
        untagged: Untagged = prop_oneof![byte(), word(), point()], { "x": 1 }
            => "/v/y: required, but missing; expected an integer";
        under_a_tag: Vec<Step> = json(vec(prop_oneof![
            object([("op", tag("Replace")), ("lines", map(any::<i32>(), word())), ("weight", float())]),
            object([("op", tag("Pay")), ("amount", decimal()), ("on", date())]),
        ], 0..3)), [{ "op": "Pay", "amount": 1, "on": "soon" }] => r#"/v/0/on: expected a date, such as "2026-01-31""#;
        flat: Flat = object([("name", word()), ("x", byte()), ("y", byte())]), { "name": "", "x": 1 }
            => "/v/y: required, but missing; expected an integer";
        flat_enum: FlatEnum = object([("id", byte()), ("kind", tag("jump")), ("to", word())]), { "id": 1, "kind": "jump" }
            => "/v/to: required, but missing; expected a string";
        flat_option: FlatOption = prop_oneof![object([("id", byte())]), object([("id", byte()), ("speed", tag("Slow"))])],
            { "id": 1, "speed": "Warp" } => r#"/v/speed: expected "Slow" or "Fast""#;
        newtype: Cents = json(0..=9999u16), 10000 => "/v: must be at least 0 and at most 9999";
        clearable: Change = prop_oneof![object([]), object([("due", is(Value::Null))]), object([("due", byte())])],
            { "due": "soon" } => "/v/due: expected an integer or null, got a string";
    }
}

/// The value as a strict model writes it, with `null` for each key that it leaves out.
fn padded(value: &Value, view: &Value) -> Value {
    let mut padded = value.clone();
    for key in view["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        padded[key] = value[key].clone();
    }
    padded
}

#[test]
fn a_valid_value_fits_every_view_and_reaches_the_tool_unchanged() {
    for Brought { tool, valid, .. } in brought() {
        export_everywhere(&ToolSet::from([tool.clone()]));
        let views = every_way().map(|(dialect, strict)| view(&tool, dialect, strict));
        let views: Vec<_> = views.map(|view| (jsonschema::validator_for(&view).unwrap(), view)).collect();
        let runtime = Runtime::builder().tools([tool.clone()]).build().unwrap();
        let verdict = TestRunner::new(seeded(16)).run(&valid, |value| {
            for (judge, view) in &views {
                let sent = json!({ "v": padded(&value, &view["properties"]["v"]) });
                prop_assert!(judge.is_valid(&sent), "{view}");
                let record = block_on(runtime.call(tool.name(), sent.to_string()));
                prop_assert_eq!(record.output(), Some(json!({ "v": value })), "{:?}", record.error());
            }
            Ok(())
        });
        verdict.unwrap_or_else(|failure| panic!("{}: {failure}", tool.name()));
    }
}

#[test]
fn a_bad_value_is_told_its_place_and_the_form_wanted() {
    let misses = brought().into_iter().filter_map(|Brought { tool, bad, problem, .. }| {
        let found = problems(&tool, &json!({ "v": bad }).to_string());
        (found.len() != 1 || !found[0].starts_with(problem)).then(|| (tool.name().to_owned(), found))
    });
    assert_eq!(misses.collect::<Vec<_>>(), []);
}

#[test]
fn every_bad_text_of_a_call_is_named() {
    let tool = taking::<Field<Vec<(chrono::NaiveDate, uuid::Uuid, url::Url)>>>("t");
    let good = ("2020-01-01", uuid::Uuid::nil(), "https://a.example/");
    let sent = json!({ "v": [["soon", good.1, "here"], good, [good.0, "123", good.2]] });
    let places: Vec<_> = problems(&tool, &sent.to_string()).iter().map(|problem| problem[..7].to_owned()).collect();
    assert_eq!(places, ["/v/0/0:", "/v/0/2:", "/v/2/1:"]);
}
