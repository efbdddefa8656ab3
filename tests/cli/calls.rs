//! `call` and `dispatch`.

use serde_json::json;

use crate::desk::{CARD, Desk, SHOP, forecast, response};

#[test]
fn call_prints_the_record() {
    let desk = Desk::new();
    let record = desk.shop(r#"call add {"a":2,"b":"3"}"#).exits(0).json();
    assert_eq!(json!([record["name"], record["input"], record["output"]]), json!(["add", { "a": 2, "b": 3 }, 5]));
    assert_eq!(desk.pipe(SHOP, "call add -", "\u{feff}{\"a\": 1,\r\n\"b\": 1}\r\n").exits(0).json()["output"], 2);
}

#[test]
fn an_unsuccessful_call_prints_its_record_and_exits_1() {
    let desk = Desk::new();
    assert_eq!(desk.shop("call add").exits(1).says("/a").json()["status"], "invalid");
    assert_eq!(desk.shop("call ad").exits(1).says("nearest first: add").json()["status"], "invalid");
    assert_eq!(desk.shop(r#"call ship {"to":"Oslo"}"#).exits(1).json()["inDoubt"], true);
}

#[test]
fn definitions_alone_cannot_run() {
    let desk = Desk::new();
    desk.save("tools.json", &json!([forecast()]));
    for line in ["call forecast", "dispatch --dialect anthropic -", "mcp"] {
        desk.toolwright(&format!("{line} --tools tools.json --journal new.db")).refuses("only definitions");
        desk.toolwright(line).refuses("no tools to run");
    }
    assert_eq!(desk.files(), ["tools.json"]);
}

#[test]
fn dispatch_prints_the_echo_and_a_result_for_each_call() {
    let desk = Desk::new();
    let body = response(&[("add", json!({ "a": 2, "b": 3 })), ("mail", json!({}))]);
    let reply = desk.pipe(SHOP, "dispatch --dialect anthropic -", body.to_string()).exits(1).json();
    assert_eq!(reply[0], json!({ "role": "assistant", "content": body["content"] }));
    let results = &reply[1]["content"];
    assert_eq!(json!([results[0]["tool_use_id"], results[0]["content"]]), json!(["toolu_0", "5"]));
    assert_eq!(results[1]["is_error"], true);
}

#[test]
fn a_cut_off_turn_runs_nothing() {
    let desk = Desk::new();
    let mut body = response(&[("mail", json!({ "to": "a" }))]);
    body["stop_reason"] = "max_tokens".into();
    desk.pipe(SHOP, "dispatch --dialect anthropic -", body.to_string()).exits(1).says("cut off");
    assert_eq!(desk.effects(), [""; 0]);
}

#[test]
fn a_denied_call_does_not_run_and_is_journaled() {
    let desk = Desk::new();
    desk.save("policy.json", &json!({ "rules": [{ "permission": "deny", "effect": "write", "reason": "not today" }] }));
    desk.shop(r#"call mail {"to":"a"} --policy policy.json --journal runs.db --run r"#).exits(1).prints("not today");
    assert_eq!(desk.runs("show r --json").json()["calls"][0]["state"], "denied");
    assert_eq!(desk.effects(), [""; 0]);
}

#[test]
fn the_same_run_replays_and_append_adds_a_turn() {
    let desk = Desk::new();
    let mail =
        |to: &str, more: &str| desk.shop(&format!(r#"call mail {{"to":"{to}"}} --journal runs.db --run r {more}"#));
    assert_eq!(mail("a", "").exits(0), mail("a", ""));
    mail("b", "").refuses("another call at 1.0");
    mail("b", "--append").exits(0);
    mail("a", "--scope other").exits(0);
    assert_eq!(desk.effects(), ["mail a", "mail b", "mail a"]);
}

#[test]
fn without_a_journal_approval_is_denied_or_asked_on_the_terminal() {
    let desk = Desk::new();
    let charge = format!(r#"call charge {{"cents":5,"card":"{CARD}"}}"#);
    desk.shop(&charge).exits(1).prints("nobody to ask");
    desk.pipe(SHOP, &format!("{charge} --ask"), "n\n").exits(1).says("Allow it?").hides(CARD);
    assert_eq!(desk.effects(), [""; 0]);
    desk.pipe(SHOP, &format!("{charge} --ask"), "y\n").exits(0).hides(CARD);
    assert_eq!(desk.effects(), ["charge 5"]);
}

#[cfg(unix)]
#[test]
fn an_interrupted_call_is_cancelled_and_journaled() {
    use std::io::{BufRead, BufReader};

    for signal in ["-INT", "-TERM"] {
        let desk = Desk::new();
        let mut child = desk.command(SHOP, "call linger --journal runs.db --run r").spawn().unwrap();
        let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(stderr.next().unwrap().unwrap().starts_with("lingering"));
        crate::desk::signal(&child, signal);
        assert_eq!(crate::desk::Ran::from(child.wait_with_output().unwrap()).exits(1).json()["status"], "cancelled");
        assert_eq!(desk.runs("list --json").json()[0]["ownership"], "free");
    }
}

#[test]
fn a_misspelt_name_in_a_policy_is_refused_if_it_restricts() {
    let desk = Desk::new();
    desk.save("denying.json", &json!({ "mial": { "enabled": false } }));
    desk.save("allowing.json", &json!({ "mial": { "enabled": true } }));
    let words = r#"no tool is named "mial"; the nearest is "mail""#;
    for line in ["list", r#"call echo {"text":"a"}"#, "mcp"] {
        desk.shop(&format!("{line} --policy denying.json")).refuses(words).says("forLaterTools");
        desk.shop(&format!("{line} --policy allowing.json")).exits(0).says(&format!("allowing.json: {words}"));
    }
}
