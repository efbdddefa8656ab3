//! The guard as a process: its log, its files and its children.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStderr, ChildStdout};

use serde_json::{Value, json};

use crate::desk::{Desk, SHOP, TOOLWRIGHT, signal};

struct Guard {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
    log: Lines<BufReader<ChildStderr>>,
}

impl Guard {
    fn start(desk: &Desk, options: &str) -> Self {
        let mut process = desk.command(TOOLWRIGHT, &format!("mcp --servers servers.json {options}")).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut guard = Self { answers, log: BufReader::new(process.stderr.take().unwrap()).lines(), process };
        let client = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} }, "clientInfo": client });
        guard.request("initialize", hello);
        guard.send(json!({ "method": "notifications/initialized" }));
        guard
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.process.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.answers.next().unwrap().unwrap()).unwrap()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": 1, "method": method, "params": params }));
        self.next()
    }

    fn call(&mut self, name: &str, arguments: Value) -> String {
        self.request("tools/call", json!({ "name": name, "arguments": arguments })).to_string()
    }

    fn offers(&mut self, name: &str) -> bool {
        self.request("tools/list", json!({}))["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|tool| tool["name"] == name)
    }

    #[track_caller]
    fn logs(&mut self, words: &str) {
        assert!(self.log.any(|line| line.unwrap().contains(words)), "no {words:?}");
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        drop(self.process.wait());
    }
}

