//! Arguments as models really send them, against hand-written schemas.

use serde_json::{Value, json};
use toolwright::schema::RepairKind;
use toolwright::{Dialect, Limits, Runtime, Tool, ToolSet};

use crate::support::{block_on, call, call_with, echo, field, problems, received, view};

fn search() -> Tool {
    echo(json!({
        "type": "object",
        "properties": {
            "query": { "type": "string" },
            "limit": { "type": "integer", "minimum": 1, "maximum": 50 },
            "exact": { "type": "boolean" },
            "note": { "type": ["string", "null"] },
            "ids": { "type": "array", "items": { "type": "integer" } },
            "near": { "anyOf": [{ "$ref": "#/$defs/Place" }, { "type": "null" }] },
        },
        "additionalProperties": false,
        "$defs": { "Place": { "type": "object", "properties": { "km": { "type": "number" } }, "required": ["km"] } },
    }))
}

/// The text arrives as `expected` with these repairs, and is refused when repair is off.
#[track_caller]
fn assert_repaired(text: &str, expected: Value, repairs: &[(&str, RepairKind)]) {
    let record = call(&search(), text);
    assert_eq!(record.output(), Some(expected), "{:?}", record.error());
    let made: Vec<_> = record.repairs().iter().map(|repair| (repair.pointer(), repair.kind())).collect();
    assert_eq!(made, repairs);
    assert!(!call_with(&search(), text, false).is_success());
}

#[track_caller]
fn assert_refused(text: &str, start: &str) {
    let found = problems(&search(), text);
    assert!(found.len() == 1 && found[0].starts_with(start), "{text}: {found:?}");
}

