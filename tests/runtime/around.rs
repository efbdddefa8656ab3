//! A host's function around a tool.

use toolwright::{Call, Context, Next, Output, Part, Record, Returned, Run, Runtime, Status, Tool, ToolError, tool};

use crate::scripted::*;

/// Pay.
#[tool(timeout = "7s", compensate = refund, validate = positive, tags("money"), version = "2", title = "Pay")]
async fn pay(cents: i64, #[state] log: &Log) -> Result<String, ToolError> {
    log.write(format!("pay {cents}"));
    tokio::time::sleep(seconds(2)).await;
    if cents == 13 { Err(ToolError::unknown("lost")) } else { Ok("receipt 7".into()) }
}

async fn positive(arguments: &PayArgs, _: &Context) -> Result<(), ToolError> {
    if arguments.cents > 0 { Ok(()) } else { Err(ToolError::permanent("not positive")) }
}

async fn refund(_: &PayArgs, receipt: &str, context: &Context) -> Result<(), ToolError> {
    context.state::<Log>()?.write(format!("refund {receipt}"));
    Ok(())
}

async fn paid(tool: Tool, cents: &str) -> (Record, Run, Log) {
    let log = Log::new();
    let run = open(Runtime::builder().tools([tool]).state(log.clone())).await;
    (done(&run, [Call::new("pay", format!(r#"{{"cents":{cents}}}"#))]).await.remove(0), run, log)
}

#[tokio::test(start_paused = true)]
async fn it_keeps_every_setting_and_sees_the_checked_arguments() {
    let tool = pay_tool().around(|next| async move {
        next.context().state::<Log>()?.write(format!("around {}", next.arguments_as::<PayArgs>()?.cents));
        next.run().await
    });
    assert_eq!((tool.timeout(), tool.version(), tool.title()), (Some(seconds(7)), Some("2"), Some("Pay")));
    assert_eq!((tool.effects(), tool.tags()), (pay_tool().effects(), pay_tool().tags()));
    assert_eq!(paid(tool.clone(), "-1").await.0.status(), Status::Invalid);
    assert!(Runtime::builder().tools([tool.clone()]).build().is_err(), "it still needs its state");

    let (record, run, log) = paid(tool, r#""5""#).await;
    assert_eq!(record.text(), "receipt 7");
    run.rollback().await.unwrap();
    assert_eq!(log.lines(), ["around 5", "pay 5", "refund receipt 7"]);
}

#[tokio::test(start_paused = true)]
async fn the_undo_gets_the_tools_own_output_through_every_replacement() {
    let noting = |next: Next| async move { Ok(Returned::new(next.run().await?.output_as::<String>()? + "!")?) };
    let (record, run, log) = paid(pay_tool().around(noting).around(Next::run).around(noting), "5").await;
    assert_eq!(record.text(), "receipt 7!!");
    assert!(run.rollback().await.unwrap().is_complete());
    assert_eq!(log.lines(), ["pay 5", "refund receipt 7"]);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_must_fit_the_schema() {
    let (record, ..) = paid(pay_tool().around(|_| async { Ok(Returned::new(7)?) }), "5").await;
    assert!(record.text().contains("does not fit its schema"), "{}", record.text());
}

#[tokio::test(start_paused = true)]
async fn it_cannot_deny_an_effect() {
    let busy_afterwards = pay_tool().around(|next| async move {
        next.run().await.ok();
        Err(ToolError::transient("the audit log is busy"))
    });
    let (record, run, log) = paid(busy_afterwards.clone(), "5").await;
    assert_eq!((record.status(), record.had_no_effect()), (Status::Failed, false));
    run.rollback().await.unwrap();
    assert_eq!(log.lines(), ["pay 5", "refund receipt 7"]);

    let impatient = pay_tool().around(|next| async move {
        tokio::time::timeout(seconds(1), next.run()).await.map_err(ToolError::transient)?
    });
    for (tool, cents) in [(busy_afterwards, "13"), (impatient, "5")] {
        let (record, _, log) = paid(tool, cents).await;
        assert!(record.is_in_doubt() && log.lines().len() == 1, "{record:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_was_skipped_cannot_run_later() {
    let tool = pay_tool().around(|next| async move {
        tokio::spawn(next.run());
        Err(ToolError::permanent("closed for today"))
    });
    let (record, _, log) = paid(tool, "5").await;
    tokio::time::sleep(seconds(9)).await;
    assert!(record.had_no_effect() && log.lines().is_empty());
}

#[tokio::test]
async fn parts_stay_parts() {
    let picture = Tool::builder("picture", "", |_: Arguments, _| async { Ok(Output::new().image("image/png", [1])) });
    let runtime = Runtime::builder().tools([picture.build().around(Next::run)]).build().unwrap();
    assert!(matches!(runtime.call("picture", "{}").await.shown()[..], [Part::Image(_)]));
}
