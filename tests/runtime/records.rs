use std::io::ErrorKind;

use serde_json::{Value, json};
use toolwright::sink::{JsonLines, Memory, Sink};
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

async fn a_record_of(text: &str) -> Record {
    let runtime = with([Log::new().tool("tool", [Act::Succeed])]).build().unwrap();
    runtime.call("tool", json!({ "text": text }).to_string()).await
}

fn texts(lines: &str) -> Vec<String> {
    let text = |line| serde_json::from_str::<Value>(line).unwrap()["input"]["text"].as_str().unwrap().to_owned();
    lines.lines().map(text).collect()
}

#[tokio::test]
async fn a_log_follows_rotation_and_keeps_what_it_could_not_write() {
    let outer = tempfile::tempdir().unwrap();
    let (folder, rotated) = (outer.path().join("logs"), outer.path().join("calls.1"));
    std::fs::create_dir(&folder).unwrap();
    let path = folder.join("calls.jsonl");
    let log = JsonLines::open(&path).unwrap();
    let write = async |text| {
        log.record(&a_record_of(text).await).unwrap();
        log.flush().await
    };
    let read = |path| texts(&std::fs::read_to_string(path).unwrap());

    write("first").await.unwrap();
    std::fs::rename(&path, &rotated).unwrap();
    std::fs::write(&path, "").unwrap();
    write("second").await.unwrap();
    assert_eq!([read(&rotated), read(&path)], [["first"], ["second"]]);

    std::fs::remove_dir_all(&folder).unwrap();
    assert!(write("third").await.unwrap_err().to_string().contains("calls.jsonl"));
    std::fs::create_dir(&folder).unwrap();
    write("fourth").await.unwrap();
    assert_eq!(read(&path), ["third", "fourth"]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_stalled_log_blocks_no_thread_and_loses_nothing_without_a_flush() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let log = JsonLines::open(&path).unwrap();
    let pipe = std::fs::File::open(&path).unwrap();

    // Nobody reads yet, and each line is more than a pipe holds.
    let long = "x".repeat(100_000);
    for _ in 0..3 {
        log.record(&a_record_of(&long).await).unwrap();
    }
    assert!(futures_util::FutureExt::now_or_never(log.flush()).is_none());
    let reader = std::thread::spawn(|| std::io::read_to_string(pipe).unwrap());
    drop(log);
    assert_eq!(texts(&reader.join().unwrap()), [&*long; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_sink_that_never_flushes_does_not_hold_the_call_for_ever() {
    struct Stalled;
    impl Sink for Stalled {
        fn record(&self, _: &Record) -> std::io::Result<()> {
            Ok(())
        }

        fn flush(&self) -> futures_util::future::BoxFuture<'_, std::io::Result<()>> {
            Box::pin(std::future::pending())
        }
    }
    let runtime = with([Log::new().writer("tool", [Act::Succeed])]).sink(Stalled).build().unwrap();
    assert!(tokio::time::timeout(seconds(31), runtime.call("tool", "{}")).await.unwrap().is_success());
}
