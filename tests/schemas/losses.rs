//! What passed the schema reaches the function whole, or the call is invalid, or the tool is refused.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::NaiveDate;
use proptest::prelude::*;
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use toolwright::{Dialect, Status, Tool, tool};
use toolwright_tests::seeded;

use crate::gallery::{Field, taking, types};
use crate::support::{call, every_way, export, problems, received, refusal, shown, view};

types! {
    struct Period { from: NaiveDate, until: NaiveDate }
    struct Purge { folder: String, limit: Option<u8>, #[serde(flatten)] period: Option<Period> }

    #[serde(try_from = "String")]
    struct Code(String);

    #[serde(tag = "by")]
    enum Selection { Code { code: Code }, Day { day: NaiveDate } }
    struct Select { #[serde(flatten)] selection: Option<Selection> }

    #[serde(untagged)]
    enum WideFirst { Where { table: String, code: Code }, All { table: String } }

    #[serde(tag = "op")]
    enum Step { Pay { wei: u128 }, Flag { by: BTreeMap<bool, u8> }, Book { amount: Decimal }, Count { amount: u8 } }

    #[serde(untagged)]
    enum When { Day(NaiveDate), Moment(chrono::NaiveDateTime) }
    struct Window { open: When, close: Vec<When>, #[serde(flatten)] period: Option<Period> }
    struct Search { any: Value, #[serde(flatten)] window: Option<Window> }
    struct Two { first: Search, second: Search }

    struct Numbered { name: String, #[serde(flatten)] lines: BTreeMap<u32, Decimal> }
}

impl TryFrom<String> for Code {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.len() == 3 { Ok(Self(text)) } else { Err("a code has three letters") }
    }
}

#[test]
fn a_decimal_sent_as_a_number_keeps_every_digit() {
    for amount in ["1234567890.123456789", "0.123456789012345678", "99999999999999.99", "1.10", "7"] {
        let plain = received(&taking::<Field<Option<Decimal>>>("t"), &format!(r#"{{"v":{amount}}}"#));
        let tagged = received(&taking::<Step>("t"), &format!(r#"{{"op":"Book","amount":{amount}}}"#));
        let flat = received(&taking::<Numbered>("t"), &format!(r#"{{"name":"a","3":{amount}}}"#));
        assert_eq!([&plain["v"], &tagged["amount"], &flat["3"]], [amount; 3]);
    }
    assert_eq!(received(&taking::<Field<Decimal>>("t"), r#"{"v":15e-8}"#)["v"], "0.00000015");
    assert_eq!(received(&taking::<Step>("t"), r#"{"op":"Count","amount":7}"#)["amount"], 7);
}

#[test]
fn a_decimal_with_more_digits_than_its_type_holds_is_invalid() {
    let tool = taking::<Field<Decimal>>("t");
    for amount in ["0.12345678901234567890123456789", r#""99999999999999999999.999999999""#, "1e-30"] {
        let found = problems(&tool, &format!(r#"{{"v":{amount}}}"#));
        assert!(found[0].starts_with("/v: "), "{found:?}");
    }
    assert_eq!(problems(&tool, r#"{"v":0.12345678901234567890123456789}"#), ["/v: must have at most 28 digits"]);
    for amount in [Decimal::MAX.to_string(), "0.1234567890123456789012345678".into()] {
        assert_eq!(received(&tool, &format!(r#"{{"v":{amount}}}"#))["v"], amount);
    }
}

#[test]
fn two_spellings_of_an_integer_key_do_not_overwrite_each_other() {
    let found = problems(&taking::<Field<BTreeMap<u8, u8>>>("t"), r#"{"v":{"1":1,"01":2}}"#);
    assert!(found[0].starts_with("/v/01: "), "{found:?}");
}

#[test]
fn a_flattened_option_is_given_whole_or_not_at_all() {
    let tool = taking::<Field<Vec<Purge>>>("t");
    let none = json!({ "folder": "in", "limit": 1 });
    let whole = json!({ "folder": "in", "limit": 1, "from": "2019-01-01", "until": "2020-01-01" });
    let sent = json!({ "v": [none, whole] });
    assert_eq!(received(&tool, &sent.to_string()), sent);

    let after_those = |last: Value| problems(&tool, &json!({ "v": [none, whole, last] }).to_string());
    assert_eq!(
        after_those(json!({ "folder": "in", "until": "2020-01-01" })),
        ["/v/2/from: required when `until` is given"]
    );
    assert_eq!(
        after_those(json!({ "from": "2020-01-01", "folder": "in" })),
        ["/v/2/until: required when `from` is given"]
    );
    assert_eq!(
        after_those(json!({ "folder": "in", "from": "2019-01-01", "until": "1 Jan 2020" })),
        [r#"/v/2/until: expected a date, such as "2026-01-31""#]
    );
    assert_eq!(after_those(json!({ "folder": "in", "from": "then", "until": "now" })).len(), 2);
}

#[test]
fn a_loss_is_told_from_the_errors_that_serde_discards_with_good_reason() {
    let tool = taking::<Two>("t");
    let (day, moment) = ("2020-01-01", "2020-01-01T10:00:00");
    let whole = json!({ "any": { "a": [1.5] }, "open": moment, "close": [moment, moment, day] });
    let with = |second: Value| json!({ "first": whole, "second": second });
    for second in
        [json!({ "any": 1 }), whole.clone(), json!({ "any": 1, "open": day, "close": [], "from": day, "until": day })]
    {
        assert_eq!(received(&tool, &with(second.clone()).to_string()), with(second));
    }
    let losses = [
        (json!({ "any": 1, "open": moment }), "/second/close: required when `open` is given"),
        (json!({ "any": 1, "open": day, "close": [], "until": day }), "/second/from: required when `until` is given"),
        (json!({ "any": 1, "open": day, "close": [day, "soon", day] }), "/second/close/1: expected a date"),
        (json!({ "any": 1, "open": "now", "close": ["soon"] }), "/second/open: expected a date"),
    ];
    for (second, problem) in losses {
        let found = problems(&tool, &with(second).to_string());
        assert!(found[0].starts_with(problem), "{found:?}");
    }
}

#[test]
fn a_value_that_its_parser_refuses_does_not_fall_to_a_laxer_reading() {
    let cases = [
        (taking::<Select>("t"), json!({ "by": "Code" }), json!({})),
        (taking::<WideFirst>("t"), json!({ "table": "mail" }), json!({ "table": "mail" })),
    ];
    for (tool, mut sent, without) in cases {
        assert_eq!(received(&tool, &without.to_string()), without);
        sent["code"] = "abc".into();
        assert_eq!(received(&tool, &sent.to_string()), sent);
        sent["code"] = "toolong".into();
        assert_eq!(problems(&tool, &sent.to_string()), ["/code: a code has three letters"]);
    }
}

#[test]
fn an_untagged_variant_that_would_swallow_a_later_one_is_refused() {
    types! {
        #[serde(untagged)]
        enum NarrowFirst { All { table: String }, Where { table: String, filter: String } }

        struct Narrow { table: String }
        struct Wide { table: String, filter: String }
        #[serde(untagged)]
        enum Nested { All(Vec<Narrow>), Where(Vec<Wide>) }

        #[serde(untagged, deny_unknown_fields)]
        enum Closed { All { table: String }, Where { table: String, filter: String } }

        #[serde(untagged)]
        enum Apart { ById { id: u32 }, ByName { id: String, exact: bool }, Other { name: String } }
    }
    for tool in [taking::<NarrowFirst>("t"), taking::<Field<Option<Nested>>>("t")] {
        let refusal = refusal(tool);
        assert!(
            refusal.contains("variant 2 of this untagged enum as variant 1, and drop `filter`: put the"),
            "{refusal}"
        );
    }
    assert_eq!(received(&taking::<Closed>("t"), r#"{"table":"a","filter":"b"}"#)["filter"], "b");
    assert_eq!(received(&taking::<Apart>("t"), r#"{"id":"a","exact":true}"#)["exact"], true);
}

#[test]
fn a_type_that_serde_cannot_decode_is_the_tools_fault() {
    for (sent, cause) in [(r#"{"op":"Pay","wei":5}"#, "`u128`"), (r#"{"op":"Flag","by":{"true":1}}"#, "boolean keys")] {
        let record = call(&taking::<Step>("t"), sent);
        assert_eq!(record.status(), Status::Failed, "{:?}", record.error());
        assert!(record.causes().iter().any(|text| text.contains(cause)), "{:?}", record.causes());
    }
}

fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(from).map(Some)
}

#[test]
fn clearing_a_field_is_told_from_leaving_it() {
    #[derive(Deserialize, schemars::JsonSchema)]
    struct Change {
        #[serde(default, deserialize_with = "present")]
        due: Option<Option<String>>,
    }
    #[derive(Deserialize, schemars::JsonSchema)]
    struct Flat {
        #[serde(flatten)]
        change: Change,
    }
    #[tool(description = "Change.")]
    async fn in_struct(#[args] change: Change) -> String {
        format!("{:?}", change.due)
    }
    #[tool(description = "Change.")]
    async fn flattened(#[args] flat: Flat) -> String {
        format!("{:?}", flat.change.due)
    }
    #[tool(description = "Change.")]
    async fn as_parameter(due: Option<Option<String>>) -> String {
        format!("{due:?}")
    }
    #[derive(Deserialize, schemars::JsonSchema)]
    #[serde(tag = "op")]
    enum Edit {
        Task { id: u8, due: Option<Option<String>> },
    }
    #[tool(description = "Change.")]
    async fn tagged(#[args] edit: Edit) -> String {
        let Edit::Task { id, due } = edit;
        format!("{id} {due:?}")
    }
    let cleared = json!({ "op": "Task", "id": 1, "due": null });
    assert_eq!(call(&tagged_tool(), &cleared.to_string()).text(), "1 Some(None)");
    assert!(jsonschema::is_valid(&view(&tagged_tool(), Dialect::Anthropic, false), &cleared));
    for tool in [in_struct_tool(), flattened_tool(), as_parameter_tool()] {
        for (sent, got) in [(json!({}), "None"), (json!({ "due": null }), "Some(None)")] {
            assert_eq!(call(&tool, &sent.to_string()).text(), got, "{}", tool.name());
            for (dialect, strict) in every_way() {
                assert!(jsonschema::is_valid(&view(&tool, dialect, strict), &sent), "{}: {dialect}", tool.name());
            }
        }
    }
}

#[test]
fn a_plain_option_stays_strict() {
    types! { struct Plain { bare: Option<u8>, #[serde(default)] defaulted: Option<String> } }
    for tool in [taking::<Plain>("t"), taking::<Purge>("t")] {
        assert!(shown(&export([tool], Dialect::OpenAiChat, true))[0].strict);
    }
    let nulls = r#"{"folder":"in","limit":null,"from":null,"until":null}"#;
    assert_eq!(received(&taking::<Purge>("t"), nulls), json!({ "folder": "in", "limit": null }));
}

/// Some of the keys of a `Search`, each with a good or a bad value.
fn search() -> impl Strategy<Value = Value> {
    let when =
        || prop::sample::select(vec!["2020-01-01", "2020-01-01", "2020-01-01T10:00:00", "soon"]).prop_map(Value::from);
    let values = [
        when().boxed(),
        prop::collection::vec(when(), 0..3).prop_map(Value::from).boxed(),
        when().boxed(),
        when().boxed(),
    ];
    values.map(prop::option::of).prop_map(|values| {
        let given =
            ["open", "close", "from", "until"].into_iter().zip(values).filter_map(|(key, value)| Some((key, value?)));
        given.chain([("any", json!([1]))]).collect()
    })
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_call_succeeds_exactly_if_serde_loses_nothing_of_it(searches in prop::collection::vec(search(), 1..3)) {
        let sent = json!({ "v": searches });
        let read_back = json!(serde_json::from_value::<Field<Vec<Search>>>(sent.clone()).unwrap());
        let record = call(&SEARCHING, &sent.to_string());
        prop_assert_eq!(record.is_success(), read_back == sent, "{}: {:?}", sent, record.error());
    }
}

static SEARCHING: LazyLock<Tool> = LazyLock::new(|| taking::<Field<Vec<Search>>>("t"));
