//! What goes back to each API.

use serde_json::{Value, json};
use toolwright::wire::Turn;
use toolwright::{Call, Dialect, ExportOptions, Output, Runtime, Status, Tool};

use crate::support::{Echo, MODEL_DIALECTS, body, dispatch, find_all, read, reply_to, runtime};

const ID_KEYS: [&str; 5] = ["id", "call_id", "tool_call_id", "tool_use_id", "toolUseId"];

async fn results(dialect: Dialect, name: &str, arguments: Value) -> Value {
    let turn = read(dialect, body(dialect, Some("a"), &[(name, &arguments.to_string())], None));
    turn.results(&dispatch(&runtime(), turn.calls()).await).into()
}

fn ids(messages: Vec<Value>) -> Vec<String> {
    find_all(&messages.into(), &ID_KEYS).iter().filter_map(|id| id.as_str()).map(str::to_owned).collect()
}

#[tokio::test]
async fn an_error_is_marked_as_each_api_marks_it() {
    let text = "Error: out of stock";
    let expected = [
        json!({"role": "tool", "tool_call_id": "a", "content": text}),
        json!({"type": "function_call_output", "call_id": "a", "output": text}),
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": text, "is_error": true}]}),
        json!({"role": "user", "parts": [{"functionResponse": {"id": "a", "name": "fail", "response": {"error": text}}}]}),
        json!({"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": text}], "status": "error"}}]}),
        json!({"role": "tool", "tool_name": "fail", "tool_call_id": "a", "content": text}),
    ];
    for (dialect, expected) in MODEL_DIALECTS.into_iter().zip(expected) {
        assert_eq!(results(dialect, "fail", json!({})).await, json!([expected]));
    }
}

#[tokio::test]
async fn a_picture_travels_where_each_api_takes_it() {
    let url = "data:image/png;base64,AQID";
    let places = [
        ("/1/content/1/image_url/url", url),
        ("/0/output/1/image_url", url),
        ("/0/content/0/content/1/source/data", "AQID"),
        ("/1/parts/1/inlineData/data", "AQID"),
        ("/0/content/0/toolResult/content/1/image/source/bytes", "AQID"),
        ("/0/images/0", "AQID"),
    ];
    for (dialect, (pointer, expected)) in MODEL_DIALECTS.into_iter().zip(places) {
        let sent = results(dialect, "photograph", json!({"media_type": "image/png"})).await;
        assert_eq!(sent.pointer(pointer), Some(&json!(expected)), "{sent}");
        let unknown = results(dialect, "photograph", json!({"media_type": "image/tiff"})).await.to_string();
        assert!(unknown.contains("[image: image/tiff]") && !unknown.contains("AQID"), "{unknown}");
    }
}

#[tokio::test]
async fn gemini_3_takes_a_picture_inside_the_response() {
    let call = json!({"functionCall": {"name": "photograph", "args": {"media_type": "image/png"}}});
    let turn = read(
        Dialect::Gemini,
        json!({"modelVersion": "gemini-3-flash", "candidates": [{"content": {"parts": [call]}}]}),
    );
    let reply = reply_to(&turn).await;
    assert_eq!(reply.len(), 2);
    assert_eq!(reply[1]["parts"][0]["functionResponse"]["parts"][0]["inlineData"]["data"], "AQID");
}

#[tokio::test]
async fn gemini_gets_json_as_json_unless_it_holds_a_ref() {
    let cases = [
        (json!("done"), json!("done")),
        (json!("{\"a\":1}"), json!("{\"a\":1}")),
        (json!([1, 2]), json!([1, 2])),
        (json!({"a": [{"$ref": "#/x"}]}), json!("{\"a\":[{\"$ref\":\"#/x\"}]}")),
    ];
    for (value, expected) in cases {
        let sent = results(Dialect::Gemini, "give", json!({"value": value})).await;
        assert_eq!(find_all(&sent, &["response"]), [&json!({"output": expected})]);
    }
}

#[tokio::test]
async fn bedrock_never_gets_a_blank_text() {
    let sent = results(Dialect::Bedrock, "give", json!({"value": " "})).await;
    assert_eq!(find_all(&sent, &["text"]), ["(no output)"]);
}

#[tokio::test]
async fn arguments_that_are_no_object_are_echoed_as_an_empty_one() {
    for dialect in MODEL_DIALECTS {
        let is_text = matches!(dialect, Dialect::OpenAiChat | Dialect::OpenAiResponses);
        let broken = if is_text { "{\"q\":" } else { "\"{\\\"q\\\":\"" };
        for arguments in [broken, "[1]", "null", "{\"value\":1e999}"] {
            let turn = read(dialect, body(dialect, Some("a"), &[("give", arguments)], None));
            let expected = if is_text { json!("{}") } else { json!({}) };
            assert_eq!(find_all(&turn.echo().into(), &["arguments", "input", "args"]), [&expected], "{dialect}");
            assert_eq!(dispatch(&runtime(), turn.calls()).await[0].status(), Status::Invalid);
        }
    }
}

#[tokio::test]
async fn calls_that_share_an_id_both_run_and_are_answered_in_order() {
    for dialect in MODEL_DIALECTS {
        let calls = [("give", "{\"value\":\"first\"}"), ("give", "{\"value\":\"second\"}")];
        let turn = read(dialect, body(dialect, Some("functions.give:0"), &calls, None));
        let records = dispatch(&runtime(), turn.calls()).await;
        let results = Value::from(turn.results(&records)).to_string();
        assert!(results.find("first").unwrap() < results.find("second").unwrap());
        assert_eq!(ids(turn.reply(&records)), ["functions.give:0"; 4]);
    }
}

