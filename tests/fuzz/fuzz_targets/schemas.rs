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
        // As it was read, since a keyword in another spelling counts.
        let judge = jsonschema::options().offline().should_validate_formats(false).build(tool.input_schema()).unwrap();
        assert!(judge.is_valid(&received), "{received}");
    }
});
