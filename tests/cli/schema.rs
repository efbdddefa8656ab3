//! `list` and `schema`.

use serde_json::{Value, json};
use toolwright::Dialect;

use crate::desk::{Desk, Ran, TOOLWRIGHT, forecast};

#[test]
fn list_shows_resolved_settings() {
    let desk = Desk::new();
    let table = desk.shop("list").exits(0);
    let expected = ["reserve", "write", "5s", "3", "idempotent", "compensate", "tags=edit", "Hold", "stock."];
    assert_eq!(table.row("reserve"), expected);

    let echo = &desk.shop("list --json").exits(0).json()[1];
    let settings = ["name", "effects", "timeoutMs", "cacheTtlMs", "version"].map(|key| echo[key].clone());
    assert_eq!(json!(settings), json!(["echo", ["read"], 30_000, 90_000, "2"]));
}

#[test]
fn a_policy_shows_in_the_list_and_narrows_the_export() {
    let desk = Desk::new();
    desk.save("policy.json", &json!({ "*": { "enabled": false }, "add": { "enabled": true, "autoApprove": false } }));
    let table = desk.shop("list --policy policy.json").exits(0);
    assert!(table.row("mail").contains(&"disabled") && table.row("add").contains(&"approval"));
    let export = desk.shop("schema --dialect anthropic --policy policy.json").exits(0).json();
    assert_eq!(export.as_array().unwrap().iter().map(|tool| &tool["name"]).collect::<Vec<_>>(), ["add"]);
}

#[test]
fn definitions_in_any_dialect_give_the_same_export() {
    let desk = Desk::new();
    desk.save("plain.json", &json!([forecast()]));
    let expected = desk.toolwright("schema --dialect anthropic --tools plain.json").exits(0);
    assert_eq!(expected.json()[0]["input_schema"], forecast()["parameters"]);
    // Ollama's entries are those of OpenAI Chat, less the keywords that it does not know.
    for dialect in Dialect::ALL.iter().filter(|dialect| **dialect != Dialect::Ollama) {
        let export = desk.toolwright(&format!("schema --dialect {dialect} --tools plain.json")).exits(0).json();
        desk.save("request.json", &json!({ "model": "any", "tools": export }));
        assert_eq!(desk.toolwright("schema --dialect anthropic --tools request.json"), expected, "{dialect}");
    }
}

#[test]
fn what_a_dialect_cannot_express_is_a_warning() {
    let export = Desk::new().shop("schema --dialect anthropic --strict").exits(0);
    assert_eq!(export.says("warning: tool `reserve`: /properties/quantity").json()[0]["strict"], true);
}

#[test]
fn output_schemas_are_exported_on_request_and_never_made_up() {
    let desk = Desk::new();
    let output = |ran: Ran| ran.exits(0).json()[0]["output_schema"].clone();
    assert_eq!(output(desk.shop("schema --dialect openai-responses")), Value::Null);
    assert_eq!(output(desk.shop("schema --dialect openai-responses --output-schemas"))["type"], "integer");
    desk.save("tools.json", &json!([forecast()]));
    let defined = desk.toolwright("schema --dialect openai-responses --output-schemas --tools tools.json");
    assert_eq!(output(defined), Value::Null);
}

#[test]
fn each_change_from_a_saved_export_is_named_breaking_or_compatible() {
    let desk = Desk::new();
    for dialect in Dialect::ALL {
        let schema = format!("schema --dialect {dialect} --tools tools.json");
        desk.save("tools.json", &json!([forecast()]));
        desk.write("saved.json", desk.toolwright(&schema).stdout);
        assert_eq!(desk.toolwright(&format!("{schema} --check saved.json")).exits(0).stdout, "");

        let mut narrower = forecast();
        narrower["parameters"]["properties"]["days"]["maximum"] = 5.into();
        desk.save("tools.json", &json!([narrower, { "name": "ping" }]));
        desk.toolwright(&format!("{schema} --check saved.json"))
            .exits(1)
            .prints("breaking: tool `forecast` input/properties/days")
            .prints("compatible: tool `ping`: added")
            .says("2 changes from saved.json, 1 breaking");
    }
}

