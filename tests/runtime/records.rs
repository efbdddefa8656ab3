use std::io::ErrorKind;

use serde_json::{Value, json};
use toolwright::sink::{JsonLines, Memory};
use toolwright::{Call, Record, Status};

use crate::scripted::*;

#[tokio::test(start_paused = true)]
async fn a_record_serialises_with_the_documented_keys() {
    let log = Log::new();
    let run = open(with([log.tool("slow", [Act::Take(2)]).version("3"), log.tool("broken", [Act::Permanent])])).await;
    let records =
        done(&run, [Call::new("slow", r#"{"id":9007199254740993}"#).with_id("c1"), Call::new("broken", "{}")]).await;

    let mut success = json!(records[0]);
    let [started, ended] = ["startedAt", "endedAt"].map(|key| success.as_object_mut().unwrap().remove(key).unwrap());
    let shape = |time: &Value| time.as_str().unwrap().replace(|c: char| c.is_ascii_digit(), "0");
    assert_eq!([shape(&started), shape(&ended)], ["0000-00-00T00:00:00.000Z"; 2]);
    assert_eq!(records[0].ended_at().duration_since(records[0].started_at()).unwrap(), seconds(2));
    assert_eq!(
        success,
        json!({
            "id": "c1", "name": "slow", "input": { "id": 9_007_199_254_740_993_u64 }, "output": "done",
            "durationMs": 2000, "status": "success", "inDoubt": false, "attempts": 1, "repairs": [],
            "cacheHit": false, "toolVersion": "3",
        })
    );

    let failure = json!(records[1]);
    assert_eq!(
        [&failure["id"], &failure["error"], &failure["output"]],
        [&json!("call_1_1"), &json!("no such order"), &Value::Null]
    );
}

#[tokio::test]
async fn a_sink_that_panics_loses_no_result() {
    let kept = Memory::new();
    let broken = |_: &Record| std::panic::resume_unwind(Box::new("a bug in the sink"));
    let runtime = with([Log::new().tool("tool", [Act::Succeed])]).sink(broken).sink(kept.clone()).build().unwrap();
    assert!(runtime.call("tool", "{}").await.is_success());
    runtime.call("missing", "{}").await;
    assert_eq!(statuses(&kept.take()), [Status::Success, Status::Invalid]);
    assert!(kept.records().is_empty());
}

#[tokio::test]
async fn a_torn_last_line_is_sealed_and_swallows_no_record() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calls.jsonl");
    let torn = &"{\"name\":\"earlier\"}\n{\"name\":\"€".as_bytes()[..30];
    std::fs::write(&path, torn).unwrap();

    for _ in 0..2 {
        let runtime =
            with([Log::new().tool("tool", [Act::Succeed])]).sink(JsonLines::open(&path).unwrap()).build().unwrap();
        runtime.call("tool", r#"{"text":"two\nlines"}"#).await;
    }
    let written = std::fs::read(&path).unwrap();
    assert!(written.starts_with(torn));
    let name = |line| serde_json::from_slice::<Value>(line).ok().map(|record| record["name"].to_string());
    let names: Vec<_> = written.split_inclusive(|byte| *byte == b'\n').map(name).collect();
    assert_eq!(
        names,
        [Some(r#""earlier""#), None, Some(r#""tool""#), Some(r#""tool""#)].map(|name| name.map(String::from))
    );
}

#[test]
fn a_log_has_one_writer_and_is_private() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calls.jsonl");
    let _first = JsonLines::open(&path).unwrap();
    let second = JsonLines::open(&path).unwrap_err();
    assert_eq!(second.kind(), ErrorKind::ResourceBusy);
    assert!(second.to_string().contains("calls.jsonl"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o777, 0o600);
}
