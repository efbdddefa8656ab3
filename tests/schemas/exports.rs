//! What each dialect is shown, and what is said about the rest.

use serde_json::{Value, json};
use toolwright::{Dialect, Effect, Export, ExportOptions, Tool, ToolSet};

use crate::gallery::{Empty, Field, FlatEnum, Internal, Keywords, Options, Point, Tree, gallery, taking};
use crate::support::{
    call_with, echo, echo_named, every_way, export, field, problems, received, shown, view, warnings,
};

#[test]
fn each_dialect_has_its_envelope() {
    let schema = json!({ "type": "object", "properties": {} });
    let list = |dialect| export([echo(json!({}))], dialect, false).tools();
    let function =
        json!([{ "type": "function", "function": { "name": "echo", "description": "Echo.", "parameters": schema } }]);
    assert_eq!(list(Dialect::OpenAiChat), function);
    assert_eq!(list(Dialect::Ollama), function);
    assert_eq!(
        list(Dialect::OpenAiResponses),
        json!([{ "type": "function", "name": "echo", "description": "Echo.", "parameters": schema, "strict": false }])
    );
    assert_eq!(list(Dialect::Anthropic), json!([{ "name": "echo", "description": "Echo.", "input_schema": schema }]));
    assert_eq!(
        list(Dialect::Gemini),
        json!([{ "functionDeclarations": [{ "name": "echo", "description": "Echo.", "parametersJsonSchema": schema }] }])
    );
    assert_eq!(
        list(Dialect::Bedrock),
        json!([{ "toolSpec": { "name": "echo", "description": "Echo.", "inputSchema": { "json": schema } } }])
    );
    assert_eq!(list(Dialect::Mcp), json!([{ "name": "echo", "description": "Echo.", "inputSchema": schema }]));
}

#[test]
fn a_tool_without_parameters_has_empty_properties() {
    for dialect in Dialect::ALL {
        assert_eq!(view(&taking::<Empty>("ping"), *dialect, true)["properties"], json!({}));
    }
    assert!(shown(&export([echo(json!({ "type": "object" }))], Dialect::OpenAiChat, true))[0].strict);
}

#[test]
fn an_option_has_one_type_except_where_strictness_wants_null() {
    let tool = taking::<Options>("t");
    for (dialect, strict) in [(Dialect::Gemini, false), (Dialect::Mcp, false), (Dialect::Anthropic, true)] {
        let view = view(&tool, dialect, strict);
        assert_eq!(view["properties"]["tags"], json!({ "type": "array", "items": { "type": "string" } }));
        assert_eq!(view.get("required"), None);
    }
    let strict = view(&tool, Dialect::OpenAiChat, true);
    assert_eq!(strict["required"], json!(["tags", "from", "unit", "page"]));
    let nulls = json!({ "from": null, "page": null, "tags": null, "unit": null });
    assert!(jsonschema::is_valid(&strict, &nulls));
    assert_eq!(received(&tool, &nulls.to_string())["page"], 0);
}

#[test]
fn a_null_that_may_mean_something_is_shown_and_never_forced() {
    let tool = echo(json!({ "properties": { "due": { "type": ["string", "null"] } } }));
    for (dialect, strict) in every_way() {
        let view = view(&tool, dialect, strict);
        assert!([json!({ "due": null }), json!({})].iter().all(|sent| jsonschema::is_valid(&view, sent)), "{view}");
    }
    let export = export([tool], Dialect::OpenAiChat, true);
    assert!(warnings(&export)[0].starts_with("tool `echo`: /properties/due: not strict: `null` differs"));
}