#[test]
fn a_bound_that_went_into_the_description_is_still_compared() {
    let desk = Desk::new();
    let schema = "schema --dialect anthropic --strict --tools tools.json";
    let save = |days: Value| {
        let mut tool = forecast();
        tool["parameters"]["properties"]["days"] = days;
        desk.save("tools.json", &json!([tool]));
    };
    save(json!({ "type": "integer", "description": "Days (note: whole)", "minimum": 1, "maximum": 9 }));
    desk.write("saved.json", desk.toolwright(schema).prints("maximum: 9").stdout);
    save(json!({ "type": "integer", "description": "Days (note: whole)", "minimum": 2, "maximum": 20 }));
    desk.toolwright(&format!("{schema} --check saved.json"))
        .prints("compatible: tool `forecast` input/properties/days: `maximum` went from 9 to 20")
        .prints("breaking: tool `forecast` input/properties/days: `minimum` went from 1 to 2");
}

#[test]
fn a_saved_export_in_another_dialect_is_refused() {
    let desk = Desk::new();
    desk.write("saved.json", desk.shop("schema --dialect gemini").stdout);
    desk.shop("schema --dialect anthropic --check saved.json").refuses("not anthropic: it looks like gemini");
}

#[test]
fn every_broken_definition_is_named_and_can_be_skipped() {
    let desk = Desk::new();
    let dangling = json!({ "name": "dangling", "parameters": { "properties": { "a": { "$ref": "#/nowhere" } } } });
    let search = json!({ "type": "tool_search", "parameters": {} });
    desk.save("tools.json", &json!([forecast(), { "description": "nameless" }, dangling, forecast(), search]));
    desk.toolwright("schema --dialect mcp --tools tools.json")
        .refuses("tools.json: 3 faults")
        .says("/1/name")
        .says("tool `dangling`: input schema: /properties/a")
        .says("tool `forecast`: two tools have this name");

    let rest = desk.toolwright("list --json --tools tools.json --skip-broken").exits(0);
    let rest = rest.says("skipped tool `dangling`").says("skipped /4: not a function tool").json();
    assert_eq!(rest.as_array().unwrap().iter().map(|tool| &tool["name"]).collect::<Vec<_>>(), ["forecast"]);
}

#[test]
fn a_description_cannot_steer_the_terminal() {
    let desk = Desk::new();
    let description = "नमस्ते \u{1b}[2J\u{9b}0m\u{202e}\u{e0041}";
    desk.save("tools.json", &json!([{ "name": "greet", "description": description }]));
    desk.toolwright("list --tools tools.json").exits(0).prints(r"नमस्ते \u{1b}[2J\u{9b}0m\u{202e}\u{e0041}");
    let export = desk.toolwright("schema --dialect mcp --tools tools.json").hides("\u{9b}").hides("\u{202e}");
    assert_eq!(export.json()[0]["description"], description);
}

#[test]
fn help_is_data_and_mistakes_are_not() {
    let desk = Desk::new();
    desk.shop("--help").exits(0).prints("Usage: shop").prints("Exit code");
    desk.toolwright("schema --dialect claude").refuses("openai-chat, openai-responses, anthropic");
    desk.toolwright("list").refuses("give --tools FILE or --servers FILE");
    desk.toolwright("").refuses("Commands:");
    for command in ["list", "schema", "check", "call", "dispatch", "mcp", "usage"] {
        desk.toolwright(&format!("{command} --help")).exits(0).prints("Options:");
    }
    for command in ["list", "show", "approve", "deny", "settle", "resume", "rollback", "prune"] {
        desk.toolwright(&format!("runs {command} --help")).exits(0).prints("--journal <PATH_OR_URL>");
    }
}

/// What `--check` says when a tool's parameters go from `old` to `new`.
fn compared(options: &str, old: &Value, new: &Value) -> Ran {
    let desk = Desk::new();
    let schema = format!("schema --tools tools.json --dialect {options}");
    desk.save("tools.json", &json!([{ "name": "t", "parameters": old }]));
    desk.write("saved.json", desk.toolwright(&schema).exits(0).stdout);
    desk.save("tools.json", &json!([{ "name": "t", "parameters": new }]));
    desk.toolwright(&format!("{schema} --check saved.json"))
}

