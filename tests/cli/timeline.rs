//! `runs show`, in its three forms.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Call, Journal, RunError, Runtime, Tool};

use crate::desk::{CARD, Desk};

const FORMS: [&str; 3] = ["", "--json", "--html"];

fn checkout() -> Desk {
    let desk = Desk::new();
    desk.turn("r", &[("reserve", json!({ "sku": "tea" })), ("charge", json!({ "cents": 5, "card": CARD }))]).exits(1);
    desk.runs("approve r").exits(0);
    desk.turn("r", &[("mail", json!({ "to": "a" })), ("ship", json!({ "to": "Oslo" }))]).exits(1);
    desk.shop("runs rollback r --journal runs.db").exits(1);
    desk
}

#[test]
fn attempts_waits_approvals_doubt_and_undos_are_all_shown() {
    let desk = checkout();
    let run = desk.runs("show r --json").exits(0).json();
    let each =
        |list: &Value, key: &str| list.as_array().unwrap().iter().map(|item| item[key].clone()).collect::<Vec<_>>();
    assert_eq!(each(&run["calls"], "state"), ["success", "success", "success", "in_doubt"]);
    let charge = &run["calls"][1];
    assert_eq!(each(&charge["attempts"], "state"), ["failed", "failed", "success"]);
    assert_eq!(json!([charge["approval"]["state"], charge["undo"]["state"]]), json!(["approved", "success"]));
    assert_eq!(run["calls"][2]["notUndone"], "it is irreversible");

    assert_eq!(desk.runs("show r").exits(0).row("1.1")[..4], ["1.1", "charge", "success", "3"]);

    let page = desk.runs("show r --html").exits(0).stdout;
    for (tone, count) in [("good", 3), ("bad", 2), ("wait", 2), ("asked", 1), ("doubt", 1), ("undone", 2)] {
        assert_eq!(page.matches(&format!(r#"class="bar {tone}" style"#)).count(), count, "{tone}");
    }
    for fetches in ["<script", "<link", "src=", "href=", "url(", "@import"] {
        assert!(!page.contains(fetches), "{fetches}");
    }
}

#[test]
fn secrets_are_masked_in_attempts_causes_outputs_and_reasons() {
    let desk = checkout();
    desk.turn("denied", &[("charge", json!({ "cents": 5, "card": CARD })), ("chrage", json!({ "card": CARD }))]);
    desk.runs(&format!("deny denied --reason {CARD}-is-stolen")).exits(0);
    for form in FORMS {
        desk.runs(&format!("show r {form}")).exits(0).prints("[secret]").hides(CARD);
        desk.runs(&format!("show denied {form}")).exits(0).hides(CARD);
        desk.runs(&format!("show denied {form} --unmasked")).exits(0).prints(CARD);
    }
    desk.runs("show r --html").prints("503 from /cards/[secret]");
    desk.runs("show denied --html").prints("[secret]-is-stolen");
}

#[test]
fn what_a_model_or_tool_wrote_stays_text() {
    let desk = Desk::new();
    let text = "</pre><script>alert(1)</script>\"><img src=x>\u{1b}]0;title\u{7}\u{9b}2J\u{202e}";
    desk.turn("<b>r", &[("echo", json!({ "text": text })), (text, json!({})), ("add", json!({ text: 1 }))])
        .hides("\u{1b}");
    for form in FORMS {
        let shown = desk.runs(&format!("show <b>r {form} --unmasked")).exits(0);
        shown.hides("\u{1b}").hides("\u{7}").hides("\u{9b}").hides("\u{202e}");
    }
    desk.runs("show <b>r --html --unmasked").prints("&lt;script&gt;").hides("<script").hides("<img").hides("<b>");
    assert_eq!(desk.runs("show <b>r --json").json()["calls"][0]["record"]["output"], text);
}

async fn runtime(desk: &Desk, tools: impl IntoIterator<Item = Tool>) -> Runtime {
    Runtime::builder().tools(tools).journal(Journal::sqlite(desk.path("runs.db")).await.unwrap()).build().unwrap()
}

#[tokio::test]
async fn step_results_are_shown_only_on_request_and_an_open_run_can_be_read() {
    let desk = Desk::new();
    let run = runtime(&desk, []).await.run("r").open().await.unwrap();
    run.step("reply-1", || async { Ok::<_, RunError>(CARD.to_owned()) }).await.unwrap();
    for form in FORMS {
        desk.runs(&format!("show r {form}")).exits(0).prints("reply-1").hides(CARD);
        desk.runs(&format!("show r {form} --unmasked")).exits(0).prints(CARD);
    }
    desk.shop("runs rollback r --journal runs.db").refuses("busy");
}

#[tokio::test]
async fn a_long_gap_is_drawn_short_and_labelled() {
    let desk = Desk::new();
    let nap = Tool::builder("nap", "", |_: serde_json::Map<String, Value>, _| async {
        tokio::time::sleep(Duration::from_millis(20)).await;
        Ok(())
    });
    let journal = Journal::sqlite(desk.path("runs.db")).await.unwrap().with_lease(Duration::from_secs(1_000_000));
    let runtime = Runtime::builder().tools([nap.build()]).journal(journal).build().unwrap();
    let run = runtime.run("r").open().await.unwrap();
    drop(run.dispatch([Call::new("nap", "{}")]).await.unwrap());
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(26 * 3600 + 60)).await;
    tokio::time::resume();
    drop(run.dispatch([Call::new("nap", "{}")]).await.unwrap());
    run.close().await.unwrap();

    let page = desk.runs("show r --html").exits(0).prints(r#"width:11.00%">1day 2h<"#).stdout;
    assert_eq!(page.matches(r#"<div class="fold""#).count(), 1);
}