#[test]
fn containers_sent_as_text_are_decoded() {
    let decoded = RepairKind::DecodedString;
    assert_repaired(r#"{"ids":"[4, 9]"}"#, json!({ "ids": [4, 9] }), &[("/ids", decoded)]);
    assert_repaired(
        r#"{"near":"{\"km\":\"2.5\"}"}"#,
        json!({ "near": { "km": 2.5 } }),
        &[("/near", decoded), ("/near/km", decoded)],
    );
    assert_refused(r#"{"ids":"[4,"}"#, "/ids: expected an array, got a string");
}

#[test]
fn only_an_exact_literal_becomes_a_number_or_a_boolean() {
    let repairs = [("/limit", RepairKind::DecodedString), ("/exact", RepairKind::DecodedString)];
    assert_repaired(r#"{"limit":"25","exact":"true"}"#, json!({ "limit": 25, "exact": true }), &repairs);
    for text in ["025", "25px", " 25", "+25", "2.5", "", "true"] {
        assert_refused(&json!({ "limit": text }).to_string(), "/limit: expected an integer");
    }
    for text in ["yes", "1", "True"] {
        assert_refused(&json!({ "exact": text }).to_string(), "/exact: expected a boolean");
    }
}

#[test]
fn no_arguments_are_an_empty_object() {
    for text in ["", " \n", "null"] {
        assert_repaired(text, json!({}), &[("", RepairKind::EmptyArguments)]);
    }
    assert_eq!(
        problems(&echo(field(json!({ "type": "string" }))), ""),
        ["/v: required, but missing; expected a string"]
    );
    for text in ["[]", "7", "\"null\"", "\"\""] {
        assert_refused(text, "the arguments must be a JSON object");
    }
}

#[test]
fn cut_off_text_is_never_completed() {
    let whole = r#"{"query":"a, b","ids":[1,2],"near":{"km":1}}"#;
    for end in 1..whole.len() {
        assert_refused(&whole[..end], "the arguments are cut off");
    }
}

#[test]
fn every_bad_place_is_reported_at_once() {
    assert_eq!(
        problems(&search(), r#"{"limit":99,"ids":[1,true],"near":{},"Exact":true}"#),
        [
            "/limit: must be at least 1 and at most 50",
            "/ids/1: expected an integer, got a boolean",
            "/near/km: required, but missing; expected a number",
            "/Exact: unknown field; the fields are `exact`, `ids`, `limit`, `near`, `note`, `query`",
        ]
    );
}

#[test]
fn rare_keywords_are_reported_beside_common_ones() {
    let tool = echo(json!({
        "properties": { "a": { "type": "string" }, "set": { "uniqueItems": true } },
        "dependentRequired": { "a": ["b"] },
    }));
    let found = problems(&tool, r#"{"a":1,"set":[1,1]}"#);
    let mut places: Vec<_> = found.iter().map(|problem| problem.split(':').next().unwrap()).collect();
    places.sort_unstable();
    assert_eq!(places, ["/a", "/b", "/set"]);
}

#[test]
fn glued_calls_are_refused() {
    assert_refused(r#"{"query":"Oslo"}{"query":"Lima"}"#, "the arguments go on after the first JSON value");
}

#[test]
fn null_for_an_optional_field_means_absence_unless_it_is_valid() {
    for text in [r#"{"limit":null}"#, r#"{"limit":"null"}"#] {
        assert_repaired(text, json!({}), &[("/limit", RepairKind::DroppedNull)]);
    }
    let valid = json!({ "note": null, "query": "null" });
    assert_eq!(received(&search(), &valid.to_string()), valid);
    assert_refused(r#"{"limt":null}"#, "/limt: unknown field");
}

#[test]
fn a_valid_string_stays_a_string() {
    let tool = echo(field(json!({ "anyOf": [{ "type": "integer" }, { "type": "object" }, { "type": "string" }] })));
    for text in ["4821", r#"{"a":1}"#] {
        assert_eq!(received(&tool, &json!({ "v": text }).to_string())["v"], text);
    }
}

#[test]
fn whole_numbers_are_judged_by_their_digits() {
    for repair in [true, false] {
        assert_eq!(
            call_with(&search(), r#"{"ids":[5.0,1e2,-0,120e-1]}"#, repair).output(),
            Some(json!({ "ids": [5, 100, 0, 12] }))
        );
    }
    for number in ["5.5", "5.0000000000000000001", "1e-400"] {
        assert_refused(
            &format!(r#"{{"ids":[{number}]}}"#),
            "/ids/0: expected an integer, got a number with a fraction",
        );
    }
}

#[test]
fn large_integers_never_pass_through_a_float() {
    let tool = echo(field(json!({ "type": "integer", "maximum": 9_007_199_254_740_993_u64 })));
    assert_eq!(received(&tool, r#"{"v":"9007199254740993"}"#)["v"], 9_007_199_254_740_993_u64);
    assert_eq!(problems(&tool, r#"{"v":9007199254740994}"#), ["/v: must be at most 9007199254740993"]);
}

#[test]
fn one_fence_or_string_layer_is_removed() {
    assert_repaired(
        "```json\r\n{\"query\":\"```\"}\r\n```\n",
        json!({ "query": "```" }),
        &[("", RepairKind::CodeFence)],
    );
    assert_repaired(r#""{\"limit\":3}""#, json!({ "limit": 3 }), &[("", RepairKind::DecodedString)]);
    assert_refused("Here it is: {}", "the arguments are not valid JSON");
}

#[test]
fn mending_syntax_leaves_strings_alone() {
    assert_repaired(
        r#"{"query":"[a,]","ids":[1,],}"#,
        json!({ "query": "[a,]", "ids": [1] }),
        &[("", RepairKind::TrailingComma)],
    );
    assert_repaired("{\"query\":\"a\\\\\n\tb\"}", json!({ "query": "a\\\n\tb" }), &[("", RepairKind::RawWhitespace)]);
    for text in [
        r#"{"query":"D:\work"}"#,
        "{\"query\":\"a\\\nb\"}",
        r#"{"ids":[,]}"#,
        r#"{"ids":[1 2,]}"#,
        r#"{"query":"\ud83e"}"#,
    ] {
        assert_refused(text, "the arguments are not valid JSON");
    }
}

#[test]
fn a_repeated_key_must_repeat_its_value() {
    assert_repaired(r#"{"limit":1,"limit":1.0}"#, json!({ "limit": 1 }), &[("/limit", RepairKind::DuplicateKey)]);
    assert_refused(r#"{"near":{"km":1,"x":[{"a":1,"\u0061":2}]}}"#, "/near/x/0/a: the key appears more than once");
}

#[test]
fn older_drafts_mean_what_they_meant() {
    let mut schema = field(json!({
        "type": "array",
        "items": [{ "type": "integer", "minimum": 0, "exclusiveMinimum": true }],
        "additionalItems": false,
    }));
    schema["$schema"] = json!("http://json-schema.org/draft-04/schema#");
    let tool = echo(schema);
    assert_eq!(received(&tool, r#"{"v":["1"]}"#), json!({ "v": [1] }));
    assert_eq!(problems(&tool, r#"{"v":[0,1]}"#), ["/v/0: must be more than 0", "/v/1: no value is allowed here"]);
}

#[test]
fn input_past_a_limit_is_refused_by_the_name_of_the_limit() {
    let mut limits = Limits::default();
    (limits.argument_bytes, limits.nesting) = (64, 3);
    let tool = echo(json!({ "properties": { "v": { "type": "array" } } }));
    let runtime = Runtime::builder().tools([tool]).limits(limits).build().unwrap();
    let error = |text: &str| block_on(runtime.call("echo", text)).error().map(str::to_owned);
    assert_eq!(error(r#"{"v":[[]]}"#), None);
    assert!(error(r#"{"v":[[[]]]}"#).unwrap().contains("`nesting`"));
    assert!(error(r#"{"v":"[[[]]]"}"#).unwrap().contains("`nesting`"));
    assert!(error(&json!({ "w": "x".repeat(64) }).to_string()).unwrap().contains("`argument_bytes`"));
}

#[test]
fn a_flood_of_problems_is_cut_short() {
    let found = problems(&search(), &json!({ "ids": vec![true; 5000] }).to_string());
    assert_eq!((found.len(), found[100].as_str()), (101, "further problems are not listed"));
}

#[test]
fn branches_that_share_a_recursive_type_are_not_walked_again_and_again() {
    let branch =
        |tag| json!({ "type": "object", "properties": { "next": { "$ref": "#/$defs/T" }, "tag": { "type": tag } } });
    let mut schema = field(json!({ "$ref": "#/$defs/T" }));
    schema["$defs"] = json!({ "T": { "anyOf": [branch("boolean"), branch("array"), branch("integer")] } });
    let chain = |end| json!({ "v": (0..90).fold(json!({ "tag": end }), |next, _| json!({ "next": next, "tag": 1 })) });
    assert_eq!(received(&echo(schema.clone()), &chain(json!("1")).to_string()), chain(json!(1)));
    assert!(!problems(&echo(schema.clone()), &chain(json!("one")).to_string()).is_empty());
    schema["$defs"]["T"]["not"] = json!({ "properties": { "tag": { "const": 2 } } });
    assert!(!problems(&echo(schema), &chain(json!(2)).to_string()).is_empty());
}

#[track_caller]
fn fault(schema: Value) -> String {
    ToolSet::from([echo(schema)]).check().unwrap_err().faults().join("\n")
}

#[test]
fn the_usual_spellings_of_a_draft_are_known() {
    let drafts = [
        "https://json-schema.org/draft-07/schema",
        "http://json-schema.org/draft/2020-12/schema#",
        "http://json-schema.org/schema#",
    ];
    for draft in drafts {
        assert!(call(&echo(json!({ "$schema": draft, "type": "object" })), "{}").is_success(), "{draft}");
    }
}

#[test]
fn a_schema_cannot_reach_a_file_or_a_server() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("string.json");
    std::fs::write(&file, r#"{"type":"string"}"#).unwrap();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    for address in
        [format!("file://{}", file.display()), format!("http://{}/string.json", server.local_addr().unwrap())]
    {
        assert!(
            fault(field(json!({ "$ref": address }))).starts_with("tool `echo`: input schema: /properties/v/$ref: ")
        );
        assert!(
            fault(json!({ "$id": "urn:example:tool", "properties": { "v": { "$ref": address } } })).contains(&address)
        );
        assert!(fault(json!({ "$schema": address })).contains(&address));
    }
    assert!(server.accept().is_err());
}

#[test]
fn a_broken_schema_is_refused_with_its_place() {
    assert!(fault(field(json!({ "type": "text" }))).contains("/properties/v/type: not a valid schema"));
    assert!(
        fault(field(json!({ "$ref": "#/$defs/Gone" })))
            .contains("/properties/v/$ref: the reference \"#/$defs/Gone\" leads to no schema")
    );
    assert!(fault(field(json!({ "$ref": "#/properties/v" }))).contains("circle"));
    for root in [json!(true), json!({ "type": "string" }), json!({ "enum": [1] })] {
        assert!(fault(root).contains("the root must be an object"));
    }
}

#[test]
fn references_that_would_explode_or_run_too_deep_are_refused() {
    let linked = |levels: usize, names: &[&str]| {
        let level =
            |n| names.iter().map(|name| (*name, json!({ "$ref": format!("#/$defs/{}", n + 1) }))).collect::<Value>();
        let mut definitions: Value = (0..levels).map(|n| (n.to_string(), json!({ "properties": level(n) }))).collect();
        definitions[levels.to_string()] = json!({});
        json!({ "$ref": "#/$defs/0", "$defs": definitions })
    };
    assert!(fault(linked(70, &["a", "b"])).contains("would expand"));
    // Here each union is met while the one that it multiplies is still being read.
    let link = |n: usize| json!({ "$ref": format!("#/$defs/{n}") });
    let level = |n: usize| json!({ "anyOf": vec![if n > 0 { link(n - 1) } else { json!({}) }; 9], "additionalProperties": link((n + 1) % 20) });
    let definitions: Value = (0..20).map(|n| (n.to_string(), level(n))).collect();
    assert!(fault(json!({ "$ref": "#/$defs/0", "$defs": definitions })).contains("would expand"));
    assert!(fault(linked(3000, &["a"])).contains("nest more than"));
    let deepest = echo(linked(78, &["a"]));
    assert!(call(&deepest, "{}").is_success());
    assert!(view(&deepest, Dialect::Gemini, false).get("$defs").is_none());
    // Short of the limit, a large schema keeps its references.
    assert!(view(&echo(linked(12, &["a", "b"])), Dialect::Mcp, false).to_string().len() < 2000);
}
