//! `check`.

use serde_json::{Value, json};

use crate::desk::{CARD, Desk, Ran, SHOP, TOOLWRIGHT, chat_response, forecast, response};

fn check(options: &str, body: impl ToString) -> Ran {
    let desk = Desk::new();
    desk.save("tools.json", &json!([forecast(), { "name": "anything" }]));
    desk.pipe(TOOLWRIGHT, &format!("check --tools tools.json {options} -"), body.to_string())
}

#[test]
fn each_call_gets_a_line_and_any_fault_exits_1() {
    let calls = [
        ("Forecast", json!({ "city": "Oslo", "days": "3" })),
        ("forecast", json!({ "days": 12 })),
        ("weather", json!({ "at": [1, 2] })),
    ];
    let lines = check("--dialect anthropic", response(&calls)).exits(1).lines();
    let repairs = json!([{ "pointer": "", "kind": "name" }, { "pointer": "/days", "kind": "decoded_string" }]);
    let arguments = json!({ "city": "Oslo", "days": 3 });
    assert_eq!(
        lines[0],
        json!({
            "id": "toolu_0", "name": "forecast", "ok": true, "arguments": arguments, "repairs": repairs, "problems": [],
        })
    );
    let mut places: Vec<_> = lines[1]["problems"].as_array().unwrap().iter().map(|p| p["pointer"].as_str()).collect();
    places.sort();
    assert_eq!(places, [Some("/city"), Some("/days")]);
    assert_eq!((&lines[2]["ok"], &lines[2]["arguments"]), (&json!(false), &calls[2].1));
    assert!(lines[2]["problems"][0]["message"].as_str().unwrap().contains("no tool named \"weather\""));
}

#[test]
fn repair_can_be_switched_off() {
    let body = chat_response("forecast", r#"{"city": "Oslo",}"#);
    check("--dialect openai-chat", &body).exits(0);
    check("--dialect openai-chat --no-repair", &body).exits(1);
}

#[test]
fn arguments_keep_every_digit_and_stay_on_one_line() {
    for name in ["anything", "unknown"] {
        let body = chat_response(name, "{\n  \"n\": 123456789012345678901234567890,\n  \"s\": \"a \\u0062\"\n}");
        check("--dialect openai-chat", body).prints(r#""arguments":{"n":123456789012345678901234567890,"s":"a b"},"#);
    }
    let unparsable = check("--dialect openai-chat", chat_response("unknown", "{\"a\":")).exits(1);
    assert_eq!(unparsable.json()["arguments"], Value::Null);
}

#[test]
fn a_saved_stream_is_read_and_one_that_breaks_off_is_not_ok() {
    let call = json!({ "index": 0, "id": "c", "function": { "name": "forecast", "arguments": r#"{"city":"Köln"}"# } });
    let start = format!("data: {}\n\n", json!({ "choices": [{ "delta": { "tool_calls": [call] } }] }));
    let end = format!("data: {}\n\n", json!({ "choices": [{ "delta": {}, "finish_reason": "tool_calls" }] }));
    assert_eq!(check("--dialect openai-chat", start.clone() + &end).exits(0).json()["arguments"]["city"], "Köln");
    assert_eq!(check("--dialect openai-chat", &start).exits(1).says("cut off").json()["ok"], false);

    let inside_a_character = [start.as_bytes(), b"data: {\"choices\":[{\"delta\":{\"content\":\"\xc3"].concat();
    Desk::new().pipe(SHOP, "check --dialect openai-chat -", inside_a_character).exits(1).says("cut off");
}

#[test]
fn a_response_that_holds_no_turn_is_refused_with_the_cause() {
    check("--dialect gemini", response(&[]))
        .refuses("standard input: the response is not gemini: it looks like anthropic");
    let overloaded = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    check("--dialect anthropic", overloaded).refuses("Overloaded");
    check("--dialect anthropic", "{\n\"type\": \"message\",\n\"content\": [}").refuses("line 3");
}

#[test]
fn a_response_without_calls_prints_nothing() {
    let answer = json!({ "type": "message", "content": [], "stop_reason": "end_turn" });
    assert_eq!(check("--dialect anthropic", answer).exits(0).says("no tool calls").stdout, "");
}

#[test]
fn compiled_tools_are_not_run_and_their_secrets_are_masked() {
    let desk = Desk::new();
    let calls = [
        ("mail", json!({ "to": "a" })),
        ("charge", json!({ "cents": 1, "card": CARD })),
        ("charge", json!({ "cents": 1, "crad": CARD })),
    ];
    let lines = desk.pipe(SHOP, "check --dialect anthropic -", response(&calls).to_string()).hides(CARD).lines();
    assert_eq!(lines.iter().map(|line| line["ok"] == true).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(desk.files(), [""; 0]);
}

#[test]
fn a_call_that_the_provider_dropped_is_a_fault_and_a_long_answer_is_not() {
    let gemini = |reason| json!({ "candidates": [{ "finishReason": reason }] });
    let relayed = json!({ "message": {}, "finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL" });
    let cases = [
        ("gemini", gemini("MALFORMED_FUNCTION_CALL"), 1),
        ("gemini", gemini("UNEXPECTED_TOOL_CALL"), 1),
        ("bedrock", json!({ "output": { "message": {} }, "stopReason": "malformed_tool_use" }), 1),
        ("openai-chat", json!({ "choices": [relayed] }), 1),
        ("gemini", gemini("MAX_TOKENS"), 0),
    ];
    for (dialect, body, code) in cases {
        for command in ["check", "dispatch"] {
            Desk::new().pipe(SHOP, &format!("{command} --dialect {dialect} -"), body.to_string()).exits(code);
        }
    }
}

#[test]
fn a_call_written_as_text_exits_1() {
    let message = json!({ "content": r#"{"name": "forecast", "arguments": {"city": "Oslo"}}"# });
    let ran = check("--dialect ollama", json!({ "message": message })).exits(1);
    assert!(ran.stdout.is_empty() && ran.stderr.contains("the server did not parse"), "{ran:?}");
}

#[test]
fn a_custom_call_is_checked_and_so_is_an_item_that_has_a_tool_of_its_name() {
    let desk = Desk::new();
    desk.save("tools.json", &json!([{ "type": "custom", "name": "sum" }, { "name": "shell" }]));
    let check = |item| {
        desk.pipe(
            TOOLWRIGHT,
            "check --tools tools.json --dialect openai-responses -",
            json!({ "output": [item] }).to_string(),
        )
    };
    let custom = check(json!({ "type": "custom_tool_call", "name": "sum", "input": "2 + 3" })).exits(0);
    assert_eq!(custom.json()["arguments"], json!({ "input": "2 + 3" }));
    assert_eq!(check(json!({ "type": "shell_call", "action": {} })).exits(0).json()["name"], "shell");
    assert!(check(json!({ "type": "apply_patch_call" })).exits(1).stderr.contains("`apply_patch_call`"));
}
