//! What the schema of a Rust type lets through.

use serde_json::{Value, json};
use toolwright::{Dialect, ToolSet};

use crate::gallery::{Field, FlatOption, Internal, Options, Point, Unit, gallery, taking};
use crate::rules::export_everywhere;
use crate::support::{call, problems, received, view};

#[test]
fn every_shape_of_type_takes_its_own_values() {
    for exhibit in gallery() {
        for sample in exhibit.samples {
            assert_eq!(received(&exhibit.tool, &sample.to_string()), sample, "{}", exhibit.tool.name());
        }
    }
}

fn object_pointers(value: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(step, child)| object_pointers(child, &format!("{pointer}/{step}")));
    below.chain(value.is_object().then(|| pointer.to_owned())).collect()
}

#[test]
fn a_stray_key_is_refused_in_every_object() {
    for exhibit in gallery().into_iter().filter(|exhibit| exhibit.tool.name() != "any") {
        for sample in exhibit.samples {
            for pointer in object_pointers(&sample, "") {
                let mut stray = sample.clone();
                stray.pointer_mut(&pointer).unwrap()["stray"] = json!("?");
                let found = problems(&exhibit.tool, &stray.to_string());
                assert!(
                    found.iter().any(|problem| problem.starts_with(&format!("{pointer}/stray: "))),
                    "{stray}: {found:?}"
                );
            }
        }
    }
}

#[test]
fn every_shape_of_type_exports_to_every_dialect() {
    for exhibit in gallery() {
        export_everywhere(&ToolSet::from([exhibit.tool.clone()]));
    }
    export_everywhere(&gallery().into_iter().map(|exhibit| exhibit.tool).collect());
}

#[test]
fn a_lenient_view_admits_what_the_type_does() {
    for exhibit in gallery() {
        for dialect in Dialect::ALL {
            let view = view(&exhibit.tool, *dialect, false);
            // An `Option` is shown as a field that may be left out.
            for sample in exhibit.samples.iter().filter(|sample| sample.get("tags") != Some(&Value::Null)) {
                let is_optional_null = sample["v"].is_null() && view["required"].is_null();
                assert!(is_optional_null || jsonschema::is_valid(&view, sample), "{dialect}: {sample} against {view}");
            }
        }
    }
}

#[test]
fn numbers_are_held_to_the_range_of_their_type() {
    let too_large = [
        (taking::<Field<u32>>("t"), "4294967296"),
        (taking::<Field<i32>>("t"), "-2147483649"),
        (taking::<Field<i64>>("t"), "9223372036854775808"),
        (taking::<Field<Option<u64>>>("t"), "18446744073709551616"),
        (taking::<Field<f32>>("t"), "1e39"),
    ];
    for (tool, number) in too_large {
        assert!(problems(&tool, &format!(r#"{{"v":{number}}}"#))[0].starts_with("/v: must be at least"), "{number}");
    }
    assert!(call(&taking::<Field<f32>>("t"), r#"{"v":3.4028235e38}"#).is_success());
}

#[test]
fn wide_integers_survive_a_repair_elsewhere() {
    let record = call(&taking::<Field<(u128, u8)>>("t"), &format!(r#"{{"v":[{},"1"]}}"#, u128::MAX));
    assert_eq!(record.text(), format!(r#"{{"v":[{},1]}}"#, u128::MAX));
}

#[test]
fn a_struct_is_not_read_from_an_array() {
    assert_eq!(
        problems(&taking::<Field<Point>>("t"), r#"{"v":[1,2]}"#),
        ["/v: expected an object with `x`, `y`, got an array"]
    );
}

#[test]
fn a_nested_type_is_inlined_under_the_description_of_its_field() {
    let from = &view(&taking::<Options>("t"), Dialect::Anthropic, false)["properties"]["from"];
    assert_eq!(
        (&from["description"], &from["type"]),
        (&json!("Where to start.\nA place on the map."), &json!("object"))
    );
}

#[test]
fn a_documented_enum_becomes_a_list_of_strings() {
    let description = "\"metric\": Metres and grams.\n\"imperial\": Feet and ounces.";
    let expected = json!({ "type": "string", "enum": ["metric", "imperial"], "description": description });
    assert_eq!(taking::<Field<Unit>>("t").input_schema()["properties"]["v"], expected);
    assert_eq!(view(&taking::<Field<Option<Unit>>>("t"), Dialect::Gemini, false)["properties"]["v"], expected);
}

#[test]
fn problems_in_a_union_are_those_of_the_variant_that_was_meant() {
    let tool = taking::<Field<Option<Internal>>>("t");
    assert_eq!(
        problems(&tool, r#"{"v":{"kind":"at","x":true}}"#),
        ["/v/y: required, but missing; expected an integer", "/v/x: expected an integer, got a boolean",]
    );
    assert_eq!(problems(&tool, r#"{"v":{"kind":"fly"}}"#), [r#"/v/kind: expected "stop" or "seek" or "jump" or "at""#]);
    assert_eq!(received(&tool, r#"{"v":{"kind":"seek","to":"9"}}"#), json!({ "v": { "kind": "seek", "to": 9 } }));
}

#[test]
fn problems_in_a_flattened_optional_enum_name_the_field_or_the_tags() {
    let tool = taking::<FlatOption>("t");
    assert_eq!(problems(&tool, r#"{"id":1,"speed":"Fast"}"#), ["/boost: required, but missing; expected a boolean"]);
    assert_eq!(problems(&tool, r#"{"id":1,"speed":"Warp"}"#), [r#"/speed: expected "Slow" or "Fast""#]);
    assert_eq!(problems(&tool, r#"{"id":1,"boost":true}"#), [r#"/speed: required, but missing; expected "Fast""#]);
}
