use std::time::Duration;

use serde_json::json;
use toolwright::mcp::{Client, Endpoint};
use toolwright::{Decision, Effect, Runtime};

use crate::processes::FIXTURE;
use crate::remote::runtime_of;

#[tokio::test]
async fn a_file_saved_by_another_program_connects() {
    let file = json!({ "theme": "dark", "mcpServers": {
        "child": {
            "type": "stdio", "command": FIXTURE, "args": [], "autoApprove": ["crash"], "timeout": 60,
            "env": { "MIXED": "${CARGO_PKG_NAME}/${env:CARGO_PKG_NAME}/${NEVER_SET_HERE:-none}/$5", "PORT": 80 },
        },
        "off": { "command": "/no/such/program", "disabled": true },
        "unset": { "command": FIXTURE, "env": { "KEY": "${NEVER_SET_HERE}" } },
        "events": { "type": "sse", "url": "unused" },
        "typo": { "url": "no address" },
    } });
    let text = format!("\u{feff}{file:#}\n").replace('\n', "\r\n");
    let client = Client::connect(Endpoint::parse_all(&text).unwrap()).await;

    let (runtime, package) = (runtime_of(&client), env!("CARGO_PKG_NAME"));
    assert_eq!(
        runtime.call("child__variable", r#"{"name":"MIXED"}"#).await.text(),
        format!("{package}/{package}/none/$5")
    );
    assert_eq!(runtime.call("child__variable", r#"{"name":"PORT"}"#).await.text(), "80");
    let skipped = client.skipped();
    assert_eq!(skipped.len(), 3);
    for (server, reason) in
        [("unset", "`NEVER_SET_HERE` is not set"), ("events", "`sse` is not supported"), ("typo", "URL")]
    {
        assert!(
            skipped.iter().any(|skipped| skipped.server() == server && skipped.reason().contains(reason)),
            "{skipped:?}"
        );
    }
}

#[tokio::test]
async fn a_servers_tools_are_on_demand_but_for_those_that_an_override_shows() {
    let child = json!({"command": FIXTURE, "onDemand": true, "overrides": {"variable": {"onDemand": false}}});
    let client = Client::connect(Endpoint::parse_all(&json!({"servers": {"child": child}}).to_string()).unwrap()).await;
    let (tools, shown) = (client.tools(), client.tools().filter(|tool| !tool.is_on_demand()));
    assert!(tools.len() > 1 && shown.len() == 1 && shown.get("child__variable").is_some(), "{shown:?}");
}

#[tokio::test]
async fn overrides_apply_in_the_order_written() {
    let text = r#"{"servers": {"child": {"command": FIXTURE, "prefix": "", "trustHints": true, "overrides": {
        "variable": {"timeout": "1s", "cacheFor": "5m"},
        "*": {"timeout": "2m", "approval": true},
        "process_*": {"approval": false, "effects": ["execute"], "tags": ["risky"], "maxAttempts": 1},
        "crash": {"effects": ["write"], "cacheFor": "1s"},
        "procses_*": {"timeout": "1s"}
    }}}}"#;
    let client =
        Client::connect(Endpoint::parse_all(&text.replace("FIXTURE", &json!(FIXTURE).to_string())).unwrap()).await;
    let tools = client.tools();
    let (variable, process) = (tools.get("variable").unwrap(), tools.get("process_id").unwrap());
    assert!(variable.timeout() == Some(Duration::from_secs(120)) && variable.is_read_only());
    let (ask, asked) = std::sync::mpsc::channel();
    let runtime = Runtime::builder().tools(tools.clone()).approver(move |approval| {
        ask.send(approval.tool().to_owned()).unwrap();
        async { Ok(Decision::Approve) }
    });
    let runtime = runtime.build().unwrap();
    for is_hit in [false, true] {
        assert_eq!(runtime.call("variable", r#"{"name":"PATH"}"#).await.is_cache_hit(), is_hit);
    }
    assert!(runtime.call("process_id", "{}").await.is_success());
    assert_eq!(asked.try_iter().collect::<Vec<_>>(), ["variable", "variable"]);
    assert_eq!((process.effects(), process.tags().last().unwrap().as_str()), (&[Effect::Execute][..], "risky"));
    let [broken, misspelt] = &client.skipped()[..] else { panic!("{client:?}") };
    assert!(broken.reason().contains("cacheable tool cannot write"));
    assert!(misspelt.tool() == Some("procses_*") && misspelt.reason().contains("no such tool"), "{misspelt}");
}

#[tokio::test]
async fn tools_that_another_program_leaves_out_stay_out() {
    let (included, excluded) = (["variable", "process_id", "crash"], ["process_id", "carsh"]);
    let child =
        json!({ "command": FIXTURE, "includeTools": included, "excludeTools": excluded, "disabledTools": ["crash"] });
    let file = json!({ "mcpServers": { "child": child } });
    let client = Client::connect(Endpoint::parse_all(&file.to_string()).unwrap()).await;
    assert_eq!(format!("{:?}", client.tools()), r#"["child__variable"]"#);
    assert!(matches!(&client.skipped()[..], [only] if only.tool() == Some("carsh")), "{client:?}");
}

#[tokio::test]
async fn the_files_of_the_common_clients_are_read_as_they_are() {
    let files = [
        r#"// VS Code
        { "inputs": [{ "id": "a-key", "default": "given" }], /* servers: */ "servers": {
            "it": { "type": "stdio", "command": FIXTURE, "env": { "V": "${input:a-key}", }, "excludeTools": ["c*"], },
        } }"#,
        r#"{ "files.exclude": { "it": true }, "mcp": { "servers": {
            "it": { "command": FIXTURE, "env": { "V": "given" }, "disabledTools": ["it__crash"] } } } }"#,
        r#"{ "theme": "One", "context_servers": { "extension": { "settings": {}, "enabled": false },
            "it": { "source": "custom", "command": { "path": FIXTURE, "env": { "V": "given" } }, "tools": ["var*"] } } }"#,
        r#"{ "$schema": "x", "tools": { "bash": false }, "mcp": { "it": { "type": "local", "command": [FIXTURE],
            "environment": { "V": "{env:NEVER_SET_HERE:-given}" }, "allowedTools": ["variable"] } } }"#,
        r#"{ "mcp": { "excluded": ["other"] }, "tools": { "exclude": ["crash"] }, "mcpServers": {
            "other": { "command": FIXTURE }, "it": { "command": FIXTURE, "env": { "V": "given" }, "trust": true } } }"#,
        "model = 'm' # Codex\n[mcp_servers.it]\ncommand = FIXTURE\ndisabled_tools = ['crash']\ntool_timeout_sec = 7\n\
         [mcp_servers.it.env]\nV = 'given'",
    ];
    for text in files {
        let client =
            Client::connect(Endpoint::parse_all(&text.replace("FIXTURE", &json!(FIXTURE).to_string())).unwrap()).await;
        assert!(
            client.tools().iter().all(|tool| tool.name().starts_with("it__") && tool.name() != "it__crash"),
            "{text}"
        );
        assert_eq!(runtime_of(&client).call("it__variable", r#"{"name":"V"}"#).await.text(), "given", "{text}");
        assert_eq!(client.skipped(), []);
        let seconds = if text.contains("tool_timeout_sec") { 7 } else { 30 };
        assert_eq!(client.tools().get("it__variable").unwrap().timeout(), Some(Duration::from_secs(seconds)));
    }
}

#[tokio::test]
async fn an_env_file_is_read_or_its_server_skipped_without_quoting_it() {
    let folder = tempfile::tempdir().unwrap();
    let connect = async |contents: &str| {
        std::fs::write(folder.path().join(".env"), contents).unwrap();
        let child = json!({ "command": FIXTURE, "envFile": folder.path().join(".env"), "env": { "B": "own" } });
        Client::connect(Endpoint::parse_all(&json!({ "servers": { "it": child } }).to_string()).unwrap()).await
    };
    let runtime = runtime_of(&connect("\u{feff}# keys\r\nexport A='x $y'\r\nB=2\r\nC=plain\r\n").await);
    for (name, value) in [("A", "x $y"), ("B", "own"), ("C", "plain")] {
        assert_eq!(runtime.call("it__variable", json!({ "name": name }).to_string()).await.text(), value);
    }
    for contents in ["A=hunter$2", "A=hunter 2"] {
        let skipped = connect(contents).await.skipped()[0].to_string();
        assert!(skipped.contains("envFile") && !skipped.contains("hunter"), "{skipped}");
    }
}

#[test]
fn a_fault_is_named_with_its_place() {
    let cases = [
        ("", "line 1"),
        ("{}", "missing field `mcpServers`"),
        (r#"{"mcpServers": []}"#, "mcpServers: invalid type"),
        (r#"{"mcpServers": {}} x"#, "trailing"),
        (r#"{"mcpServers": {"a": {}}}"#, "mcpServers.a: expected either `command` or `url`"),
        (r#"{"mcpServers": {"a": {"command": "x", "args": "-v"}}}"#, "mcpServers.a.args"),
        (r#"{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}"#, "`a` appears twice"),
        (r#"{"mcpServers": {"a": {"command": "x", "Disabled": true}}}"#, "unknown key `Disabled`: write `disabled`"),
        (r#"{"mcpServers": {"a": {"command": "x", "overides": {}}}}"#, "write `overrides`"),
        (r#"{"mcpServers": {"a": {"command": "x", "disabled-tools": []}}}"#, "write `disabledTools`"),
        (r#"{"mcpServers": {"a": {"command": "x", "Env": {}}}}"#, "write `env`"),
        (r#"{"mcpServers": {"a": {"command": "x", "Args": []}}}"#, "write `args`"),
        (r#"{"mcpServers": {"a": {"command": "x", "blockedTools": ["b"]}}}"#, "`blockedTools` seems to restrict"),
        (r#"{"mcpServers": {"a": {"command": "x", "readOnly": true}}}"#, "`readOnly` seems to restrict"),
        (r#"{"servers": {"a": {"command": "x", "sandboxEnabled": true}}}"#, "`sandboxEnabled` seems to restrict"),
        (r#"{"mcpServers": {"a": {"command": "x", "disabled": true, "disabled": false}}}"#, "appears twice"),
        (r#"{"mcpServers": {"a": {"command": "x"}}, "overrides": {"*": {"approval": true}}}"#, "overrides: this seems"),
        (r#"{"mcpServers": {"a": {"command": "x"}}, "permissions": {"deny": ["mcp__a__b"]}}"#, "permissions.deny: "),
        (r#"{"mcp": {"a": {"command": ["x"]}}, "tools": {"a_*": false}}"#, "tools.a_*: this seems"),
        (r#"{"mcpServers": {}, "servers": {}}"#, "keep one"),
        ("[mcp_servers.a]\ncommand = 'x'\ndefault_tools_approval_mode = 'prompt'", "seems to restrict"),
        ("[mcp_servers.a]\ncommand = x", "at line 2"),
        (r#"{"mcpServers": {"a": {"command": "x", "startupTimeout": 5}}}"#, "with its unit"),
        (
            r#"{"mcpServers": {"a": {"command": "x", "overrides": {"b": {"aproval": true}}}}}"#,
            "unknown field `aproval`",
        ),
    ];
    for (text, expected) in cases {
        let error = Endpoint::parse_all(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