#[test]
fn a_dropped_bound_moves_into_the_description_and_is_still_enforced() {
    let tool = echo(field(json!({ "type": "string", "description": "A code.", "maxLength": 2, "pattern": "^(?!x)" })));
    for dialect in [Dialect::OpenAiChat, Dialect::Anthropic, Dialect::Gemini, Dialect::Ollama] {
        let export = export([tool.clone()], dialect, true);
        let expected = json!({ "type": "string", "description": "A code.\n(maxLength: 2, pattern: ^(?!x))" });
        assert_eq!(shown(&export)[0].schema["properties"]["v"], expected);
        assert_eq!(
            warnings(&export),
            ["tool `echo`: /properties/v: `maxLength`, `pattern` moved into the description"]
        );
    }
    assert_eq!(
        problems(&tool, r#"{"v":"xyz"}"#),
        ["/v: must have at most 2 characters", "/v: must match the pattern ^(?!x)"]
    );
}

#[test]
fn what_strictness_cannot_express_goes_out_lenient_with_the_place() {
    let cases = [
        (taking::<Field<std::collections::HashMap<String, String>>>("t"), "/properties/v: not strict: a map"),
        (taking::<Field<(u8, String)>>("t"), "/properties/v: not strict: a tuple"),
        (taking::<Field<Vec<Value>>>("t"), "/properties/v/items: not strict: a value of any type"),
        (taking::<Internal>("t"), "/oneOf: not strict: a union"),
    ];
    for (tool, warning) in cases {
        for dialect in [Dialect::OpenAiResponses, Dialect::Bedrock] {
            let export = export([tool.clone(), taking::<Point>("u")], dialect, true);
            assert!(warnings(&export)[0].starts_with(&format!("tool `t`: {warning}")), "{:?}", warnings(&export));
            assert_eq!(shown(&export).iter().map(|tool| tool.strict).collect::<Vec<_>>(), [false, true]);
            assert_eq!(shown(&export)[0].schema, view(&tool, dialect, false));
        }
    }
}

#[test]
fn recursion_keeps_its_references_only_where_they_are_understood() {
    let tool = taking::<Field<Tree>>("t");
    let openai = export([tool.clone()], Dialect::OpenAiChat, true);
    assert!(shown(&openai)[0].strict && shown(&openai)[0].schema["$defs"]["Tree"].is_object());
    assert!(warnings(&export([tool.clone()], Dialect::Anthropic, true))[0].contains("not strict: a recursive"));
    assert_eq!(view(&tool, Dialect::Gemini, false)["$defs"]["Tree"]["required"], json!(["value"]));
    assert_eq!(view(&tool, Dialect::Ollama, false)["properties"]["v"]["required"], json!(["value", "children"]));
}

#[test]
fn a_union_at_the_root_becomes_a_plain_object_that_explains_it() {
    let tool = taking::<Internal>("t");
    let view = view(&tool, Dialect::Anthropic, false);
    assert_eq!(view["properties"]["kind"]["enum"], json!(["stop", "seek", "jump", "at"]));
    assert_eq!(view["required"], json!(["kind"]));
    assert!(view["description"].as_str().unwrap().contains("\n- {kind = \"seek\", to}"), "{view}");
    assert_eq!(problems(&tool, r#"{"kind":"seek"}"#), ["/to: required, but missing; expected an integer"]);
}

#[test]
fn any_value_is_an_empty_schema_and_is_reported_where_types_are_wanted() {
    let tool = taking::<Field<Value>>("t");
    assert_eq!(view(&tool, Dialect::Mcp, false)["properties"]["v"], json!({}));
    assert_eq!(export([tool], Dialect::Gemini, false).warnings()[0].pointer(), "/properties/v");
}

#[test]
fn rust_number_formats_are_not_shown() {
    let shown = |tool| view(&tool, Dialect::Mcp, false)["properties"]["v"].clone();
    assert_eq!(shown(taking::<Field<u32>>("t")), json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX }));
    assert_eq!(shown(taking::<Field<i64>>("t")), json!({ "type": "integer" }));
    assert_eq!(shown(taking::<Field<f32>>("t")), json!({ "type": "number" }));
    assert_eq!(shown(taking::<Field<std::net::Ipv4Addr>>("t")), json!({ "type": "string", "format": "ipv4" }));
}

#[test]
fn names_and_data_that_look_like_keywords_are_left_alone() {
    let data = json!({ "$ref": "#/nowhere", "format": "uint32", "title": true });
    for dialect in Dialect::ALL {
        assert_eq!(view(&taking::<Keywords>("t"), *dialect, true)["properties"].as_object().unwrap().len(), 4);
    }
    assert_eq!(view(&echo(field(json!({ "default": data }))), Dialect::Mcp, false)["properties"]["v"]["default"], data);
}

#[test]
fn anthropic_budgets_are_spent_across_the_set() {
    let strict_count = |count: usize, properties: Value, required: Value| {
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        let tools = (0..count).map(|n| echo_named(&format!("t{n:02}"), schema.clone()));
        shown(&export(tools, Dialect::Anthropic, true)).iter().filter(|tool| tool.strict).count()
    };
    let text = json!({ "type": "string" });
    assert_eq!(strict_count(25, json!({}), json!([])), 20);
    assert_eq!(strict_count(15, json!({ "a": text, "b": text }), json!([])), 12);
    assert_eq!(strict_count(18, json!({ "a": { "type": ["string", "null"] } }), json!(["a"])), 16);
    assert_eq!(strict_count(1, (0..24).map(|n| (format!("p{n}"), text.clone())).collect(), json!([])), 0);
}

#[test]
fn openai_size_limits_end_strictness() {
    let deep = (0..11).fold(json!({ "type": "string" }), |inner, _| field(inner));
    let wide = field(json!({ "enum": (0..1001).collect::<Vec<_>>() }));
    for (schema, limit) in [(deep, "levels of nesting"), (wide, "enum values")] {
        assert!(warnings(&export([echo(schema)], Dialect::OpenAiChat, true))[0].contains(limit));
    }
}

#[test]
fn the_same_tools_give_the_same_bytes_in_any_order() {
    let tools = || gallery().into_iter().map(|exhibit| exhibit.tool);
    for dialect in Dialect::ALL {
        assert_eq!(
            export(tools(), *dialect, true).tools().to_string(),
            export(tools().rev(), *dialect, true).tools().to_string()
        );
    }
}

#[test]
fn an_unsafe_name_is_mapped_and_can_be_called() {
    let tool = echo_named("math.factorial", json!({}));
    let name = shown(&export([tool.clone()], Dialect::OpenAiChat, false)).remove(0).name;
    let runtime = toolwright::Runtime::builder().tools([tool]).build().unwrap();
    assert_eq!(name, "math_factorial");
    assert_eq!(crate::support::block_on(runtime.call(&name, "{}")).name(), "math.factorial");
}

#[test]
fn output_schemas_go_where_there_is_a_place_for_them() {
    let count = Tool::builder("count", "Count.", |_: Empty, _| async { Ok(1_u32) }).build();
    let tools = ToolSet::from([count, taking::<Point>("point")]);
    let with_outputs = |dialect| Export::new(&tools, ExportOptions::new(dialect).output_schemas(true)).unwrap();
    assert_eq!(
        with_outputs(Dialect::OpenAiResponses).tools()[0]["output_schema"],
        json!({ "type": "integer", "minimum": 0 })
    );
    let mcp = with_outputs(Dialect::Mcp);
    assert_eq!((mcp.tools()[0].get("outputSchema"), mcp.warnings()[0].tool()), (None, Some("count")));
    assert_eq!(mcp.tools()[1]["outputSchema"]["required"], json!(["x", "y"]));
    assert_eq!(warnings(&with_outputs(Dialect::Anthropic)), ["anthropic has no place for output schemas"]);
}

#[test]
fn effects_become_mcp_hints() {
    let hints = |effects: &[Effect]| {
        let tool = echo(json!({})).to_builder().effects(effects.to_vec()).build();
        export([tool], Dialect::Mcp, false).tools()[0]["annotations"].clone()
    };
    assert_eq!(hints(&[]), Value::Null);
    assert_eq!(
        hints(&[Effect::Read]),
        json!({ "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false })
    );
    assert_eq!(
        hints(&[Effect::Write, Effect::Network]),
        json!({ "readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true })
    );
}

#[test]
fn a_broken_tool_fails_the_export() {
    let error = Export::new(&ToolSet::from([echo(json!({ "type": "string" }))]), Dialect::Mcp).unwrap_err();
    assert!(error.faults()[0].starts_with("tool `echo`: input schema: /type"));
}

#[test]
fn a_branch_that_nothing_fits_hinders_neither_repair_nor_strictness() {
    let never = json!({ "not": {} });
    for branches in [json!([never, { "type": "integer" }]), json!([{ "type": "integer" }, never])] {
        let tool = echo(field(json!({ "anyOf": branches })));
        assert_eq!(received(&tool, r#"{"v":"5"}"#), json!({ "v": 5 }));
        assert_eq!(problems(&tool, r#"{"v":"five"}"#), ["/v: expected an integer, got a string"]);
        let strict = shown(&export([tool], Dialect::Anthropic, true)).remove(0);
        assert_eq!((strict.strict, strict.schema), (true, field(json!({ "type": "integer" }))));
    }
}

#[test]
fn properties_keep_their_declared_order() {
    let given = json!({
        "properties": { "path": { "type": "string" }, "content": { "type": "string" } },
        "oneOf": [{ "properties": { "old": { "type": "string" } } }, { "properties": { "new": { "type": "string" } } }],
    });
    let tools = [
        (taking::<Keywords>("t"), &["title", "type", "format", "properties"][..]),
        (taking::<FlatEnum>("t"), &["id", "kind", "to", "x", "y"]),
        (echo(given), &["path", "content", "old", "new"]),
    ];
    for (tool, declared) in tools {
        for (dialect, strict) in every_way() {
            let view = view(&tool, dialect, strict);
            assert_eq!(view["properties"].as_object().unwrap().keys().collect::<Vec<_>>(), declared, "{dialect}");
        }
    }
}

#[test]
fn a_pattern_that_openai_cannot_compile_is_described_and_enforced() {
    for pattern in [r"^\p{L}+$", r"^(?<word>[^\d]+)$"] {
        let tool = echo(field(json!({ "type": "string", "pattern": pattern })));
        for strict in [false, true] {
            let shown = &view(&tool, Dialect::OpenAiResponses, strict)["properties"]["v"];
            assert_eq!(*shown, json!({ "type": "string", "description": format!("(pattern: {pattern})") }));
        }
        assert_eq!(view(&tool, Dialect::Anthropic, false)["properties"]["v"]["pattern"], pattern);
        assert_eq!(received(&tool, r#"{"v":"Bücher"}"#)["v"], "Bücher");
        assert_eq!(problems(&tool, r#"{"v":"B1"}"#), [format!("/v: must match the pattern {pattern}")]);
    }
}

#[test]
fn a_value_with_a_quote_leaves_a_strict_enum_and_is_enforced() {
    for value in ["10\"", "two\nlines"] {
        let tool = echo(field(json!({ "enum": [value, "plain"] })));
        let strict = shown(&export([tool.clone()], Dialect::OpenAiChat, true)).remove(0);
        let expected = json!({ "type": "string", "description": format!("(enum: {})", json!([value, "plain"])) });
        assert_eq!((strict.strict, &strict.schema["properties"]["v"]), (true, &expected));
        assert_eq!(received(&tool, &json!({ "v": value }).to_string())["v"], value);
        assert_eq!(problems(&tool, r#"{"v":"other"}"#).len(), 1);
    }
}

#[test]
fn a_name_that_an_api_refuses_is_mapped_there_and_back() {
    let own = ["page[size]", "$skip", "skip", "größe", "名前", &"n".repeat(65)];
    let properties: Value = own.iter().map(|name| (*name, json!({ "type": "integer" }))).collect();
    let tool = echo(json!({ "type": "object", "properties": properties, "required": own }));
    let numbered = |names: Vec<&str>| names.into_iter().zip(0..).collect::<Value>();
    for (dialect, strict) in every_way() {
        let view = view(&tool, dialect, strict);
        let names: Vec<_> = view["properties"].as_object().unwrap().keys().map(String::as_str).collect();
        let is_legal = |name: &&str| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let takes_any = matches!(dialect, Dialect::OpenAiChat | Dialect::OpenAiResponses | Dialect::Ollama);
        assert!(if takes_any { names == own } else { names.iter().all(is_legal) }, "{dialect}: {names:?}");
        let sent = numbered(names);
        assert!(jsonschema::is_valid(&view, &sent), "{view}");
        assert_eq!(call_with(&tool, &sent.to_string(), false).output(), Some(numbered(own.to_vec())));
    }
    let twice = problems(&tool, r#"{"page_size":1,"page[size]":2}"#);
    assert!(twice.iter().any(|problem| problem.starts_with("/page[size]: the key appears more than once")));
}

#[test]
fn a_common_mistake_in_a_schema_is_refused_with_its_remedy() {
    let mistakes = [
        (json!({ "type": "float" }), "one of string, number, integer"),
        (json!({ "required": true }), "a list of names"),
        (json!({ "pattern": "[\\d-x]" }), r"[\w\-.]"),
        (json!({ "patternProperties": { "a[^]": {} } }), r"`[\s\S]` for `[^]`"),
    ];
    for (schema, remedy) in mistakes {
        let fault = ToolSet::from([echo(field(schema))]).check().unwrap_err().to_string();
        assert!(fault.contains("/properties/v") && fault.contains(remedy), "{fault}");
    }
    let cured = echo(field(json!({ "pattern": r"^[\w\-.][\s\S]$" })));
    assert_eq!(received(&cured, r#"{"v":"-\n"}"#)["v"], "-\n");
}