#[test]
fn narrowing_breaks_and_widening_does_not_however_it_is_written() {
    let field = |schema: Value| json!({ "properties": { "v": schema } });
    let root = |keyword: &str, rule: Value| json!({ "properties": { "a": {}, "b": {} }, keyword: rule });
    let (a, b) = (json!({ "required": ["a"] }), json!({ "required": ["b"] }));
    let closed = json!({ "additionalProperties": false });
    let numbers = json!({ "type": "array", "items": { "type": "number" } });
    let wide_and_narrow = [
        (root("required", json!([])), root("anyOf", json!([a, b]))),
        (root("anyOf", json!([a, b])), root("anyOf", json!([a]))),
        (root("required", json!([])), root("not", a)),
        (field(json!({ "patternProperties": { "^x": {} }, "additionalProperties": false })), field(closed)),
        (field(json!({ "type": "array", "prefixItems": [{}], "items": { "type": "number" } })), field(numbers)),
        (field(json!({ "type": "string", "enum": ["s", "m"] })), field(json!({ "const": "s" }))),
    ];
    for (wide, narrow) in wide_and_narrow {
        compared("anthropic", &wide, &narrow).exits(1).prints("breaking: ");
        compared("anthropic", &narrow, &wide).exits(1).says(" 0 breaking");
    }
}

#[test]
fn a_new_required_field_breaks_even_if_it_may_be_null() {
    let (old, optional) = (json!({}), json!({ "properties": { "due": { "type": ["string", "null"] } } }));
    let mut required = optional.clone();
    required["required"] = json!(["due"]);
    compared("anthropic --strict", &old, &required).prints("breaking: tool `t` input/properties/due");
    compared("openai-chat --strict", &old, &optional).says(" 0 breaking");
}

#[test]
fn a_comparison_that_cannot_see_closed_objects_says_so() {
    compared("ollama", &json!({}), &json!({ "additionalProperties": false })).says("whether an object is closed");
}

#[test]
fn a_schema_in_the_wrong_place_is_refused_by_its_key() {
    let fields = json!({ "city": { "type": "string" } });
    let schema = json!({ "type": "object", "properties": fields });
    let cases = [
        ("input", &schema, "/0/input: "),
        ("paramaters", &fields, "/0/paramaters: "),
        ("properties", &fields, "/0/properties: "),
        ("parameters", &fields, "/0/parameters/city: "),
        ("parameters", &json!({ "city": "string" }), "/0/parameters/city: "),
    ];
    let list = |tool: Value| Desk::new().pipe(TOOLWRIGHT, "list --tools -", json!([tool]).to_string());
    for (key, value, place) in cases {
        list(json!({ "name": "t", key: value })).refuses(place);
    }
    list(json!({ "name": "t", "outputSchema": schema, "cache_control": { "type": "ephemeral" } })).exits(0);
}

#[test]
fn gemini_s_own_schemas_are_read_as_its_sdk_saves_them() {
    let parameters = json!({
        "type": "OBJECT", "any_of": null, "items": null, "default": null,
        "properties": { "floor": { "ref": "#/defs/floor", "type": null }, "ref": { "type": "STRING", "enum": ["1"] } },
        "defs": { "floor": { "type": "INTEGER", "format": "enum", "enum": ["1", "-2"], "nullable": true } },
    });
    let tools = json!([
        { "function_declarations": [{ "name": "t", "parameters": parameters, "response": null }], "google_search": null },
        { "function_declarations": null, "google_search": {} },
    ]);
    let export = Desk::new().pipe(TOOLWRIGHT, "schema --dialect mcp --tools -", tools.to_string()).exits(0).json();
    let fields = json!({
        "floor": { "type": ["integer", "null"], "enum": [1, -2, null] },
        "ref": { "type": "string", "enum": ["1"] },
    });
    assert_eq!(export[0]["inputSchema"], json!({ "type": "object", "properties": fields }));
}
