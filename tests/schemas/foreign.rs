//! Schemas as servers and frameworks write them.

use serde_json::{Value, json};
use toolwright::{Tool, ToolSet};

use crate::rules::export_everywhere;
use crate::support::{call, call_with, echo, field, received};

#[test]
fn a_schema_that_can_be_meant_in_one_way_is_read_so() {
    let cases = [
        (
            json!({ "type": "array", "items": [{ "type": "string" }, { "type": "integer" }] }),
            json!(["a", 1]),
            json!([1, 1]),
        ),
        (json!({ "items": [{ "type": "string" }], "additionalItems": false }), json!(["a"]), json!(["a", "b"])),
        (
            json!({ "items": [{ "type": "string" }, { "$ref": "#/properties/v/items/0" }] }),
            json!(["a", "b"]),
            json!(["a", 1]),
        ),
        (json!({ "minimum": 0, "exclusiveMinimum": true }), json!(1), json!(0)),
        (json!({ "maximum": 9, "exclusiveMaximum": false }), json!(9), json!(10)),
        (json!({ "type": "object", "properties": [], "additionalProperties": false }), json!({}), json!({ "a": 1 })),
        (json!({ "type": "object", "properties": { "any": [] } }), json!({ "any": 1 }), json!(1)),
        (json!({ "type": "object", "required": null, "description": null }), json!({}), json!(1)),
        (json!({ "pattern": r"\A[a-z\\]+\Z" }), json!("a\\"), json!("a1")),
        (json!({ "type": "string", "max_length": 2 }), json!("ab"), json!("abc")),
        (json!({ "type": "string", "nullable": true }), json!(null), json!(1)),
        (json!({ "type": "string", "enum": ["a"], "nullable": true }), json!(null), json!("b")),
        (json!({ "allOf": [{ "type": "string" }], "nullable": true }), json!(null), json!(1)),
        (json!({ "oneOf": [{ "type": "string" }, { "type": "array" }], "nullable": true }), json!(null), json!(1)),
    ];
    for draft in [
        None,
        Some("https://json-schema.org/draft/2020-12/schema"),
        Some("https://spec.openapis.org/oas/3.1/dialect/base"),
    ] {
        for (schema, good, bad) in &cases {
            let mut root = field(schema.clone());
            root["$schema"] = json!(draft);
            let tool = echo(root);
            let is_valid = |value| call_with(&tool, &json!({ "v": value }).to_string(), false).is_success();
            assert!(is_valid(good) && !is_valid(bad), "{schema}");
            export_everywhere(&ToolSet::from([tool]));
        }
    }
}

#[test]
fn a_null_that_openapi_allows_reaches_the_tool_and_comes_back() {
    let schema = json!({ "type": "object", "properties": { "due": { "type": "string", "nullable": true } } });
    let tool = Tool::builder("t", "", |args: Value, _| async { Ok(args) });
    let tool = tool.input_schema(schema.clone()).output_schema(schema).build();
    assert_eq!(received(&tool, r#"{"due":null}"#), json!({ "due": null }));
    assert_eq!(call(&tool, r#"{"due":null}"#).repairs(), []);
}

#[test]
fn a_schema_that_could_be_meant_in_two_ways_is_refused() {
    for (schema, keyword) in
        [(json!({ "exclusiveMinimum": true }), "exclusiveMinimum"), (json!({ "type": null }), "type")]
    {
        let fault = ToolSet::from([echo(field(schema))]).check().unwrap_err().to_string();
        assert!(fault.contains(&format!("/properties/v/{keyword}")), "{fault}");
    }
}
