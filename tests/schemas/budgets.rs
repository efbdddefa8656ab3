//! Input that would take too long to check is refused by the budget's name.

use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright_tests::seeded;

use crate::gallery::{Field, taking, types};
use crate::support::{call, echo, field, problems};

const TWO_LOOKS: &str = r"(?=.*\d)(?=.*[A-Z])";
const NO_SCRIPT: &str = r"^(?:(?!<script)[\s\S])*$";

fn sent(value: impl Into<Value>) -> String {
    json!({ "v": value.into() }).to_string()
}

#[test]
fn a_slow_pattern_is_refused_by_its_budget() {
    for (pattern, length) in [(TWO_LOOKS, 100_000), (NO_SCRIPT, 2_000_000)] {
        let found = problems(&echo(field(json!({ "pattern": pattern }))), &sent("a".repeat(length)));
        let budget = "within the budget of 4000000 backtracking steps";
        assert_eq!(found, [format!("/v: too long to be checked against the pattern {pattern}, {budget}")]);
    }
}

#[test]
fn the_budget_is_for_the_whole_call_and_no_keyword_turns_it_into_a_pass() {
    let cases = [
        (json!({ "items": { "pattern": TWO_LOOKS } }), json!(vec!["a".repeat(400); 200])),
        (json!({ "not": { "pattern": TWO_LOOKS } }), json!("a".repeat(100_000))),
        (json!({ "patternProperties": { TWO_LOOKS: false } }), json!({ "a".repeat(100_000): 1 })),
    ];
    for (schema, value) in cases {
        let found = problems(&echo(field(schema)), &sent(value));
        assert!(found[0].ends_with("backtracking steps"), "{found:?}");
    }
}

#[test]
fn long_text_passes_a_pattern_that_looks_around_a_little() {
    for (pattern, length) in [(r"^(?!\s*$)[\s\S]+$", 2_000_000), (NO_SCRIPT, 100_000), (r"\ba+\b", 2_000_000)] {
        let record = call(&echo(field(json!({ "pattern": pattern }))), &sent("a".repeat(length)));
        assert!(record.is_success(), "{pattern}: {:?}", record.error());
    }
}

#[test]
fn a_recursive_untagged_enum_is_refused_by_the_decoders_budget() {
    types! {
        #[serde(untagged)]
        enum Sum { Add { left: Box<Sum>, plus: u8 }, Sub { left: Box<Sum>, minus: u8 }, Number(u8) }
    }
    let tool = taking::<Field<Sum>>("t");
    let nested = |depth| (0..depth).fold(json!(1), |left, _| json!({ "left": left, "minus": 1 }));
    assert!(call(&tool, &sent(nested(10))).is_success());
    for depth in [22, 90] {
        assert!(problems(&tool, &sent(nested(depth)))[0].contains("within the budget of 1000000 steps"));
    }
}

#[test]
fn a_recursive_union_of_a_given_schema_is_checked_at_any_depth() {
    let form = |key: &str| json!({ "type": "object", "properties": { "left": { "$ref": "#/properties/v" }, key: { "const": 1 } } });
    let tool = echo(field(json!({ "oneOf": [form("plus"), form("minus"), { "type": "integer" }] })));
    let nested = (0..90).fold(json!(1), |left, _| json!({ "left": left, "plus": 2, "minus": 1 }));
    assert!(call(&tool, &sent(nested)).is_success());
}

fn pattern() -> impl Strategy<Value = String> {
    let atom = prop::sample::select(vec!["a", "b", ".", "[ab]", r"\d", r"\.", "^", "$", r"\b", "(?<=a)", "(?<!b)"]);
    let forms = ["(?:_)*", "(?:_)+?", "(?:_){2,3}", "(?:_)?", "(?=_)", "(?!_)", "(?:_|b)", r"(_)\1"];
    let part = atom.prop_map(String::from).prop_recursive(3, 8, 3, move |inner| {
        let wrap = |(parts, form): (Vec<String>, &str)| form.replace('_', &parts.concat());
        (prop::collection::vec(inner, 1..3), prop::sample::select(forms.to_vec())).prop_map(wrap)
    });
    // The end makes it backtrack at every position, and so leave the pattern as written behind.
    part.prop_map(|part| format!("{part}(?=[.1]$)"))
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn counting_steps_changes_no_verdict(pattern in pattern(), texts in prop::collection::vec("[ab1 .]{12,20}", 6)) {
        let schema = field(json!({ "pattern": pattern }));
        let Ok(judge) = jsonschema::validator_for(&schema) else { return Ok(()) };
        let tool = echo(schema);
        for text in texts {
            prop_assert_eq!(call(&tool, &sent(&*text)).is_success(), judge.is_valid(&json!({ "v": text })), "{}", text);
        }
    }
}
