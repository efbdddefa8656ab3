//! What a tool writes as it goes.

use proptest::prelude::*;
use serde_json::json;
use toolwright::{Call, Context, Event, Events, Record, Run, Runtime, Status, tool};

use crate::scripted::*;

/// Count, one number a line.
#[tool(effects(read), timeout = "60s", retry = false, max_output = 1000)]
async fn count(to: u32, #[arg(default)] hangs: bool, #[context] context: &Context) -> String {
    for number in 1..=to {
        context.write(format!("{number}\n")).await;
    }
    if hangs {
        std::future::pending::<()>().await;
    }
    context.written()
}

/// Write these chunks.
#[tool(effects(read), timeout = "1s", retry = false)]
async fn echo(chunks: Vec<Vec<u8>>, #[arg(secret)] token: Option<String>, hangs: bool, #[context] context: &Context) {
    let _ = token;
    for chunk in chunks {
        context.write(chunk).await;
    }
    if hangs {
        std::future::pending::<()>().await;
    }
}

/// Write without end.
#[tool(effects(execute), timeout = "200ms", max_output = 1000)]
async fn yes(#[context] context: &Context) {
    loop {
        context.write("y\n").await;
    }
}

/// Write from a thread.
#[tool(effects(read))]
fn plain(#[context] context: &Context) {
    context.write_blocking("from a thread");
}

async fn run() -> Run {
    open(Runtime::builder().tools([count_tool(), echo_tool(), yes_tool(), plain_tool()])).await
}

/// The output until the call's end, with a `_` for each byte that was missed.
async fn read(mut events: Events) -> String {
    let mut output = String::new();
    loop {
        match events.next().await.unwrap() {
            Event::Output { text, .. } => output += &text,
            Event::MissedOutput { bytes, .. } => output += &"_".repeat(bytes as usize),
            Event::Ended(_) => return output,
            _ => {}
        }
    }
}

async fn followed(tool: &str, arguments: serde_json::Value) -> (String, Record) {
    let run = run().await;
    let (output, mut records) = tokio::join!(read(run.events()), done(&run, [Call::new(tool, arguments.to_string())]));
    (output, records.remove(0))
}

fn counted(to: u32) -> String {
    (1..=to).map(|number| format!("{number}\n")).collect()
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_keeps_up_gets_many_times_the_backlog_whole() {
    let (output, record) = followed("count", json!({ "to": 500_000 })).await;
    assert!(output == counted(500_000));
    let (mark, end) = record.text().split_once('\n').map(|(mark, end)| (mark.to_owned(), end.to_owned())).unwrap();
    assert!(output.ends_with(&end) && end.len() > 500);
    assert_eq!(mark, format!("[{} bytes omitted]", output.len() - end.len()));
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_does_not_read_costs_one_second_and_is_told_what_it_missed() {
    let run = run().await;
    let events = run.events();
    assert_eq!(done(&run, [Call::new("count", r#"{"to":500000}"#)]).await[0].duration(), seconds(1));
    let (output, whole) = (read(events).await, counted(500_000));
    let kept = output.trim_start_matches('_');
    assert_eq!(output.len(), whole.len());
    assert!(whole.ends_with(kept) && (1..=1 << 20).contains(&kept.len()), "{}", kept.len());
}

#[tokio::test(start_paused = true)]
async fn the_end_survives_a_timeout_and_a_cancellation_also_outside_a_run() {
    let runtime = Runtime::builder().tools([count_tool()]).build().unwrap();
    let record = runtime.call("count", r#"{"to":3,"hangs":true}"#).await;
    assert_eq!(record.text(), "Error: timed out after 1m\nIts output until then:\n1\n2\n3");

    let run = run().await;
    cancel_after(&run, 5);
    let record = done(&run, [Call::new("count", r#"{"to":20000,"hangs":true}"#)]).await.remove(0);
    assert_eq!(record.status(), Status::Cancelled);
    assert!(record.text().contains("bytes omitted]\n") && record.text().ends_with("19999\n20000"), "{}", record.text());
}

/// On the real clock, since a paused one stands still while a task is busy.
#[tokio::test]
async fn a_tool_that_writes_without_end_times_out_and_keeps_little() {
    let record = done(&run().await, calls(&["yes"])).await.remove(0);
    assert_eq!(record.status(), Status::Timeout);
    assert!(record.error().unwrap().contains("y\ny") && record.error().unwrap().len() < 1000);
}

#[tokio::test]
async fn a_plain_function_writes_too() {
    assert_eq!(followed("plain", json!({})).await.0, "from a thread");
}

#[tokio::test(start_paused = true)]
async fn a_secret_in_which_the_output_breaks_off_is_masked() {
    let arguments = json!({ "chunks": [b"key: sk-live-12".to_vec()], "token": "sk-live-12345678", "hangs": true });
    let (output, record) = followed("echo", arguments).await;
    assert_eq!(output, "key: [secret]");
    assert!(record.text().ends_with("key: [secret]"), "{}", record.text());
}

proptest! {
    #![proptest_config(toolwright_tests::seeded(200))]

    #[test]
    fn where_chunks_are_parted_changes_nothing(
        token in prop::sample::select(vec!["sk-live-12345678", "først\nsiste linje", "p@ss wörd/+1"]),
        words in prop::collection::vec(prop::sample::select(vec!["ok ", "\n", "blåbær 🫐 ", "SECRET.", "ENCODED."]), 0..60),
        lengths in prop::collection::vec(1..40usize, 1..9),
    ) {
        let encoded: String = token.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let text = words.concat().replace("ENCODED", &encoded).replace("SECRET", token);
        let (mut rest, mut chunks) = (text.as_bytes(), Vec::new());
        for length in lengths.iter().cycle().take(text.len()) {
            chunks.extend(rest.split_off(..rest.len().min(*length)));
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (output, _) = runtime.block_on(followed("echo", json!({ "chunks": chunks, "token": token, "hangs": false })));
        prop_assert_eq!(output, words.concat().replace("ENCODED", "[secret]").replace("SECRET", "[secret]"));
    }
}
