//! `list` and `schema`.

use serde_json::{Value, json};
use toolwright::Dialect;

use crate::desk::{Desk, forecast};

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
    let output = |ran: crate::desk::Ran| ran.exits(0).json()[0]["output_schema"].clone();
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
