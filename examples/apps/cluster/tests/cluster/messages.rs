//! The activity `toolwright.v1`, as callers of any release send and expect it.

use serde_json::{Value, json};
use tokio::process::Command;
use toolwright::{Context, Reconciled, ToolError, tool};

use crate::support::Temporal;

/// Book seats.
#[tool(version = "2", validate = check, verify = confirm, compensate = cancel, reconcile = look_up)]
async fn book(seats: u32, #[context] ctx: &Context) -> Value {
    ctx.progress("half");
    let who = json!([ctx.scope(), ctx.agent_id(), ctx.conversation_id(), ctx.metadata()["plan"]]);
    json!([seats, who, ctx.iteration(), ctx.attempt(), ctx.idempotency_key(), ctx.deadline().is_some()])
}

async fn check(_: &BookArgs, _: &Context) -> Result<(), ToolError> {
    Err(ToolError::transient("busy").retry_after(std::time::Duration::from_secs(3)).with_cause("503"))
}

async fn confirm(_: &BookArgs, _: &Value, _: &Context) -> Result<(), ToolError> {
    Ok(())
}

async fn cancel(_: &BookArgs, booking: &Value, _: &Context) -> Result<(), ToolError> {
    std::panic::resume_unwind(Box::new(format!("no booking {booking}")))
}

async fn look_up(args: &BookArgs, _: &Context) -> Result<Reconciled<Value>, ToolError> {
    Ok(match args.seats {
        0 => Reconciled::Absent,
        1 => Reconciled::Pending,
        _ => Reconciled::Rejected("full".into()),
    })
}

/// Sends a request through Temporal's own command line, so that none of our code writes or reads it.
async fn reply_to(temporal: &Temporal, number: usize, function: &Value, seats: u32) -> Value {
    let request = json!({
        "tool": "book", "version": "2", "function": function, "arguments": json!({ "seats": seats }).to_string(),
        "scope": "acme", "agentId": "clerk", "conversationId": "chat", "metadata": { "plan": "gold" },
        "iteration": 4, "attempt": 2, "idempotencyKey": "key", "deadline": 32_503_680_000_000_u64,
    });
    let options = "activity execute --type toolwright.v1 --task-queue tests --start-to-close-timeout 2m --output json";
    let mut command = Command::new("temporal");
    command.args(options.split(' ')).args(["--address", temporal.url().trim_start_matches("http://")]);
    command.args(["--activity-id", &number.to_string(), "--input", &request.to_string()]);
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["result"].take()
}

#[tokio::test]
async fn a_worker_answers_the_first_form_of_request_in_the_first_form_of_reply() {
    let temporal = Temporal::start().await;
    drop(temporal.both_sides(&[book_tool()]).await);
    let booked = json!({ "json": r#"[3,["acme","clerk","chat","gold"],4,2,"key",true]"# });
    let wait = json!({ "secs": 3, "nanos": 0 });
    let busy = json!({ "kind": "transient", "message": "busy", "causes": "503", "wait": wait, "incurable": false });
    let exchanges = [
        (json!("run"), 3, json!({ "Ok": { "done": booked } })),
        (json!("validate"), 3, json!({ "Err": { "error": busy } })),
        (json!({ "verify": { "json": "7" } }), 3, json!({ "Ok": { "done": { "json": "null" } } })),
        (json!({ "compensate": { "json": "7" } }), 3, json!({ "Err": { "panic": "no booking 7" } })),
        (json!("reconcile"), 0, json!({ "Ok": "absent" })),
        (json!("reconcile"), 1, json!({ "Ok": "pending" })),
        (json!("reconcile"), 2, json!({ "Ok": { "rejected": "full" } })),
    ];
    for (number, (function, seats, outcome)) in exchanges.into_iter().enumerate() {
        let recent = if function == "run" { json!([r#""half""#]) } else { json!([]) };
        let expected = json!({ "outcome": outcome, "progress": { "earlier": 0, "recent": recent } });
        assert_eq!(reply_to(&temporal, number, &function, seats).await, expected, "{function}");
    }
}