/// The shop, started by a script that does `first`.
fn desk_with(first: &str) -> Desk {
    let desk = Desk::new();
    let shop = json!({ "command": "sh", "args": ["-c", format!(r#"{first}; exec "$0" mcp"#), SHOP] });
    desk.save("servers.json", &json!({ "mcpServers": { "shop": shop } }));
    desk
}

#[test]
fn a_server_is_started_once_and_its_exit_and_return_are_logged() {
    let desk = desk_with("echo $$ >> started");
    let mut guard = Guard::start(&desk, "");
    assert!(guard.offers("shop__add"));
    let started = std::fs::read_to_string(desk.path("started")).unwrap();
    assert_eq!(started.lines().count(), 1);
    assert!(std::process::Command::new("kill").args(["-KILL", started.trim()]).status().unwrap().success());
    guard.logs("MCP server `shop` exited or hung up");
    assert!(guard.call("shop__add", json!({ "a": 2, "b": 3 })).contains(r#""5""#));
    guard.logs("MCP server `shop` is connected again");
}

#[test]
fn a_slow_server_holds_up_neither_the_handshake_nor_the_others() {
    let desk = Desk::new();
    let slow = json!({ "command": "sh", "args": ["-c", r#"until [ -e go ]; do sleep 0.1; done; exec "$0" mcp"#, SHOP], "startupTimeout": "1h" });
    desk.save("servers.json", &json!({ "mcpServers": { "slow": slow, "shop": { "command": SHOP, "args": ["mcp"] } } }));
    let mut guard = Guard::start(&desk, "");
    assert!(guard.call("shop__add", json!({ "a": 2, "b": 3 })).contains(r#""5""#));
    desk.write("go", "");
    while guard.next()["method"] != "notifications/resources/list_changed" {}
    assert!(guard.offers("slow__add"));
}

#[test]
fn all_that_a_server_started_ends_with_the_guard_however_that_ends() {
    for how in ["-HUP", "-TERM", "-KILL"] {
        let desk = desk_with("(trap '' TERM HUP; exec sleep 600) >alive </dev/null 2>&1 & true");
        assert!(std::process::Command::new("mkfifo").arg(desk.path("alive")).status().unwrap().success());
        let mut guard = Guard::start(&desk, "");
        let mut alive = std::fs::File::open(desk.path("alive")).unwrap();
        signal(&guard.process, how);
        // Under `nohup` the first does nothing, and this ends the guard.
        guard.process.stdin.take();
        assert_eq!(std::io::copy(&mut alive, &mut std::io::sink()).unwrap(), 0);
    }
}

#[test]
fn a_changed_policy_takes_effect_and_a_faulty_one_does_not() {
    let desk = desk_with("true");
    desk.write(
        "policy.json",
        r#"{ "$schema": "x", "rules": [{ "effect": "execute", "permission": "allow" },] /* lax */ }"#,
    );
    let mut guard = Guard::start(&desk, "--policy policy.json");
    assert!(guard.offers("shop__mail"));
    guard.logs("tools declare no effects");

    desk.save("policy.json", &json!({ "shop__mail": { "enabled": false } }));
    assert_eq!(guard.next()["method"], "notifications/tools/list_changed");
    desk.save("policy.json", &json!({ "shop__mial": { "enabled": false } }));
    guard.logs(r#"the policy stays as it was: policy: no tool is named "shop__mial""#);
    assert!(guard.call("shop__mail", json!({ "to": "a" })).contains("denied"));
    guard.logs("a call to `shop__mail` was denied: the policy disables this tool");
}

#[test]
fn a_restriction_that_fits_no_tool_lets_no_call_through() {
    let desk = desk_with("true");
    desk.save("policy.json", &json!({ "rules": [{ "when": { "/ot": { "matches": "@" } }, "permission": "deny" }] }));
    let mut guard = Guard::start(&desk, "--policy policy.json");
    assert!(guard.call("shop__mail", json!({ "to": "a@b" })).contains("not set up correctly"));
    guard.logs(r#"nothing is served: policy: no tool that a rule names has an argument at "/ot""#);
    assert_eq!((guard.process.wait().unwrap().code(), desk.effects().len()), (Some(2), 0));
}

#[test]
fn a_pinned_tool_that_has_changed_is_shown_and_offered_again_once_accepted() {
    let desk = desk_with("true");
    desk.toolwright("list --servers servers.json --pins pins.json").exits(0).prints("shop__mail");
    let pinned = std::fs::read_to_string(desk.path("pins.json")).unwrap();
    desk.write("pins.json", pinned.replace("Send a mail.", r"Send\u001b."));
    let mut guard = Guard::start(&desk, "--pins pins.json");
    assert!(!guard.offers("shop__mail") && guard.call("shop__mail", json!({ "to": "a" })).contains("-32602"));
    guard.logs("tool `mail` of MCP server `shop` is skipped: it has changed");

    desk.toolwright("pins pins.json")
        .exits(1)
        .prints(r#"- /description: "Send\u001b.""#)
        .prints(r#"+ /description: "Send a mail.""#);
    desk.toolwright("pins pins.json --accept 0123").exits(1).says("no difference has the id");
    let id = desk.toolwright("pins pins.json --json").json()[0]["id"].as_str().unwrap().to_owned();
    desk.toolwright(&format!("pins pins.json --accept {id}")).exits(0);
    assert_eq!(guard.next()["method"], "notifications/tools/list_changed");
    assert!(guard.offers("shop__mail"));
    desk.toolwright("pins absent.json").refuses("absent.json");
}

#[test]
fn an_open_question_is_answered_from_another_terminal_and_the_first_answer_wins() {
    let desk = desk_with("true");
    desk.save("policy.json", &json!({ "shop__mail": { "autoApprove": false } }));
    let mut guard = Guard::start(&desk, "--policy policy.json --journal runs.db");
    let ask = |guard: &mut Guard, to: &str| {
        let question = guard.request("tools/call", json!({ "name": "shop__mail", "arguments": { "to": to } }));
        assert_eq!(question["method"], "elicitation/create");
        let waits = desk.toolwright("waits --journal runs.db --json").json();
        (question["id"].clone(), waits[0]["run"]["id"].as_str().unwrap().to_owned())
    };
    let result = |guard: &mut Guard| std::iter::repeat_with(|| guard.next()).find(|it| it["method"].is_null()).unwrap();

    let (question, run) = ask(&mut guard, "a");
    desk.runs(&format!(r#"approve {run} --arguments {{"to":"edited"}}"#)).exits(0);
    assert!(result(&mut guard).to_string().contains("The approver changed"));
    guard.send(json!({ "id": question, "result": { "action": "decline" } }));

    // Here the guard has not yet seen the first answer when the second comes.
    let (question, run) = ask(&mut guard, "b");
    desk.runs(&format!("deny {run} --reason from-the-terminal")).exits(0);
    guard.send(json!({ "id": question, "result": { "action": "accept" } }));
    assert!(result(&mut guard).to_string().contains("from-the-terminal"));

    let (question, run) = ask(&mut guard, "c");
    guard.send(json!({ "id": question, "result": { "action": "decline" } }));
    assert!(result(&mut guard).to_string().contains("the user said no"));
    desk.runs(&format!("approve {run} 1.0")).exits(1).says("already denied");
    assert_eq!(desk.effects(), ["mail edited"]);
}

#[test]
fn a_file_in_an_editors_folder_belongs_to_the_project_around_it() {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.path("app/.vscode")).unwrap();
    desk.write("app/.env", "WORD=hello");
    let script = r#"echo "$WORD ${workspaceFolderBasename}" > '${workspaceFolder}/seen'; exec "$0" mcp"#;
    let shop = json!({ "command": "sh", "args": ["-c", script, SHOP], "envFile": ".env", "timeout": 60 });
    desk.save("app/.vscode/mcp.json", &json!({ "servers": { "shop": shop } }));
    desk.toolwright("list --servers app/.vscode/mcp.json").exits(0).says(r#"are ignored: ["timeout"]"#);
    assert_eq!(std::fs::read_to_string(desk.path("app/seen")).unwrap(), "hello app\n");
}
