//! Any text as arguments: what is accepted is valid, and needs no further repair.
#![no_main]

use std::sync::LazyLock;

use serde_json::{Value, json};
use toolwright::schema::RepairKind;
use toolwright::{Runtime, Status};
use toolwright_fuzz::{call, echo};

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let variant = |kind, to| json!({ "type": "object", "properties": { "k": { "const": kind }, "to": { "type": to } }, "required": ["k"] });
    json!({
        "type": "object",
        "properties": {
            "i": { "type": "integer", "minimum": -5, "maximum": u64::MAX },
            "n": { "type": ["number", "null"], "exclusiveMaximum": 2.5 },
            "s": { "type": "string", "maxLength": 6 },
            "b": { "type": "boolean" },
            "e": { "enum": ["a", 1, null, [1]] },
            "t": { "type": "array", "prefixItems": [{ "type": "integer" }], "items": { "$ref": "#" } },
            "m": { "type": "object", "additionalProperties": { "type": "integer" } },
            "u": { "oneOf": [variant("a", "integer"), variant("b", "string"), { "type": "null" }] },
            "x": {},
        },
        "additionalProperties": false,
    })
});
static JUDGE: LazyLock<jsonschema::Validator> = LazyLock::new(|| jsonschema::validator_for(&SCHEMA).unwrap());
static RUNTIMES: LazyLock<[Runtime; 2]> = LazyLock::new(|| {
    [true, false].map(|repair| Runtime::builder().tools([echo(SCHEMA.clone())]).repair(repair).build().unwrap())
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [repaired, exact] = RUNTIMES.each_ref().map(|runtime| call(runtime, text));
    serde_json::to_string(&repaired).unwrap();
    if exact.is_success() {
        assert_eq!(repaired.output(), exact.output());
    }
    match repaired.output() {
        Some(received) => {
            assert!(JUDGE.is_valid(&received), "{received}");
            // The echo itself turns an integer past 64 bits into a float.
            let again = call(&RUNTIMES[0], &received.to_string());
            assert!(
                again.is_success() && again.repairs().iter().all(|repair| repair.kind() == RepairKind::WholeNumber)
            );
        }
        None => assert!(repaired.status() == Status::Invalid && !repaired.problems().is_empty()),
    }
});
