use std::net::Ipv4Addr;

use anyhow::Context as _;
use serde::{Deserialize, Serialize};
use toolwright::{ErrorKind, Runtime, Status, Tool, ToolError, tool};

use crate::scripted::*;

#[tokio::test(start_paused = true)]
async fn a_kind_survives_anyhow_and_wrapping() {
    let busy = || ToolError::transient("busy").retry_after(seconds(3)).into_error();
    let through_anyhow = anyhow::Error::new(busy());
    let with_context = Err::<(), _>(busy()).context("cannot reserve").unwrap_err();
    for (error, message) in
        [(ToolError::from(busy()), "busy"), (through_anyhow.into(), "busy"), (with_context.into(), "cannot reserve")]
    {
        assert_eq!((error.kind(), error.message()), (ErrorKind::Transient, message));
        let first = std::sync::Mutex::new(Some(error));
        let once = move |_: Arguments, _| {
            std::future::ready(first.lock().unwrap().take().map_or(Ok(serde_json::Value::Null), Err))
        };
        assert_eq!(call_once(Tool::builder("tool", "Is busy once.", once)).await.duration(), seconds(3));
    }
    assert_eq!(ToolError::from("plain text").kind(), ErrorKind::Unclassified);
}

#[tokio::test]
async fn causes_and_panic_text_are_for_the_operator_alone() {
    let failing = Tool::builder("tool", "Fails.", |_: Arguments, _| async {
        Err(anyhow::anyhow!("host db-3 refused").context("the order could not be saved").into())
    });
    let panicking = Log::new().reader("tool", [Act::Panic]);
    for (tool, shown, hidden) in [
        (failing.effects([toolwright::Effect::Read]), "Error: the order could not be saved", "host db-3 refused"),
        (panicking, "Error: the tool crashed", "panicked: index 3 is out of range"),
    ] {
        let record = call_once(tool).await;
        assert_eq!((record.text().as_ref(), record.causes()), (shown, &[hidden.to_owned()][..]));
        assert!(!serde_json::to_string(&record).unwrap().contains(hidden));
    }
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Filter {
    city: String,
}

/// Find hotels.
#[tool]
async fn hotels(#[arg(range(max = 10))] limit: u32, dry_run: Option<bool>, filter: Filter) -> String {
    format!("{limit} hotels in {} ({dry_run:?})", filter.city)
}

#[tokio::test]
async fn every_bad_place_reaches_the_model_at_once() {
    let runtime = Runtime::builder().tools([hotels_tool()]).build().unwrap();
    let record = runtime.call("hotels", r#"{"limit":99,"dryRun":true,"filter":{"city":"Oslo","stars":4}}"#).await;
    assert_eq!((record.status(), record.attempts()), (Status::Invalid, 0));
    let mut pointers: Vec<_> = record.problems().iter().map(|problem| problem.pointer()).collect();
    pointers.sort();
    assert_eq!(pointers, ["/dryRun", "/filter/stars", "/limit"]);
    assert!(pointers.iter().all(|pointer| record.text().contains(pointer)));
    assert!(record.text().contains("dry_run"), "the valid fields are named: {}", record.text());
    assert_eq!(record.input()["limit"], 99);
}

/// Ping hosts.
#[tool(effects(execute))]
async fn ping(hosts: Vec<Ipv4Addr>) -> usize {
    hosts.len()
}

#[tokio::test]
async fn what_fits_the_schema_and_not_the_type_is_invalid_too() {
    let runtime = Runtime::builder().tools([ping_tool()]).build().unwrap();
    let arguments = r#"{"hosts":["10.0.0.1","ten"]}"#;
    let in_a_run =
        done(&runtime.run("task").open().await.unwrap(), [toolwright::Call::new("ping", arguments)]).await.remove(0);
    for record in [runtime.call("ping", arguments).await, in_a_run] {
        assert_eq!((record.status(), record.attempts(), record.had_no_effect()), (Status::Invalid, 0, true));
        assert_eq!(record.problems()[0].pointer(), "/hosts/1");
    }
}

#[derive(schemars::JsonSchema)]
struct Explosive {}

impl<'de> Deserialize<'de> for Explosive {
    fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        std::panic::resume_unwind(Box::new("in decoding"))
    }
}

impl Serialize for Explosive {
    fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        std::panic::resume_unwind(Box::new("in encoding"))
    }
}

struct PanicsWhenDropped;

impl Drop for PanicsWhenDropped {
    fn drop(&mut self) {
        std::panic::resume_unwind(Box::new("in drop"))
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_caught_wherever_a_tools_code_runs() {
    let tools = [
        Tool::builder("decode", "Panics.", |_: Explosive, _| async { Ok(()) }).build(),
        Tool::builder("encode", "Panics.", |_: Arguments, _| async { Ok(Explosive {}) }).build(),
        Log::new()
            .tool("validate", [Act::Succeed])
            .validate(|_, _| async { perform(Act::Panic).await.map(drop) })
            .build(),
        Log::new()
            .tool("verify", [Act::Succeed])
            .verify(|_, _, _| async { perform(Act::Panic).await.map(drop) })
            .build(),
        Tool::builder("drop", "Panics.", |_: Arguments, _| async {
            let _armed = PanicsWhenDropped;
            perform(Act::Hang).await
        })
        .build(),
    ];
    let run = open(Runtime::builder().tools(tools)).await;
    let records = done(&run, calls(&["decode", "encode", "validate", "verify", "drop"])).await;
    assert_eq!(statuses(&records), [Status::Failed, Status::Failed, Status::Failed, Status::Failed, Status::Timeout]);
    assert!(records[..4].iter().all(|record| record.causes()[0].starts_with("panicked")));
}

#[tokio::test]
async fn an_output_that_is_not_json_fails_and_counts_as_made() {
    let tools = [
        Tool::builder("ratio", "Divides by zero.", |_: Arguments, _| async { Ok(f64::NAN) }).build(),
        Tool::builder("grid", "Has pairs as keys.", |_: Arguments, _| async {
            Ok(std::collections::BTreeMap::from([((1, 2), 3)]))
        })
        .build(),
    ];
    for record in done(&open(Runtime::builder().tools(tools)).await, calls(&["ratio", "grid"])).await {
        assert_eq!((record.status(), record.had_no_effect(), record.is_in_doubt()), (Status::Failed, false, false));
    }
}

#[tokio::test]
async fn arguments_past_a_limit_are_refused_by_its_name() {
    let runtime = with([Log::new().tool("tool", [Act::Succeed])]).build().unwrap();
    let large = format!(r#"{{"a":"{}"}}"#, "x".repeat(8 << 20));
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for (arguments, limit) in [(large, "argument_bytes"), (deep, "nesting")] {
        let record = runtime.call("tool", arguments).await;
        assert_eq!(record.status(), Status::Invalid);
        assert!(record.text().contains(limit), "{}", record.text());
    }
}
