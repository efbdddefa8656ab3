//! The providers' published rules, written down apart from the code that follows them.

use serde_json::Value;
use toolwright::{Dialect, Export, ExportOptions, ToolSet};

use crate::support::shown;

/// Exports a set in every way there is, and holds each export to its provider's rules.
pub fn export_everywhere(tools: &ToolSet) -> Vec<(Dialect, Export)> {
    let strict = [Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::Anthropic, Dialect::Bedrock];
    let ways = Dialect::ALL.iter().map(|dialect| (*dialect, false)).chain(strict.map(|dialect| (dialect, true)));
    let checked = |(dialect, strict)| {
        let export = Export::new(tools, ExportOptions::new(dialect).strict(strict).output_schemas(true)).unwrap();
        assert_eq!(shown(&export).len(), tools.len());
        assert_follows_rules(&export, dialect);
        if strict {
            let excused = export.warnings().iter().filter(|warning| warning.message().starts_with("not strict"));
            assert_eq!(excused.count(), shown(&export).iter().filter(|tool| !tool.strict).count());
        }
        (dialect, export)
    };
    ways.map(checked).collect()
}

pub fn assert_follows_rules(export: &Export, dialect: Dialect) {
    let (mut strict_tools, mut optional, mut unions) = (0, 0, 0);
    for tool in shown(export) {
        let (root, context) = (&tool.schema, format!("{dialect} {}: {}", tool.name, tool.schema));
        assert!(
            tool.name.len() <= 64 && tool.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
            "{context}"
        );
        assert!(root["type"] == "object" && root["properties"].is_object(), "{context}");
        assert!(
            ["oneOf", "anyOf", "allOf", "not", "enum", "const"].iter().all(|keyword| root.get(keyword).is_none()),
            "{context}"
        );
        assert!(jsonschema::meta::is_valid(root), "{context}");
        strict_tools += usize::from(tool.strict);
        for node in nodes(root) {
            let keywords = node.as_object().unwrap_or_else(|| panic!("a boolean schema in {context}"));
            let allowed = known_keywords(dialect, tool.strict);
            for keyword in keywords.keys() {
                assert!(
                    allowed.is_none_or(|list| list.split(' ').any(|known| known == keyword)),
                    "`{keyword}` in {context}"
                );
            }
            assert!(node["$ref"].as_str().is_none_or(|reference| root.pointer(&reference[1..]).is_some()), "{context}");
            assert!(node["type"] != "array" || node.get("items").is_some(), "{context}");
            assert!(
                !node["format"].as_str().is_some_and(|format| format.contains("int") || format == "double"),
                "{context}"
            );
            assert!(allowed.is_none() || node.get("$ref").is_none() || keywords.len() == 1, "{context}");
            assert!(dialect != Dialect::Gemini || !node["type"].is_array(), "{context}");
            if tool.strict {
                let count = |keyword: &str| {
                    node[keyword].as_object().map(|o| o.len()).or(node[keyword].as_array().map(Vec::len))
                };
                assert!(
                    ["type", "anyOf", "$ref"].iter().filter(|keyword| node.get(keyword).is_some()).count() == 1,
                    "{context}"
                );
                assert_eq!(node.get("properties").is_some(), node["additionalProperties"] == false, "{context}");
                optional += count("properties").unwrap_or(0) - count("required").unwrap_or(0);
                unions += usize::from(node.get("anyOf").is_some() || node["type"].is_array());
            }
        }
    }
    match dialect {
        Dialect::Anthropic | Dialect::Bedrock => assert!(strict_tools <= 20 && optional <= 24 && unions <= 16),
        _ => assert_eq!(optional, 0, "OpenAI's strict mode has no optional fields"),
    }
}

fn known_keywords(dialect: Dialect, strict: bool) -> Option<&'static str> {
    match (dialect, strict) {
        (Dialect::OpenAiChat | Dialect::OpenAiResponses, true) => Some(
            "type description properties required additionalProperties items enum anyOf $ref $defs pattern format \
             minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems",
        ),
        (Dialect::Anthropic | Dialect::Bedrock, true) => Some(
            "type description properties required additionalProperties items enum anyOf pattern format minItems default",
        ),
        (Dialect::Gemini, _) => Some(
            "type description properties required additionalProperties items prefixItems enum anyOf $ref $defs format \
             minimum maximum minItems maxItems",
        ),
        (Dialect::Ollama, _) => Some("type description properties required items enum anyOf"),
        _ => None,
    }
}

fn nodes(schema: &Value) -> Vec<&Value> {
    let named =
        ["properties", "$defs"].into_iter().filter_map(|key| schema[key].as_object()).flat_map(|named| named.values());
    let listed =
        ["anyOf", "oneOf", "allOf", "prefixItems"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let single =
        schema.get("items").into_iter().chain(schema.get("additionalProperties").filter(|rest| rest.is_object()));
    named.chain(listed).chain(single).flat_map(nodes).chain([schema]).collect()
}
