//! Where `x-secret` reaches, in valid and invalid calls.

use serde_json::{Value, json};
use toolwright::{Dialect, Export, ExportOptions, Tool, ToolSet};

use crate::support::{call, echo, view};

fn login() -> Tool {
    let schema = json!({
        "type": "object",
        "properties": {
            "user": { "type": "string" },
            "pin": { "type": "integer", "x-secret": true },
            "accounts": { "type": "array", "items": { "anyOf": [{ "$ref": "#/$defs/Account" }, { "type": "null" }] } },
            "headers": { "additionalProperties": { "x-secret": true } },
        },
        "additionalProperties": false,
        "if": { "required": ["user"] },
        "then": { "properties": { "headers": { "propertyNames": { "minLength": 1 } } } },
        "$defs": { "Account": { "type": "object", "properties": { "token": { "x-secret": true }, "next": { "$ref": "#/$defs/Account" } } } },
    });
    Tool::builder("login", "Log in.", |_: Value, _| async { Ok(()) }).input_schema(schema).build()
}

#[test]
fn a_secret_is_masked_wherever_and_however_it_is_sent() {
    let calls = [
        r#"{"user":"ada","accounts":[null,{"next":{"token":"hunter2"}}]}"#,
        r#"{"user":"ada","headers":{"a/b":["hunter2"]}}"#,
        r#"{"user":"ada","pin":"hunter2"}"#,
        r#"{"user":"ada","Pin":"hunter2"}"#,
        r#"{"user":"ada","accounts":"[{\"token\":\"hunter2\"}]"}"#,
        r#"{"user":"ada","accounts":"[{\"token\":\"hunter2\""}"#,
        r#"{"user":"ada","accounts":{"token":"hunter2"}}"#,
        r#"{"user":"ada","accounts":[{"token":"hunter2","token":"other"}]}"#,
    ];
    for text in calls {
        let record = call(&login(), text);
        let told = format!("{} {record:?}", serde_json::to_string(&record).unwrap());
        assert!(!told.contains("hunter2") && (told.contains("ada") || !record.is_success()), "{told}");
    }
}

#[test]
fn only_mcp_passes_the_mark_on() {
    for dialect in Dialect::ALL {
        assert_eq!(view(&login(), *dialect, false).to_string().contains("x-secret"), *dialect == Dialect::Mcp);
    }
}

#[test]
fn no_default_of_a_secret_is_exported_or_quoted() {
    let schema = json!({
        "type": "object",
        "properties": {
            "key": { "type": "string", "x-secret": true, "default": "hunter2" },
            "token": { "$ref": "#/$defs/Token", "default": "hunter2" },
            "vault": { "x-secret": true, "properties": { "pin": { "default": "hunter2" } } },
            "login": { "properties": { "password": { "$ref": "#/$defs/Token" } }, "default": { "password": "hunter2" } },
            "user": { "type": "string", "default": "ada" },
        },
        "$defs": { "Token": { "type": "string", "x-secret": true } },
    });
    for dialect in Dialect::ALL {
        let shown = view(&echo(schema.clone()), *dialect, false).to_string();
        assert!(!shown.contains("hunter2") && shown.contains("ada"), "{shown}");
    }
    let broken = json!({ "properties": { "key": { "x-secret": true, "default": "hunter2", "minLength": -1 } } });
    let fault = ToolSet::from([echo(broken)]).check().unwrap_err().to_string();
    assert!(fault.contains("/properties/key/minLength") && !fault.contains("hunter2"), "{fault}");
}

#[test]
fn an_output_with_a_secret_promises_no_schema() {
    let schema = json!({ "type": "object", "properties": { "pin": { "type": "integer", "x-secret": true } } });
    let tools = ToolSet::from([login().to_builder().output_schema(schema).build()]);
    let export = Export::new(&tools, ExportOptions::new(Dialect::Mcp).output_schemas(true)).unwrap();
    assert_eq!(export.tools()[0].get("outputSchema"), None);
    assert!(export.warnings()[0].message().contains("a masked secret"));
}

#[test]
fn an_adapted_tool_still_masks_the_default_of_a_secret() {
    #[toolwright::tool(description = "Log in.")]
    async fn enter(#[arg(secret, default = "hunter2")] password: String) -> Result<(), String> {
        Err(format!("{password} is wrong"))
    }
    let adapted = enter_tool().to_builder().build();
    assert!(!adapted.input_schema().to_string().contains("hunter2"));
    assert!(call(&adapted, "{}").text().contains("[secret] is wrong"));
}
