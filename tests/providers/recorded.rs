//! Responses recorded from the real providers.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::{Value, json};
use toolwright::wire::{ReadErrorKind, Turn};
use toolwright::{Call, Dialect, Record};

use crate::support::{Echo, dispatch, find_all, read_in_pieces, runtime, try_read};

static RECORDINGS: LazyLock<Vec<Recording>> =
    LazyLock::new(|| toolwright_tests::data_lines("responses.jsonl").into_iter().map(Recording::new).collect());

struct Recording {
    line: Value,
    dialect: Dialect,
    body: String,
}

impl Recording {
    fn new(line: Value) -> Self {
        let dialect = line["dialect"].as_str().unwrap().replace('_', "-").parse().unwrap();
        let body = line["body"].as_str().map_or_else(|| line["body"].to_string(), str::to_owned);
        Self { line, dialect, body }
    }
}

fn turns() -> impl Iterator<Item = (&'static Value, Turn)> {
    RECORDINGS.iter().filter(|recording| recording.line["kind"] != "error").map(|Recording { line, dialect, body }| {
        (line, try_read(*dialect, body).unwrap_or_else(|error| panic!("{}: {error}", line["id"])))
    })
}

#[test]
fn every_response_gives_the_recorded_calls() {
    let mut count = 0;
    for (line, turn) in turns() {
        let (calls, recorded) = (turn.calls(), line["calls"].as_array().unwrap());
        assert_eq!(calls.len(), recorded.len(), "{}", line["id"]);
        for (call, recorded) in calls.iter().zip(recorded) {
            assert_eq!((call.id(), Some(call.name())), (recorded["id"].as_str(), recorded["name"].as_str()));
            match &recorded["arguments"] {
                Value::Null => assert_eq!(call.arguments(), recorded["arguments_raw"].as_str().unwrap_or_default()),
                arguments => assert_eq!(&call.arguments().parse::<Value>().unwrap(), arguments, "{}", line["id"]),
            }
            count += 1;
        }
    }
    assert!(count > 1000, "only {count} calls were recorded");
}

#[test]
fn exactly_the_cut_off_turns_are_refused() {
    for (line, turn) in turns() {
        let is_cut_off = line["cut_off"] == true || line["finish"] == "UNEXPECTED_TOOL_CALL";
        assert_eq!(turn.is_cut_off(), is_cut_off, "{}", line["id"]);
        assert!(turn.calls().iter().all(|call| call.refusal().is_some() == is_cut_off));
    }
}

#[test]
fn recorded_errors_are_quoted() {
    let errors: Vec<_> = RECORDINGS.iter().filter(|recording| recording.line["kind"] == "error").collect();
    assert!(!errors.is_empty());
    for Recording { dialect, body, .. } in errors {
        let error = try_read(*dialect, body).unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), ReadErrorKind::Provider);
        assert!(body.contains(message.splitn(3, ": ").last().unwrap()), "{message}");
    }
}

#[test]
fn any_split_of_a_stream_gives_the_same_turn() {
    for Recording { line, dialect, body } in RECORDINGS.iter().filter(|recording| recording.line["streamed"] == true) {
        let whole = try_read(*dialect, body);
        for width in [1, 7, 1460] {
            assert_eq!(read_in_pieces(*dialect, body.as_bytes().chunks(width)), whole, "{}", line["id"]);
        }
    }
}

#[test]
fn every_turn_can_be_stored() {
    for (line, turn) in turns() {
        assert_eq!(
            serde_json::from_str::<Turn>(&serde_json::to_string(&turn).unwrap()).unwrap(),
            turn,
            "{}",
            line["id"]
        );
    }
}

#[test]
fn every_signature_that_a_client_sent_back_is_in_the_echo() {
    const KEYS: [&str; 3] = ["signature", "thoughtSignature", "encrypted_content"];
    let mut count = 0;
    for (line, turn) in turns().filter(|(line, _)| line["next_status"] == 200) {
        let (body, echo) = (line["body"].to_string(), Value::from(turn.echo()));
        let echoed = find_all(&echo, &KEYS);
        let sent_back = find_all(&line["next_request"], &KEYS);
        // A Responses stream encrypts an item afresh for its last event, and either copy is accepted.
        let is_ours = |signature: &&Value| {
            echoed.contains(signature)
                || (line["streamed"] == true && line["dialect"] == "openai_responses" && !echoed.is_empty())
        };
        for signature in sent_back.iter().filter(|sent| sent.as_str().is_some_and(|sent| body.contains(sent))) {
            assert!(is_ours(signature), "{}", line["id"]);
            count += 1;
        }
    }
    assert!(count > 100, "only {count} signatures were recorded");
}

