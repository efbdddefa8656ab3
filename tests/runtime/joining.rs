//! A second check joins the first, and never replaces it.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::policy::{Permission, Policy, Rule, Verdict};
use toolwright::{Output, Status, Tool, ToolError};

use crate::scripted::*;

/// The statuses of calls whose argument `n` is 1, 2 and 3.
async fn one_two_three(builder: toolwright::RuntimeBuilder) -> Vec<Status> {
    let calls = [1, 2, 3].map(|n| toolwright::Call::new("tool", json!({ "n": n }).to_string()));
    statuses(&done(&open(builder).await, calls).await)
}

async fn unless(arguments: Value, refused: u32) -> Result<(), ToolError> {
    if arguments["n"] == refused { Err(ToolError::permanent("refused")) } else { Ok(()) }
}

fn tool() -> Tool {
    Log::new().writer("tool", [Act::Succeed]).build()
}

#[tokio::test]
async fn a_tools_hooks_join() {
    type Adapt = fn(Tool, u32) -> Tool;
    let hooks: [(Adapt, Status); 3] = [
        (|tool, n| tool.to_builder().validate(move |arguments, _| unless(arguments, n)).build(), Status::Invalid),
        (|tool, n| tool.to_builder().verify(move |arguments, _, _| unless(arguments, n)).build(), Status::Failed),
        (
            |tool, n| tool.to_builder().approval_if(move |it, _| std::future::ready(it["n"] == n)).build(),
            Status::Denied,
        ),
    ];
    for (adapt, refused) in hooks {
        let builder = toolwright::Runtime::builder().tools([adapt(adapt(tool(), 1), 2)]);
        assert_eq!(one_two_three(builder).await, [refused, refused, Status::Success]);
    }
}

#[tokio::test]
async fn a_later_hook_never_sees_what_an_earlier_one_refused() {
    let seen = Log::new();
    let written = seen.clone();
    let tool = tool().to_builder().validate(|arguments, _| unless(arguments, 1)).validate(move |arguments, _| {
        written.write(arguments["n"].to_string());
        std::future::ready(Ok(()))
    });
    one_two_three(toolwright::Runtime::builder().tools([tool.build()])).await;
    assert_eq!(seen.lines(), ["2", "3"]);
}

#[tokio::test]
async fn before_and_after_hooks_join() {
    let judge = |n: u32, verdict: Verdict| {
        move |call: toolwright::policy::CheckedCall, _| {
            std::future::ready(if call.arguments()["n"] == n { verdict.clone() } else { Verdict::Allow })
        }
    };
    let builder = || toolwright::Runtime::builder().tools([tool()]);
    let judged = builder().before_call(judge(1, Verdict::ask("why"))).before_call(judge(2, Verdict::deny("no")));
    assert_eq!(one_two_three(judged).await, [Status::Denied, Status::Denied, Status::Success]);

    let runtime = builder()
        .after_call(async |_| Some(Output::new().text("redacted")))
        .after_call(async |record| Some(Output::new().text(format!("<{}>", record.text()))))
        .after_call(async |_| None);
    assert_eq!(runtime.build().unwrap().call("tool", "{}").await.text(), "<redacted>");
}

#[tokio::test]
async fn each_policy_is_judged_alone_and_the_strictest_wins() {
    let only = |pattern| Policy::new().default_permission(Permission::Deny).rule(Rule::allow().pattern(pattern));
    let capped = Policy::new().rule(Rule::allow().max_calls_per_run(1));
    let builder = with(["ab", "ax", "xb"].map(|name| Log::new().writer(name, [Act::Succeed])));
    let run = open(builder.policy(capped).policy(only("a*")).policy(only("*b")).policy(Policy::new())).await;
    let records = done(&run, calls(&["ax", "xb", "ab", "ab"])).await;
    assert_eq!(statuses(&records), [Status::Denied, Status::Denied, Status::Success, Status::Denied]);
}

#[tokio::test(start_paused = true)]
async fn an_adapted_tool_shares_its_cap_with_the_original() {
    let log = Log::new();
    let original = log.reader("tool", [Act::Take(1)]).max_concurrency(1).build();
    let adapted = original.to_builder().name("other").build();
    let run = open(toolwright::Runtime::builder().tools([original, adapted])).await;
    let start = tokio::time::Instant::now();
    done(&run, calls(&["tool", "other"])).await;
    assert_eq!(start.elapsed(), Duration::from_secs(2));
}
