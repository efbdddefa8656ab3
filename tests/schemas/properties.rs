//! What holds for any schema and any arguments. The jsonschema crate, used directly, is the judge.

use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright::schema::RepairKind;
use toolwright::{Dialect, Tool, ToolSet};
use toolwright_tests::seeded;

use crate::generated::{schema, value};
use crate::rules::export_everywhere;
use crate::support::{call, call_with, echo, export, shown, view};

fn schema_and_calls() -> impl Strategy<Value = (Value, Vec<Value>)> {
    schema(true).prop_flat_map(|schema| {
        let calls = proptest::collection::vec(value(&schema, true), 8);
        (Just(schema), calls)
    })
}

/// The value with `5.0` as `5`.
fn whole(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(whole).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), whole(value))).collect(),
        _ => value.as_f64().filter(|number| number.fract() == 0.0).map_or(value.clone(), |number| json!(number as i64)),
    }
}

fn without_bounds(schema: &Value) -> Value {
    let is_bound = |keyword: &str| {
        ["min", "max", "exclusive", "pattern", "multipleOf"].iter().any(|start| keyword.starts_with(start))
    };
    match schema {
        Value::Array(items) => items.iter().map(without_bounds).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| !is_bound(key))
            .map(|(key, value)| (key.clone(), without_bounds(value)))
            .collect(),
        _ => schema.clone(),
    }
}

/// A schema that a dialect can make strict, with values that fit the types of its view.
fn strict_calls() -> impl Strategy<Value = (Value, Vec<Value>)> {
    let dialects = proptest::sample::select(vec![Dialect::OpenAiChat, Dialect::Anthropic]);
    let strict = (schema(false), dialects).prop_filter_map("over a budget", |(schema, dialect)| {
        let shown = shown(&export([echo(schema.clone())], dialect, true)).remove(0);
        shown.strict.then_some((schema, shown.schema))
    });
    strict.prop_flat_map(|(schema, view)| (Just(schema), proptest::collection::vec(value(&view, false), 8)))
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn repair_leaves_valid_input_alone_and_returns_only_valid_input((schema, calls) in schema_and_calls()) {
        let (tool, judge) = (echo(schema.clone()), jsonschema::validator_for(&schema).unwrap());
        for sent in calls {
            let record = call(&tool, &sent.to_string());
            prop_assert!(record.output().is_none_or(|got| judge.is_valid(&got)), "{sent}");
            prop_assert_eq!(record.is_success(), record.problems().is_empty());
            prop_assert_eq!(call_with(&tool, &sent.to_string(), false).is_success(), judge.is_valid(&sent), "{}", sent);
            if judge.is_valid(&sent) {
                prop_assert_eq!(record.output().map(|got| whole(&got)), Some(whole(&sent)));
                prop_assert!(record.repairs().iter().all(|repair| repair.kind() == RepairKind::WholeNumber));
            }
        }
    }

    #[test]
    fn the_shortcut_gives_the_verdict_of_the_full_path((schema, calls) in schema_and_calls()) {
        // A keyword that the shortcut does not know, and that every value meets, turns it off.
        let mut in_full = schema.clone();
        in_full["minProperties"] = json!(0);
        let tools = [echo(schema.clone()), echo(in_full)];
        let judge = jsonschema::validator_for(&schema).unwrap();
        let returning = Tool::builder("t", "", |args: Value, _| async move { Ok(args["v"].clone()) });
        let returning = returning.input_schema(json!({})).output_schema(schema).build();
        for sent in calls {
            let text = sent.to_string();
            for text in [text.replacen("\"b\":", "\"a\":", 1), text.replacen(":1", ":1.0", 1), text] {
                let [quick, full] = tools.each_ref().map(|tool| call(tool, &text));
                prop_assert_eq!((quick.output(), quick.repairs()), (full.output(), full.repairs()), "{}", text);
            }
            prop_assert_eq!(call(&returning, &json!({ "v": sent }).to_string()).is_success(), judge.is_valid(&sent));
        }
    }

    #[test]
    fn a_value_that_fits_a_strict_view_can_only_miss_a_bound((schema, calls) in strict_calls()) {
        let unbounded = echo(without_bounds(&schema));
        for sent in calls {
            let record = call(&unbounded, &sent.to_string());
            prop_assert!(record.is_success(), "{sent}: {:?}", record.error());
        }
    }

    #[test]
    fn a_view_that_may_use_any_keyword_keeps_the_meaning((schema, calls) in schema_and_calls()) {
        // With a default of null, the view offers absence alone.
        let schema: Value = serde_json::from_str(&schema.to_string().replace("\"default\"", "\"x\"")).unwrap();
        let [judge, view] = [schema.clone(), view(&echo(schema), Dialect::Mcp, false)].map(|schema| jsonschema::validator_for(&schema).unwrap());
        for sent in calls {
            prop_assert_eq!(view.is_valid(&sent), judge.is_valid(&sent), "{}", sent);
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_view_that_drops_keywords_still_admits_every_valid_call((schema, calls) in schema_and_calls()) {
        let judge = jsonschema::validator_for(&schema).unwrap();
        for dialect in [Dialect::Gemini, Dialect::Ollama] {
            let view = jsonschema::validator_for(&view(&echo(schema.clone()), dialect, false)).unwrap();
            for sent in calls.iter().filter(|sent| judge.is_valid(sent) && !sent.to_string().contains(":null")) {
                prop_assert!(view.is_valid(sent), "{dialect}: {sent}");
            }
        }
    }

    #[test]
    fn any_schema_exports_within_the_rules(schema in prop_oneof![schema(true), schema(false)]) {
        export_everywhere(&ToolSet::from([echo(schema)]));
    }
}
