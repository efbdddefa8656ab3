//! `mcp` and `--servers`, with the shop as the server behind the plain binary.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::desk::{Desk, Ran, SHOP, TOOLWRIGHT};

fn desk_with_shop() -> Desk {
    let desk = Desk::new();
    let servers = json!({ "mcpServers": { "shop": { "command": SHOP, "args": ["mcp"] } } });
    desk.write("servers.json", format!("\u{feff}{servers:#}").replace('\n', "\r\n"));
    desk
}

fn initialize() -> Value {
    let client = json!({ "name": "test", "version": "1" });
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
    json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params })
}

#[test]
fn a_server_s_tools_are_listed_exported_and_called() {
    let desk = desk_with_shop();
    desk.toolwright("list --servers servers.json").exits(0).prints("shop__reserve");
    assert_eq!(desk.toolwright("schema --dialect anthropic --servers servers.json").json()[0]["name"], "shop__add");
    desk.toolwright(r#"call shop__mail {"to":"a"} --servers servers.json"#).exits(0);
    desk.toolwright("call shop__mail --servers servers.json").exits(1).says("/to");
    assert_eq!(desk.effects(), ["mail a"]);
}

#[test]
fn a_server_that_does_not_start_is_a_warning_unless_nothing_is_left() {
    let desk = Desk::new();
    desk.save("servers.json", &json!({ "mcpServers": { "gone": { "command": desk.path("absent") } } }));
    desk.shop("list --servers servers.json").exits(0).says("warning").says("gone");
    desk.toolwright("list --servers servers.json").refuses("no server gave any tools");
    desk.save("servers.json", &json!({ "mcpServers": { "odd": { "command": 7 } } }));
    desk.toolwright("list --servers servers.json").refuses("servers.json: ").says("odd");
    desk.toolwright("mcp --servers -").refuses("only once");
}

#[test]
fn the_guard_forwards_denies_and_journals() {
    let desk = desk_with_shop();
    desk.save("policy.json", &json!({ "shop__mail": { "enabled": false } }));
    let line = "mcp --servers servers.json --policy policy.json --journal runs.db";
    let mut guard = desk.command(TOOLWRIGHT, line).spawn().unwrap();
    let mut stdin = guard.stdin.take().unwrap();
    let mut answers = BufReader::new(guard.stdout.take().unwrap()).lines();
    let mut ask = |request: String| {
        writeln!(stdin, "{request}").unwrap();
        answers.next().unwrap().unwrap()
    };
    let call = |id: u32, name: &str, arguments: Value| {
        let params = json!({ "name": name, "arguments": arguments });
        json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
    };
    ask(initialize().to_string());
    let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    assert!(ask(format!("{ready}\n{}", call(1, "shop__reserve", json!({ "sku": "tea" })))).contains("h_tea"));
    assert!(ask(call(2, "shop__mail", json!({ "to": "a" })).to_string()).contains("denied"));
    drop(stdin);
    Ran::from(guard.wait_with_output().unwrap()).exits(0);

    assert_eq!(desk.effects(), ["reserve 1 tea"]);
    let newest = desk.runs("list --json").json()[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(desk.runs(&format!("show {newest}")).row("1.0")[1..3], ["shop__mail", "denied"]);
}

#[cfg(unix)]
#[test]
fn http_is_served_on_loopback_until_a_signal() {
    let desk = Desk::new();
    let mut server = desk.command(SHOP, "mcp --http 0 --allow-origin https://app.example.com").spawn().unwrap();
    let announcement = BufReader::new(server.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let url = announcement.strip_prefix("serving ").unwrap();
    let address = url.trim_start_matches("http://").trim_end_matches("/mcp");
    let status_for = |origin: &str| {
        let (mut stream, body) = (TcpStream::connect(address).unwrap(), initialize().to_string());
        let headers = "Content-Type: application/json\r\nAccept: application/json, text/event-stream";
        let length = body.len();
        write!(stream, "POST /mcp HTTP/1.1\r\nHost: {address}\r\nOrigin: {origin}\r\n{headers}\r\n").unwrap();
        write!(stream, "Content-Length: {length}\r\n\r\n{body}").unwrap();
        let mut status = String::new();
        stream.take(12).read_to_string(&mut status).unwrap();
        status
    };
    let statuses = ["https://app.example.com", "https://other.example.com"].map(status_for);
    desk.save("servers.json", &json!({ "mcpServers": { "web": { "url": url } } }));
    let called = desk.toolwright(r#"call web__add {"a":2,"b":3} --servers servers.json"#);
    crate::desk::signal(&server, "-TERM");

    assert!(server.wait().unwrap().success());
    assert!(address.starts_with("127.0.0.1:"));
    assert_eq!(statuses, ["HTTP/1.1 200", "HTTP/1.1 403"]);
    called.exits(0).prints("5");
}

#[cfg(unix)]
#[test]
fn a_signal_ends_a_server_whose_client_keeps_its_input_open() {
    let desk = Desk::new();
    let mut server = desk.command(SHOP, "mcp").spawn().unwrap();
    let mut stdin = server.stdin.take().unwrap();
    writeln!(stdin, "{}", initialize()).unwrap();
    let mut answers = BufReader::new(server.stdout.take().unwrap()).lines();
    assert!(answers.next().unwrap().unwrap().contains("serverInfo"));
    crate::desk::signal(&server, "-TERM");
    assert!(server.wait().unwrap().success());
}

#[test]
fn an_address_that_cannot_be_used_is_refused() {
    let desk = Desk::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    desk.shop(&format!("mcp --http {}", taken.local_addr().unwrap())).refuses("cannot listen on 127.0.0.1:");
    desk.shop("mcp --http eighty").refuses("write a port");
}

#[test]
fn an_address_beyond_loopback_is_refused_without_a_token() {
    let desk = Desk::new();
    // The port is taken, so that nothing listens beyond loopback even if the refusal is missing.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("mcp --http 0.0.0.0:{}", taken.local_addr().unwrap().port());
    desk.shop(&line).refuses("--token-env NAME or --token-file FILE, or else --allow-unauthenticated");
    desk.shop(&format!("{line} --token-env NEVER_SET_HERE")).refuses("is not set").hides("NEVER_SET_HERE");
    desk.shop(&format!("{line} --token-file token")).refuses("cannot read the token from token");
    desk.write("token", "\n");
    desk.shop(&format!("{line} --token-file token")).refuses("the bearer token is empty");
}

#[cfg(unix)]
#[test]
fn a_token_comes_from_a_variable_or_a_file() {
    let desk = Desk::new();
    desk.write("token", "sesame-42\r\n");
    for option in ["--token-file token", "--token-env SHOP_TOKEN"] {
        let mut command = desk.command(SHOP, &format!("mcp --http 0 {option}"));
        let mut server = command.env("SHOP_TOKEN", "sesame-42").spawn().unwrap();
        let announcement = BufReader::new(server.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        let [right, wrong] = ["sesame-42", "sesame-43"].map(|token| {
            let headers = json!({ "Authorization": format!("Bearer {token}") });
            let web = json!({ "url": announcement.strip_prefix("serving "), "headers": headers });
            desk.save("servers.json", &json!({ "mcpServers": { "web": web } }));
            desk.toolwright(r#"call web__add {"a":2,"b":3} --servers servers.json"#)
        });
        crate::desk::signal(&server, "-TERM");
        assert!(server.wait().unwrap().success());
        right.exits(0).prints("5");
        wrong.refuses("refused the credentials");
    }
}

#[cfg(unix)]
#[test]
fn what_a_server_writes_to_stderr_cannot_steer_the_terminal() {
    let desk = Desk::new();
    let noisy = json!({ "command": "sh", "args": ["-c", r"printf 'नमस्ते\033[2J\r\n' >&2"] });
    desk.save("servers.json", &json!({ "mcpServers": { "noisy": noisy } }));
    desk.shop("list --servers servers.json").exits(0).says("[noisy] नमस्ते\\u{1b}[2J\n").hides("\u{1b}");
}

#[test]
fn a_policy_is_held_against_the_servers_that_are_up() {
    let desk = desk_with_shop();
    desk.save("gone.json", &json!({ "mcpServers": { "gone": { "command": desk.path("absent") } } }));
    let disabling = |name: &str| desk.save("policy.json", &json!({ name: { "enabled": false } }));
    for command in ["list", "mcp"] {
        disabling("shop__mial");
        desk.toolwright(&format!("{command} --servers servers.json --policy policy.json")).refuses("shop__mial");
        disabling("shop__mail");
        desk.shop(&format!("{command} --servers servers.json --policy policy.json")).exits(0);
        disabling("gone__wipe");
        desk.shop(&format!("{command} --servers gone.json --policy policy.json")).exits(0);
    }
}
