//! Errors that state their kind, errors that are fatal, and outputs that an undo cannot rely on.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{Call, Classify, Context, ErrorKind, ResultExt, RunError, Runtime, Status, Tool, ToolError, tool};

use crate::scripted::*;

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema, thiserror::Error)]
#[error("{self:?}")]
enum Trouble {
    NoSuchFile,
    Busy,
    HalfWritten,
    KeyRevoked,
}

impl Classify for Trouble {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NoSuchFile | Self::KeyRevoked => ErrorKind::Permanent,
            Self::Busy => ErrorKind::Transient,
            Self::HalfWritten => ErrorKind::Failed,
        }
    }

    fn is_fatal(&self) -> bool {
        matches!(self, Self::KeyRevoked)
    }

    fn retry_after(&self) -> Option<Duration> {
        matches!(self, Self::Busy).then_some(seconds(7))
    }
}

/// Fail with the declared type.
#[tool]
async fn declared(trouble: Trouble) -> Result<(), Trouble> {
    Err(trouble)
}

/// Fail on a thread.
#[tool]
fn blocking(trouble: Trouble) -> Result<(), Trouble> {
    Err(trouble)
}

/// Fail through `?`.
#[tool]
async fn converted(trouble: Trouble) -> Result<(), ToolError> {
    Ok(Err(trouble).classified()?)
}

/// Fail through anyhow.
#[tool]
async fn wrapped(trouble: Trouble) -> anyhow::Result<()> {
    anyhow::Context::context(Err(trouble).classified(), "while saving")
}

#[tokio::test(start_paused = true)]
async fn an_error_type_states_its_kind_once_for_every_way_of_returning_it() {
    let runtime = Runtime::builder().tools([declared_tool(), blocking_tool(), converted_tool(), wrapped_tool()]);
    let runtime = runtime.build().unwrap();
    // Attempts, seconds, whether it had no effect, and whether it aborts the run.
    let expected = [
        ("NoSuchFile", (1, 0, true, false)),
        ("Busy", (3, 14, true, false)),
        ("HalfWritten", (1, 0, false, false)),
        ("KeyRevoked", (1, 0, true, true)),
    ];
    for name in runtime.tools().iter().map(Tool::name) {
        for (trouble, expected) in expected {
            let run = runtime.run("r").open().await.unwrap();
            let aborts = run.dispatch([Call::new(name, format!(r#"{{"trouble":"{trouble}"}}"#))]).await.is_err();
            let record = &run.records()[0];
            assert!(!record.is_in_doubt());
            let found = (record.attempts(), record.duration().as_secs(), record.had_no_effect(), aborts);
            assert_eq!(found, expected, "{name} with {trouble}");
        }
    }
}

/// Succeed, with an undo that cannot.
#[tool(compensate = cannot_undo, retry = false)]
async fn keep() {}

async fn cannot_undo(_: &KeepArgs, _: &(), _: &Context) -> Result<(), Trouble> {
    Err(Trouble::NoSuchFile)
}

#[tokio::test(start_paused = true)]
async fn a_hooks_error_type_states_its_kind_too() {
    let run = open(Runtime::builder().tools([keep_tool()])).await;
    done(&run, calls(&["keep"])).await;
    assert_eq!(run.rollback().await.unwrap().to_string(), "failed keep (call 1.0): NoSuchFile");
}

#[tokio::test(start_paused = true)]
async fn a_fatal_error_of_a_tool_or_a_hook_is_not_retried_and_nothing_starts_after_it() {
    let fatal = || ToolError::transient("the quota is used up").fatal();
    let log = Log::new();
    let tools = [
        Tool::builder("stop", "Fails.", move |_: Arguments, _| async move { Err(fatal()) }),
        log.tool("stop", [Act::Succeed]).validate(move |_, _| async move { Err(fatal()) }),
        log.tool("stop", [Act::Succeed]).verify(move |_, _, _| async move { Err(fatal()) }),
    ];
    for tool in tools {
        let run = open(with([tool, log.writer("pay", [Act::Succeed])])).await;
        let failed = run.dispatch(calls(&["stop", "pay"])).await.unwrap_err();
        assert!(
            matches!(failed.error(), RunError::Aborted(why) if why == "`stop` failed: the quota is used up"),
            "{failed}"
        );
        assert_eq!(statuses(failed.records()), [Status::Failed, Status::Cancelled]);
        assert!(failed.records()[0].attempts() <= 1 && run.dispatch(calls(&["pay"])).await.is_err());
    }
    assert!(log.times("pay").is_empty());
}

#[tokio::test(start_paused = true)]
async fn doubt_of_an_undeclared_tool_is_one_conditional_sentence_and_its_author_is_advised_once() {
    #[derive(Clone, Default)]
    struct Lines(Arc<Mutex<Vec<u8>>>);
    impl std::io::Write for Lines {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let (lines, runtime) = (Lines::default(), with([Log::new().tool("look", [Act::Unclassified])]).build().unwrap());
    let writer = lines.clone();
    // With a lone subscriber, tracing would remember that another test's thread had none.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let _logging =
        tracing::subscriber::set_default(tracing_subscriber::fmt().with_writer(move || writer.clone()).finish());
    for _ in 0..3 {
        let expected = "something broke\nIf this tool changes anything, check that before you repeat the call.";
        assert_eq!(runtime.call("look", "{}").await.error(), Some(expected));
    }
    assert_eq!(String::from_utf8_lossy(&lines.0.lock().unwrap()).matches("declare `effects(..)`").count(), 1);
}

macro_rules! receipt {
    ($module:ident, $($derive:ident),*) => {
        mod $module {
            use super::*;

            #[derive(Serialize, Deserialize, JsonSchema, $($derive),*)]
            pub struct Receipt {
                #[serde(skip)]
                id: u64,
                prices: HashMap<String, f64>,
            }

            /// Charge.
            #[tool(compensate = refund)]
            pub async fn charge(id: u64) -> Receipt {
                Receipt { id, prices: (1..50).map(|n| (n.to_string(), f64::from(n).sqrt() / 3.0)).collect() }
            }

            async fn refund(arguments: &ChargeArgs, receipt: &Receipt, _: &Context) -> Result<(), ToolError> {
                assert_eq!(receipt.id, arguments.id);
                Ok(())
            }
        }
    };
}
receipt!(comparable, PartialEq);
receipt!(printable, Debug);

#[tokio::test(start_paused = true)]
async fn an_undo_fails_rather_than_get_an_output_that_lost_a_field() {
    for tool in [comparable::charge_tool(), printable::charge_tool()] {
        let run = open(Runtime::builder().tools([tool])).await;
        done(&run, [Call::new("charge", r#"{"id":7}"#), Call::new("charge", r#"{"id":0}"#)]).await;
        let report = run.rollback().await.unwrap();
        assert_eq!((report.compensated.len(), report.failed[0].slot.position()), (1, 0), "{report}");
        assert!(report.failed[0].reason.as_ref().unwrap().contains("not serialised"), "{report}");
    }
}
