//! Where `x-secret` reaches, in valid and invalid calls.

use serde_json::{Value, json};
use toolwright::{Dialect, Tool};

use crate::support::{call, view};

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
