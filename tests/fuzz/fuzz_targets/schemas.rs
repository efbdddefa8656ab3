//! Any schema on the first line, and arguments on the second: a schema that builds exports to every
//! dialect as a sound schema, and what it accepts is valid.
#![no_main]

use serde_json::Value;
use toolwright::{Dialect, ExportOptions, Runtime};
use toolwright_fuzz::{call, echo};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (schema, arguments) = text.split_once('\n').unwrap_or((text, "{}"));
    let Ok(schema) = serde_json::from_str::<Value>(schema) else { return };
    let tool = echo(schema.clone());
    let Ok(runtime) = Runtime::builder().tools([tool.clone()]).build() else { return };
    for dialect in [Dialect::OpenAiResponses, Dialect::Anthropic, Dialect::Gemini, Dialect::Ollama, Dialect::Mcp] {
        let list = runtime.export(ExportOptions::new(dialect).strict(true)).unwrap().tools();
        let places = [
            "/0/parameters",
            "/0/input_schema",
            "/0/functionDeclarations/0/parametersJsonSchema",
            "/0/function/parameters",
            "/0/inputSchema",
        ];
        let view = places.iter().find_map(|place| list.pointer(place)).unwrap();
        assert_eq!(view["type"], "object", "{dialect}: {view}");
        // Older drafts leave newer keywords unchecked, so a schema in one may hold any nonsense.
        if schema.get("$schema").is_none() {
            jsonschema::meta::validate(view).unwrap_or_else(|error| panic!("{dialect}: {view}: {error}"));
        }
    }
    // A secret comes back masked.
    if let Some(received) = call(&runtime, arguments).output().filter(|_| !text.contains("x-secret")) {
        let judge = |schema| jsonschema::options().offline().should_validate_formats(false).build(schema);
        assert!(judge(tool.input_schema()).unwrap().is_valid(&received), "as read: {received}");
        if is_standard(&schema, tool.input_schema())
            && let Ok(as_written) = judge(&schema)
        {
            assert!(as_written.is_valid(&received), "as written: {received}");
        }
    }
});

/// Whether it uses nothing that the library reads and the standard ignores: `nullable`, another language's
/// anchors, or a keyword in another spelling, which shows as a key that the reading has added.
fn is_standard(written: &Value, read: &Value) -> bool {
    let text = written.to_string().to_lowercase().replace(['_', '-', ' '], "");
    let (written, read) = (keys(written), keys(read));
    let count = |keys: &[&str], key| keys.iter().filter(|it| **it == key).count();
    !["nullable", r"\a", r"\z"].iter().any(|it| text.contains(it))
        && read.iter().all(|&key| count(&read, key) <= count(&written, key))
}

fn keys(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(members) => members.keys().map(String::as_str).chain(members.values().flat_map(keys)).collect(),
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        _ => Vec::new(),
    }
}
