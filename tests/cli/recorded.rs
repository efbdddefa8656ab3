//! Recorded traffic and published tool definitions, through the `toolwright` binary.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use toolwright::Dialect;
use toolwright_tests::data_lines;

use crate::desk::{Desk, TOOLWRIGHT, chat_response};

fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn check_finds_the_recorded_calls_and_passes_none_of_a_cut_off_turn() {
    let desk = Desk::new();
    let mut wrong = Vec::new();
    for line in data_lines("responses.jsonl") {
        desk.save("tools.json", &json!({ "tools": line["tools"] }));
        desk.write("body", line["body"].as_str().map_or_else(|| line["body"].to_string(), str::to_owned));
        let dialect = line["dialect"].as_str().unwrap().replace('_', "-");
        let ran = desk.toolwright(&format!("check --tools tools.json --dialect {dialect} body"));
        let (found, recorded) = (ran.lines(), items(&line["calls"]));
        let agrees = |(found, recorded): (&Value, &Value)| {
            let is_as_sent = found["arguments"] == recorded["arguments"] || !items(&found["repairs"]).is_empty();
            found["id"] == recorded["id"] && found["name"] == recorded["name"] && is_as_sent
        };
        let all_ok = found.iter().all(|call| call["ok"] == true);
        let is_right = match line["kind"].as_str() {
            Some("error") => ran.code == Some(2),
            _ => {
                ran.code == Some(i32::from(!all_ok))
                    && found.len() == recorded.len()
                    && found.iter().zip(recorded).all(agrees)
                    && (line["cut_off"] != true || found.iter().all(|call| call["ok"] == false))
            }
        };
        if !is_right {
            wrong.push(format!("{}: {ran:?}, recorded {}", line["id"], line["calls"]));
        }
    }
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn each_field_case_gives_its_calls_or_names_its_fault() {
    let (desk, cases) = (Desk::new(), data_lines("field_cases.jsonl"));
    assert_eq!(cases.len(), 20);
    for case in cases {
        desk.save("tools.json", &case["tools"]);
        let given = format!("--tools tools.json --dialect {}", case["dialect"].as_str().unwrap());
        let Some(body) = case["body"].as_str() else {
            let ran = desk.toolwright(&format!("schema {given} --strict")).exits(0);
            assert!(ran.json()[0]["function"]["strict"] == false && ran.stderr.contains("not strict"), "{ran:?}");
            continue;
        };
        let ran = desk.pipe(TOOLWRIGHT, &format!("check {given} -"), body).exits(case.get("fault").is_some().into());
        let found: Vec<_> =
            ran.lines().iter().map(|call| json!({"name": call["name"], "arguments": call["arguments"]})).collect();
        assert_eq!(found, items(&case["calls"]), "{}", case["name"]);
        assert!(
            ran.stderr.contains(case["fault"].as_str().or(case["warning"].as_str()).unwrap_or_default()),
            "{ran:?}"
        );
    }
}

#[test]
fn check_gives_each_argument_case_its_value_or_its_places() {
    let desk = Desk::new();
    for case in data_lines("arg_cases.jsonl") {
        desk.save("tools.json", &json!([{ "name": "tool", "parameters": case["schema"] }]));
        desk.save("body", &chat_response("tool", case["arguments"].as_str().unwrap()));
        let ran = desk.toolwright("check --tools tools.json --dialect openai-chat body");
        if let Some(accepted) = case["expect"].get("accept") {
            assert_eq!(&ran.exits(0).json()["arguments"], accepted, "{}", case["id"]);
        } else {
            let line = ran.exits(1).json();
            let found: BTreeSet<_> =
                items(&line["problems"]).iter().map(|problem| problem["pointer"].as_str()).collect();
            let expected = items(&case["expect"]["reject"]["pointers"]).iter().map(Value::as_str).collect();
            assert_eq!(found, expected, "{}", case["id"]);
        }
    }
}

#[test]
fn each_server_s_tools_export_to_every_dialect_and_match_their_own_export() {
    let mut servers = BTreeMap::<String, BTreeMap<String, Value>>::new();
    for tool in data_lines("mcp_tools.jsonl") {
        servers.entry(tool["server"].to_string()).or_default().entry(tool["name"].to_string()).or_insert(tool);
    }
    let desk = Desk::new();
    for tools in servers.into_values() {
        desk.save("tools.json", &tools.values().cloned().collect());
        for (dialect, strict) in Dialect::ALL.iter().flat_map(|dialect| [(dialect, ""), (dialect, "--strict")]) {
            let schema = format!("schema --tools tools.json --dialect {dialect} --output-schemas {strict}");
            let export = desk.toolwright(&schema).exits(0).stdout;
            desk.write("saved.json", &export);
            desk.toolwright(&format!("{schema} --check saved.json")).exits(0);
            assert_eq!(items(&desk.pipe(TOOLWRIGHT, "list --json --tools -", export).json()).len(), tools.len());
        }
    }
}

#[test]
fn a_rejected_set_is_written_otherwise_or_refused_with_its_tool() {
    let desk = Desk::new();
    for line in data_lines("rejected_tools.jsonl") {
        desk.save("tools.json", &line["tools"]);
        let ran = desk.toolwright("schema --tools tools.json --dialect anthropic --strict");
        if ran.code == Some(0) {
            assert_eq!(items(&ran.json()).len(), items(&line["tools"]).len());
            assert_ne!(ran.json(), line["tools"], "{}", line["message"]);
        } else {
            ran.refuses(&format!("tool `{}`: input schema", line["tools"][0]["name"].as_str().unwrap()));
        }
    }
}
