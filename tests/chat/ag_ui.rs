//! What is particular to AG-UI.

use serde_json::{Value, json};
use toolwright::testing::Reply;

use crate::support::{Desk, Got, got, refunding, request};

/// Sends the first message and these after it.
async fn run(desk: &Desk, later: &[Value], resume: Value) -> Got {
    let messages = [&[json!({"id": "m", "role": "user", "content": "Please"})], later].concat();
    let body = json!({"threadId": "c", "runId": "r", "messages": messages, "resume": resume});
    got(request(desk.chat.ag_ui(), "ann", "POST /", body).await).await
}

#[tokio::test]
async fn an_edit_replaces_the_arguments_and_a_misspelt_one_is_no_yes() {
    let desk = Desk::new([refunding(), Reply::text("Done.")]);
    let interrupt = run(&desk, &[], Value::Null).await.all("RUN_FINISHED")[0]["outcome"]["interrupts"][0].clone();
    assert_eq!(interrupt["metadata"]["arguments"], json!({"cents": 80}));
    let resume = |id: &Value, key: &str| json!([{"interruptId": id, "status": "resolved", "payload": {"approved": true, key: {"cents": 30}}}]);
    assert_eq!(run(&desk, &[], resume(&interrupt["id"], "edited_args")).await.status, 400);
    assert_eq!(run(&desk, &[], resume(&json!("other"), "editedArgs")).await.outline(), "RUN_STARTED RUN_ERROR");
    let done = run(&desk, &[], resume(&interrupt["id"], "editedArgs")).await;
    assert_eq!((done.said(), desk.paid()), ("Done.".into(), vec![30]));
}

#[tokio::test]
async fn a_tool_message_is_json_where_the_schema_wants_that() {
    let desk = Desk::new([Reply::call("pick", json!({})), Reply::text("Seven.")]);
    let outcome = run(&desk, &[], Value::Null).await.all("RUN_FINISHED")[0]["outcome"].clone();
    assert_eq!(outcome, json!({"type": "success", "pendingToolCallIds": ["m:1.0"]}));
    let result = |content| json!({"id": content, "role": "tool", "toolCallId": "m:1.0", "content": content});
    assert_eq!(run(&desk, &[result("seven")], Value::Null).await.all("RUN_ERROR")[0]["code"], "unfit");
    assert_eq!(run(&desk, &[result("seven"), result("7")], Value::Null).await.said(), "Seven.");
}

#[tokio::test]
async fn a_browser_that_left_in_the_middle_of_a_text_gets_the_rest() {
    let desk = Desk::new([Reply::text("One two three.")]);
    run(&desk, &[], Value::Null).await;
    let begun = json!({"id": "m:1", "role": "assistant", "content": "One tw"});
    assert_eq!(run(&desk, &[begun], Value::Null).await.said(), "o three.");
}