#[tokio::test]
async fn a_missing_id_is_made_up_only_where_the_api_needs_one() {
    for dialect in MODEL_DIALECTS {
        for id in [None, Some("")] {
            let turn = read(dialect, body(dialect, id, &[("fail", "{}"), ("fail", "{}")], None));
            assert!(turn.calls().iter().all(|call| call.id().is_none()));
            let ids = ids(reply_to(&turn).await);
            if matches!(dialect, Dialect::Gemini | Dialect::Ollama) {
                assert_eq!(ids, [""; 0]);
                continue;
            }
            assert!(ids[..2] == ids[2..] && ids[0] != ids[1], "{ids:?}");
            assert!(ids.iter().all(|id| id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric())));
        }
    }
}

#[tokio::test]
async fn a_turn_carried_to_another_provider_gets_ids_that_it_takes() {
    let call = |id| [Call::new("fail", "{}").with_id(id)];
    for (dialect, foreign) in [(Dialect::Anthropic, "functions.sum:2"), (Dialect::OpenAiChat, "t3_1")] {
        let ids = ids(reply_to(&Turn::from_calls(dialect, "", call(foreign))).await);
        assert!(ids[0] == ids[1] && ids[0].len() == 9, "{ids:?}");
    }
    assert_eq!(ids(reply_to(&Turn::from_calls(Dialect::Anthropic, "", call("call_1"))).await), ["call_1"; 2]);
    let gemini = Turn::from_calls(Dialect::Gemini, "", call("call_1"));
    assert_eq!(gemini.echo()[0]["parts"][0]["thoughtSignature"], "skip_thought_signature_validator");
}

#[test]
fn a_call_without_a_record_still_gets_a_result() {
    for dialect in MODEL_DIALECTS {
        let turn = read(dialect, body(dialect, Some("a"), &[("fail", "{}"), ("fail", "{}")], None));
        assert_eq!(ids(turn.results(&[])), ["a"; 2]);
    }
}

#[tokio::test]
async fn an_mcp_request_is_answered_under_its_own_id() {
    for id in [json!(7), json!("7")] {
        let params = json!({"name": "give", "arguments": {"value": {"a": 1}}});
        let turn = read(Dialect::Mcp, json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
        let content = json!([{"type": "text", "text": "{\"a\":1}"}]);
        let result =
            json!({"content": content, "structuredContent": {"a": 1}, "isError": false, "resultType": "complete"});
        assert_eq!(reply_to(&turn).await, [json!({"jsonrpc": "2.0", "id": id, "result": result})]);
    }
}

/// The reply to a call that returns this picture.
async fn showing(dialect: Dialect, media_type: &'static str, bytes: Vec<u8>) -> String {
    let picture = Output::new().image(media_type, bytes);
    let show =
        Tool::builder("show", "Show.", move |_: serde_json::Map<_, _>, _| std::future::ready(Ok(picture.clone())));
    let turn = read(dialect, body(dialect, Some("a"), &[("show", "{}")], None));
    let records = dispatch(&Runtime::builder().tools([show.build()]).build().unwrap(), turn.calls()).await;
    Value::from(turn.results(&records)).to_string()
}

#[tokio::test]
async fn a_picture_that_the_provider_would_refuse_is_named_with_the_reason() {
    let png = |width: u32| [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &width.to_be_bytes(), &[0, 0, 0, 9, 8, 2]].concat();
    let gif = b"GIF89a\x01\0\x01\0\0\0\0".to_vec();
    let cases = [
        (Dialect::Gemini, "image/gif", gif.clone(), "this type is not taken"),
        (Dialect::Gemini, "image/png", gif.clone(), "this type is not taken"),
        (Dialect::Anthropic, "image/png", png(8001), "8001 by 9 pixels"),
        (Dialect::Bedrock, "image/png", vec![0; 4 << 20], "may take 5242880"),
        (Dialect::Anthropic, "image/png", vec![0; 8 << 20], "may take 10485760"),
    ];
    for (dialect, media_type, bytes, reason) in cases {
        let sent = showing(dialect, media_type, bytes).await;
        assert!(sent.len() < 400 && sent.contains("] cannot be shown") && sent.contains(reason), "{sent:.400}");
    }
    assert!(showing(Dialect::Anthropic, "image/jpeg", png(8000)).await.contains(r#""media_type":"image/png""#));
    assert!(showing(Dialect::Anthropic, "image/gif", gif).await.contains(r#""media_type":"image/gif""#));
}

#[tokio::test]
async fn a_function_with_an_output_schema_is_answered_in_json() {
    let dialect = Dialect::OpenAiResponses;
    let calls = [("give", r#"{"value":"1"}"#), ("give", r#"{"value":{"a":1}}"#), ("give", "[]")];
    let export = runtime().export(ExportOptions::new(dialect).output_schemas(true)).unwrap();
    let plain = body(dialect, Some("a"), &calls, None);
    // A response repeats the request's tools.
    let repeating = plain.replacen('{', &format!(r#"{{"tools":{},"#, export.tools()), 1);
    for turn in [export.resolve(read(dialect, plain)), read(dialect, repeating)] {
        let results = turn.results(&dispatch(&runtime(), turn.calls()).await);
        let outputs: Vec<Value> =
            results.iter().map(|item| item["output"].as_str().unwrap().parse().unwrap()).collect();
        assert_eq!(outputs[..2], [json!("1"), json!({"a": 1})]);
        assert!(outputs[2]["error"].is_string());
    }
}
