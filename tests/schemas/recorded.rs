//! Public test suites and real tool definitions.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use toolwright::{Dialect, Tool, ToolSet};
use toolwright_tests::data_lines;

use crate::gallery::gallery;
use crate::rules::{assert_follows_rules, export_everywhere};
use crate::support::{call, call_with, echo, echo_named, export, field, received, shown};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn labelled_argument_texts_get_their_verdicts() {
    let cases = data_lines("arg_cases.jsonl");
    assert_eq!(cases.len(), 95);
    for case in cases {
        let record = call(&echo(case["schema"].clone()), text(&case["arguments"]));
        assert_eq!(record.output().as_ref(), case["expect"].get("accept"), "{}: {:?}", case["id"], record.error());
        let expected = case["expect"]["reject"]["pointers"].as_array().into_iter().flatten().map(text);
        let found = record.problems().iter().map(|problem| problem.pointer());
        assert_eq!(found.collect::<BTreeSet<_>>(), expected.collect(), "{}", case["id"]);
    }
}

#[test]
fn valid_benchmark_calls_arrive_unchanged() {
    let mut valid = 0;
    for line in data_lines("bfcl.jsonl") {
        let define = |tool: &Value| echo_named(text(&tool["name"]), tool["parameters"].clone());
        let tools: ToolSet = list(&line["tools"]).iter().map(define).collect();
        for sent in list(&line["calls"]) {
            let (tool, arguments) = (tools.get(text(&sent["name"])).unwrap(), sent["arguments"].to_string());
            assert_eq!(call_with(tool, &arguments, false).is_success(), sent["valid"], "{}", line["id"]);
            if sent["valid"] == true {
                assert_eq!(received(tool, &arguments), sent["arguments"], "{}", line["id"]);
                valid += 1;
            }
        }
    }
    assert_eq!(valid, 1744);
}

/// Points a schema's own references to where it now stands, so that they stay simple ones.
fn moved(schema: &Value) -> Value {
    let written = schema.to_string();
    let mut schema = schema.clone();
    if written.contains("\"$id\"") || written.contains("$dynamic") || written.contains("\"enum\":[{\"$ref\"") {
        schema.as_object_mut().unwrap().entry("$id").or_insert(json!("https://example.com/inner"));
        return schema;
    }
    serde_json::from_str(
        &written
            .replace("\"$ref\":\"#/", "\"$ref\":\"#/properties/v/")
            .replace("\"$ref\":\"#\"", "\"$ref\":\"#/properties/v\""),
    )
    .unwrap()
}

#[test]
fn without_repair_the_verdicts_are_those_of_the_json_schema_suite() {
    let (mut nested, mut at_root) = (0, 0);
    for group in data_lines("json_schema_suite.jsonl") {
        let (as_field, as_root) = (echo(field(moved(&group["schema"]))), echo(group["schema"].clone()));
        let can_be_root = ToolSet::from([as_root.clone()]).check().is_ok();
        for test in list(&group["tests"]) {
            let context = format!("{} {} {}", group["file"], group["description"], test["description"]);
            let record = call_with(&as_field, &json!({ "v": test["data"] }).to_string(), false);
            assert_eq!(record.is_success(), test["valid"], "{context}: {:?}", record.error());
            nested += 1;
            if test["data"].is_object() {
                let accepted = can_be_root && call_with(&as_root, &test["data"].to_string(), false).is_success();
                // A tool's root is written out as an object, so the schema `true` cannot be one.
                assert_eq!(accepted, test["valid"] == true && group["schema"] != true, "at the root: {context}");
                at_root += 1;
            }
        }
    }
    println!("{nested} tests under a property, {at_root} of them at the root too");
    assert_eq!(nested, 1246);
}

fn mcp_tools() -> Vec<(String, Tool)> {
    let define = |line: Value| {
        let tool = echo_named(text(&line["name"]), line["inputSchema"].clone()).to_builder();
        let tool = tool.description(line["description"].as_str().unwrap_or_default().to_owned());
        let tool = tool.output_schema(line.get("outputSchema").cloned().unwrap_or(json!({})));
        (text(&line["server"]).to_owned(), tool.build())
    };
    data_lines("mcp_tools.jsonl").into_iter().map(define).collect()
}

/// With `TOOLWRIGHT_EXPORTS` set, the exports are also written there for the providers' SDKs.
#[test]
fn real_tools_and_the_gallery_export_to_every_dialect() {
    let tools = mcp_tools();
    assert_eq!(tools.len(), 356);
    let mut servers = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (server, tool) in &tools {
        servers.entry(server).or_default().entry(tool.name()).or_insert(tool.clone());
    }
    let alone = tools.iter().map(|(_, tool)| tool.clone()).chain(gallery().into_iter().map(|exhibit| exhibit.tool));
    let sets =
        alone.map(|tool| ToolSet::from([tool])).chain(servers.into_values().map(|tools| tools.into_values().collect()));
    let mut lines = BTreeSet::new();
    for set in sets {
        for (dialect, export) in export_everywhere(&set) {
            lines.insert(format!("{}\n", json!({ "dialect": dialect, "tools": export.tools() })));
        }
    }
    if let Some(path) = std::env::var_os("TOOLWRIGHT_EXPORTS") {
        std::fs::write(path, lines.into_iter().collect::<String>()).unwrap();
    }
}

#[test]
fn rejected_sets_come_out_differently_or_are_refused() {
    let mut refused = Vec::new();
    for line in data_lines("rejected_tools.jsonl") {
        let define = |tool: &Value| echo_named(text(&tool["name"]), tool["input_schema"].clone());
        let tools: ToolSet = list(&line["tools"]).iter().map(define).collect();
        if let Err(error) = tools.check() {
            let name = tools.iter().next().unwrap().name();
            assert!(error.faults()[0].starts_with(&format!("tool `{name}`: input schema: ")));
            refused.push(name.trim_start_matches("record_").to_owned());
            continue;
        }
        let export = export(tools.clone(), Dialect::Anthropic, true);
        assert_follows_rules(&export, Dialect::Anthropic);
        assert_eq!(shown(&export).iter().filter(|tool| tool.strict).count(), tools.len() - 1, "{}", line["message"]);
    }
    assert_eq!(refused, ["boolean_root", "cyclic_alias", "dangling_ref", "external_ref", "scalar_ref", "scalar_root"]);
}