/// Each kind of message or block that holds a call or a result, with the id that pairs them, in order.
fn outline(messages: &Value) -> Vec<(String, Value)> {
    let mut outline = Vec::new();
    for message in messages.as_array().unwrap() {
        let lists = ["content", "parts", "tool_calls"].into_iter().filter_map(|key| message[key].as_array());
        for block in [message].into_iter().chain(lists.flatten()) {
            let is =
                |kind: &str, keys: &[&str]| block["type"] == kind || keys.iter().any(|key| block.get(key).is_some());
            let kind = if is("tool_use", &["function", "functionCall", "function_call", "toolUse"])
                || is("function_call", &[])
            {
                "call"
            } else if is("tool_result", &["functionResponse", "function_response", "toolResult"])
                || is("function_call_output", &[])
                || block["role"] == "tool"
            {
                "result"
            } else {
                continue;
            };
            let mut ids = ["call_id", "tool_call_id", "tool_use_id", "id"].into_iter().map(|key| &block[key]);
            let id = ids.find(|id| id.is_string()).or(find_all(block, &["toolUseId"]).first().copied());
            if block != message || message.get("tool_calls").is_none() {
                outline.push((format!("{kind} in {}", message["role"]), id.cloned().unwrap_or_default()));
            }
        }
    }
    outline
}

/// The path and type of every value, stopping at payloads, whose shape is the tool's own.
fn shapes(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| shapes(item, &format!("{path}[]"), found)),
        Value::Object(members) if !path.ends_with(".response") => {
            members.iter().for_each(|(key, member)| shapes(member, &format!("{path}.{key}"), found));
        }
        Value::String(word) if path.ends_with(".type") || path.ends_with(".role") => {
            _ = found.insert(format!("{path}={word}"))
        }
        other => _ = found.insert(format!("{path}: {:?}", std::mem::discriminant(other))),
    }
}

/// Text, JSON, an error and a picture.
async fn sample_records() -> Vec<Record> {
    let calls = [
        Call::new("give", r#"{"value":"done"}"#),
        Call::new("give", r#"{"value":{"total":3}}"#),
        Call::new("fail", "{}"),
        Call::new("photograph", r#"{"media_type":"image/png"}"#),
    ];
    dispatch(&runtime(), calls.into()).await
}

fn records_for(turn: &Turn, samples: &[Record], first: usize) -> Vec<Record> {
    samples.iter().cycle().skip(first).take(turn.calls().len()).cloned().collect()
}

#[tokio::test]
async fn calls_and_results_stand_where_accepted_requests_have_them() {
    let samples = sample_records().await;
    let mut count = 0;
    for (line, turn) in turns().filter(|(line, _)| line["next_status"] == 200 && line["echo_matches"] == true) {
        let ours = outline(&turn.reply(&records_for(&turn, &samples, 0)).into());
        let accepted = outline(&line["next_request"]);
        // The request may go on after the results, with turns that the client made up.
        assert!(accepted.len() >= ours.len() && ours.len() >= 2 * turn.calls().len(), "{}", line["id"]);
        let has_ids = turn.calls().iter().all(|call| call.id().is_some());
        for ((place, id), (accepted_place, accepted_id)) in ours.iter().zip(&accepted) {
            assert_eq!(place, accepted_place, "{}", line["id"]);
            assert!(id == accepted_id || !has_ids || id.is_null() || accepted_id.is_null(), "{}", line["id"]);
        }
        count += 1;
    }
    assert!(count > 500, "only {count} requests were recorded");
}

/// With `TOOLWRIGHT_REPLIES` set, it also writes the replies there for the providers' SDKs to check.
#[tokio::test]
async fn replies_agree_with_accepted_requests() {
    let mut accepted = BTreeSet::new();
    for Recording { line, dialect, .. } in RECORDINGS.iter().filter(|recording| recording.line["next_status"] == 200) {
        shapes(&line["next_request"], dialect.as_str(), &mut accepted);
    }
    let samples = sample_records().await;
    let (mut ours, mut replies) = (BTreeSet::new(), String::new());
    for (position, (line, turn)) in turns().enumerate() {
        let records = records_for(&turn, &samples, position);
        let results = turn.results(&records);
        if !records.is_empty() {
            shapes(&results.clone().into(), turn.dialect().as_str(), &mut ours);
        }
        let read = json!({"id": turn.id(), "model": turn.model(), "usage": turn.usage()});
        let reply = json!({
            "id": line["id"], "dialect": turn.dialect(), "vendor": line["vendor"], "body": line["body"],
            "echo": turn.echo(), "results": results, "read": read,
        });
        replies += &format!("{reply}\n");
    }
    // No recorded client sends these two to Ollama. Its server's own types have both.
    let unseen: Vec<_> = ours.difference(&accepted).filter_map(|shape| shape.split(':').next()).collect();
    assert_eq!(unseen, ["ollama[].images[]", "ollama[].tool_call_id"]);
    if let Some(path) = std::env::var_os("TOOLWRIGHT_REPLIES") {
        std::fs::write(path, replies).unwrap();
    }
}
