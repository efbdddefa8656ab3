//! Titles, icons, audiences, documents and streamed output, to a client and from a server.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::mcp::{Client, Endpoint, Server};
use toolwright::{Audience, Call, Context, Event, Output, Runtime, tool};

use crate::http::listen;
use crate::remote::runtime_of;
use crate::wire::{NEW, OLD, Wire, text};

/// File a report.
#[tool(title = "File", icons("https://app.test/a.png"), meta = json!({ "ui": 1 }), effects(write), destructive = false)]
async fn file() -> Output {
    let output = Output::new().text("Filed.").only_for(Audience::Model);
    output.document("Q1 report.pdf", "application/pdf", [1, 2, 3]).only_for(Audience::User)
}

/// Count aloud.
#[tool(effects(read))]
async fn count(#[arg(default = 20_000)] to: u32, #[context] context: &Context) {
    for number in 1..=to {
        context.write(format!("{number}\n")).await;
    }
    context.progress(1);
}

fn counted(to: u32) -> String {
    (1..=to).map(|number| format!("{number}\n")).collect()
}

fn server() -> Server {
    Server::new(Runtime::builder().tools([file_tool(), count_tool()]).build().unwrap())
}

async fn far() -> Client {
    Client::connect([Endpoint::url("far", format!("http://{}/mcp", listen(server()).await)).prefix("").trust_hints()])
        .await
}

#[tokio::test]
async fn a_client_is_told_what_is_for_people() {
    let mut wire = Wire::connect(server(), OLD).await;
    let entry = &wire.list().await["result"]["tools"][1];
    let shown = json!([entry["title"], entry["icons"], entry["_meta"], entry["annotations"]["destructiveHint"]]);
    assert_eq!(shown, json!(["File", [{ "src": "https://app.test/a.png" }], { "ui": 1 }, false]));
    let document = json!({ "uri": "attachment:///Q1%20report.pdf", "mimeType": "application/pdf", "blob": "AQID" });
    let expected = json!([
        { "type": "text", "text": "Filed.", "annotations": { "audience": ["assistant"] } },
        { "type": "resource", "resource": document, "annotations": { "audience": ["user"] } },
    ]);
    assert_eq!(wire.call("file", json!({})).await["result"]["content"], expected);

    let runtime = Runtime::builder().tools([file_tool()]).build().unwrap();
    let saved = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "file" } });
    let turn = runtime.read(toolwright::Dialect::Mcp, saved.to_string().as_bytes()).unwrap();
    let records = runtime.run("saved").open().await.unwrap().dispatch(turn.calls()).await.unwrap().into_records();
    assert_eq!(turn.reply(&records.unwrap())[0]["result"]["content"], expected);
}

#[tokio::test]
async fn a_servers_tool_keeps_what_is_for_people() {
    let runtime = runtime_of(&far().await);
    let (ours, theirs) = (file_tool(), runtime.tools().get("file").unwrap());
    assert_eq!((theirs.title(), theirs.icons(), theirs.meta()), (ours.title(), ours.icons(), ours.meta()));
    assert!(!theirs.is_destructive());
    let (record, output) = (runtime.call("file", "{}").await, file().await);
    assert_eq!(record.parts(), Vec::from_iter(output.addressed().map(|(part, audience)| (part.clone(), audience))));
    assert_eq!(record.text(), "Filed.");
}

/// The output and the other updates that come before the result.
async fn follow(wire: &mut Wire) -> (Vec<Value>, Vec<Value>) {
    let mut updates = Vec::new();
    loop {
        match wire.next().await {
            result if result["id"].is_number() => break assert!(!text(&result).starts_with("Error")),
            update => updates.push(update["params"].clone()),
        }
    }
    assert!(updates.is_sorted_by(|one, next| one["progress"].as_f64() < next["progress"].as_f64()));
    updates.into_iter().partition(|update| update["_meta"]["toolwright/output"] == true)
}

fn counting(to: u32) -> Value {
    json!({ "name": "count", "arguments": { "to": to }, "_meta": { "progressToken": 1 } })
}

#[tokio::test]
async fn output_arrives_whole_and_leaves_the_numbers_to_progress_also_through_a_guard() {
    let guard = Server::new(Runtime::builder().build().unwrap()).forwarding(far().await);
    for (server, revision) in [(server(), OLD), (server(), NEW), (guard.clone(), OLD), (guard, NEW)] {
        let mut wire = Wire::connect(server, revision).await;
        wire.start("tools/call", counting(20_000)).await;
        let (output, others) = follow(&mut wire).await;
        assert!(output.iter().map(|piece| piece["message"].as_str().unwrap()).collect::<String>() == counted(20_000));
        assert_eq!(others, [json!({ "progressToken": 1, "progress": 1.0 })]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_does_not_read_is_told_how_much_it_missed() {
    let mut wire = Wire::connect(server(), OLD).await;
    wire.start("tools/call", counting(400_000)).await;
    tokio::time::sleep(Duration::from_secs(10)).await;
    let (output, _) = follow(&mut wire).await;
    let missed = |piece: &Value| piece["_meta"]["toolwright/missedBytes"].as_u64();
    let gap = output.iter().find(|piece| missed(piece).is_some()).unwrap();
    assert_eq!(gap["message"], format!("\n[{} bytes omitted]\n", missed(gap).unwrap()));
    let length = |piece: &Value| missed(piece).unwrap_or(piece["message"].as_str().unwrap().len() as u64);
    assert_eq!(output.iter().map(length).sum::<u64>(), counted(400_000).len() as u64);
}

#[tokio::test]
async fn a_servers_output_is_output_here() {
    let run = runtime_of(&far().await).run("count").open().await.unwrap();
    let (mut events, mut written) = (run.events(), String::new());
    drop(run.dispatch([Call::new("count", "{}")]).await.unwrap());
    drop(run);
    while let Some(event) = events.next().await {
        if let Event::Output { text, .. } = event {
            written += &text;
        }
    }
    assert!(written == counted(20_000));
}
