use std::time::Duration;

use toolwright::Status;
use toolwright::mcp::{Client, Endpoint};

use crate::remote::{runtime_of, without_waits};

pub const FIXTURE: &str = env!("CARGO_BIN_EXE_mcp-fixture");

fn fixture() -> Endpoint {
    without_waits(Endpoint::command("child", FIXTURE).prefix(""))
}

#[tokio::test]
async fn a_server_that_dies_leaves_its_call_in_doubt_and_is_started_again() {
    let runtime = runtime_of(&Client::connect([fixture()]).await);
    let first = runtime.call("process_id", "{}").await;
    let lost = runtime.call("crash", "{}").await;
    assert_eq!((lost.status(), lost.is_in_doubt(), lost.attempts()), (Status::Unknown, true, 1));
    let second = runtime.call("process_id", "{}").await;
    assert!(second.is_success(), "{second:?}");
    assert_ne!(first.text(), second.text());
}

#[cfg(unix)]
#[tokio::test]
async fn what_a_tool_prints_stays_out_of_the_protocol() {
    let record = runtime_of(&Client::connect([fixture().env("TALKATIVE", "yes")]).await).call("process_id", "{}").await;
    assert!(record.text().parse::<u32>().is_ok(), "{record:?}");
}

#[tokio::test]
async fn a_child_gets_only_the_variables_that_it_is_given() {
    let endpoints = [fixture().env("GIVEN", "yes"), fixture().prefix("heir_").inherit_env()];
    let runtime = runtime_of(&Client::connect(endpoints).await);
    let cases = [
        ("variable", "GIVEN", "yes"),
        ("variable", "CARGO_PKG_NAME", "unset"),
        ("heir_variable", "CARGO_PKG_NAME", env!("CARGO_PKG_NAME")),
    ];
    for (tool, name, value) in cases {
        assert_eq!(runtime.call(tool, format!(r#"{{"name":"{name}"}}"#)).await.text(), value);
    }
}

#[tokio::test]
async fn closing_ends_the_child_for_good() {
    let client = Client::connect([fixture()]).await;
    let runtime = runtime_of(&client);
    let id = runtime.call("process_id", "{}").await.text().into_owned();
    client.close().await;
    assert!(!std::path::Path::new("/proc").join(id).exists());
    let refused = runtime.call("process_id", "{}").await;
    assert_eq!((refused.error(), refused.attempts()), (Some("the MCP server `child` is not available"), 1));
}

#[cfg(unix)]
#[tokio::test]
async fn servers_that_cannot_start_do_not_hold_back_the_others() {
    let client = Client::connect([
        Endpoint::command("missing", "/no/such/program"),
        Endpoint::command("quitter", "true"),
        Endpoint::command("mute", "sleep").args(["60"]).startup_timeout(Duration::from_millis(50)),
        Endpoint::command("lost", FIXTURE).current_dir("/no/such/folder"),
        fixture(),
    ])
    .await;
    let reasons = ["could not be started", "exited", "did not answer within 50ms", "/no/such/folder"];
    assert_eq!(client.skipped().len(), reasons.len());
    for (skipped, reason) in client.skipped().iter().zip(reasons) {
        assert!(skipped.tool().is_none() && skipped.reason().contains(reason), "{skipped}");
    }
    assert!(client.tools().get("crash").is_some());
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_may_print_a_banner_or_exit_at_a_request_that_it_does_not_know() {
    let script = r#"echo 'Starting...'; read -r first; case $first in *'"initialize"'*) (printf '%s\n' "$first"; cat) | "$0";; esac"#;
    let client = Client::connect([Endpoint::command("old", "sh").args(["-c", script, FIXTURE])]).await;
    assert_eq!(runtime_of(&client).call("old__test_simple_text", "{}").await.text(), "sample");
}
