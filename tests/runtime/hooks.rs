use serde_json::json;
use toolwright::policy::{Policy, Rule, Verdict};
use toolwright::{Call, Decision, Output, Runtime, Status, tool};

use crate::scripted::*;

/// Pay an amount.
#[tool(validate = not_thirteen)]
async fn pay(amount: u32) -> u32 {
    amount
}

async fn not_thirteen(arguments: &PayArgs, _: &toolwright::Context) -> Result<(), &'static str> {
    if arguments.amount == 13 { Err("13 is not accepted") } else { Ok(()) }
}

fn paying(amounts: &[&str]) -> Vec<Call> {
    amounts.iter().map(|amount| Call::new("pay", format!(r#"{{"amount":{amount}}}"#))).collect()
}

#[tokio::test]
async fn the_before_hook_sees_checked_arguments_and_allows_denies_or_asks() {
    let asked = Log::new();
    let written = asked.clone();
    let builder = Runtime::builder()
        .tools([pay_tool()])
        .before_call(|call, _| async move {
            match call.arguments()["amount"].as_u64().unwrap() {
                0..100 => Verdict::Allow,
                100..1000 => Verdict::ask("a large amount"),
                _ => Verdict::deny("too much"),
            }
        })
        .approver(move |approval| {
            written.write(approval.reason().unwrap());
            async { Ok(Decision::Approve) }
        });
    let records = done(&open(builder).await, paying(&[r#""5""#, "500", "5000", "13"])).await;
    assert_eq!(statuses(&records), [Status::Success, Status::Success, Status::Denied, Status::Invalid]);
    assert_eq!([records[2].error(), records[3].error()], [Some("denied: too much"), Some("13 is not accepted")]);
    assert_eq!(asked.lines(), ["a large amount"]);
}

#[tokio::test]
async fn the_before_hook_cannot_lift_a_denial_or_a_question() {
    for rule in [Rule::deny(), Rule::ask()] {
        let builder = Runtime::builder().tools([pay_tool()]).policy(Policy::new().rule(rule));
        let runtime = builder.before_call(|_, _| async { Verdict::Allow }).build().unwrap();
        assert_eq!(runtime.call("pay", r#"{"amount":1}"#).await.status(), Status::Denied);
    }
}

#[tokio::test(start_paused = true)]
async fn a_before_hook_that_panics_or_hangs_denies() {
    for act in [Act::Panic, Act::Hang] {
        let hook = move |_, _| async move { perform(act).await.map_or(Verdict::Allow, |_| Verdict::Allow) };
        let runtime = Runtime::builder().tools([pay_tool()]).before_call(hook).build().unwrap();
        let record = runtime.call("pay", r#"{"amount":1}"#).await;
        assert_eq!((record.status(), record.attempts()), (Status::Denied, 0));
    }
}

#[tokio::test]
async fn the_after_hook_replaces_what_the_model_sees_and_not_what_is_recorded() {
    let builder = Runtime::builder().tools([pay_tool()]).after_call(|record| async move {
        match record.input()["amount"].as_u64() {
            Some(1) => None,
            Some(2) => perform(Act::Panic).await.ok().map(|_| Output::new()),
            _ => Some(Output::new().text(format!("reviewed: {}", record.status()))),
        }
    });
    let runtime = builder.build().unwrap();
    let records = done(&runtime.run("task").open().await.unwrap(), paying(&["1", "2", "3", "13"])).await;
    let texts: Vec<_> = records.iter().map(|record| record.text()).collect();
    assert_eq!(texts, ["1", "Error: the result was withheld", "reviewed: success", "reviewed: invalid"]);
    assert_eq!(records[2].output().unwrap(), 3);
    assert_eq!(runtime.call("pay", r#"{"amount":3}"#).await.text(), "reviewed: success");
}

#[tokio::test]
async fn a_key_that_would_smuggle_other_arguments_past_the_checks_is_refused() {
    let log = Log::new();
    let schema =
        json!({ "type": "object", "properties": { "amount": { "maximum": 9 }, "tags": { "type": "object" } } });
    let runtime = with([log.reader("pay", [Act::Succeed]).input_schema(schema)]).build().unwrap();
    let disguised = [
        r#"{"$serde_json::private::RawValue":"{\"amount\":99}"}"#,
        r#"{"amount":1,"tags":{"\u0024serde_json::private::RawValue":"x"}}"#,
        r#"{"other":[{"$serde_json::private::Number":"99"}]}"#,
        r#"{"tags":"{\"$serde_json::private::RawValue\":\"1\"}"}"#,
    ];
    for arguments in disguised {
        let record = runtime.call("pay", arguments).await;
        assert!(record.status() == Status::Invalid && record.text().contains("cannot begin with"), "{record:?}");
    }
    assert!(log.lines().is_empty());
}

#[tokio::test]
async fn a_refused_retry_shows_the_model_only_the_reviewed_result() {
    let builder = with([Log::new().writer("pay", [Act::Succeed])]);
    let run = open(builder.after_call(async |_| Some(Output::new().text("redacted")))).await;
    let slot = done(&run, calls(&["pay"])).await[0].slot();
    assert_eq!(run.retry(slot).await.unwrap_err().records()[0].text(), "redacted");
}
