use serde_json::json;
use toolwright::{Context, Decision, Journal, Output, Runtime, Tool, ToolError, tool};
use toolwright_tests::vault::{MARKER, login_tool};

use crate::scripted::*;

#[tokio::test]
async fn a_short_secret_is_masked_only_where_it_stands_alone() {
    let runtime = Runtime::builder().tools([login_tool()]).build().unwrap();
    let record = runtime.call("login", r#"{"how":"permanent","password":"on","pin":42}"#).await;
    assert_eq!(record.input(), json!({ "how": "permanent", "password": "[secret]", "pin": "[secret]" }));
    assert_eq!(record.error().unwrap(), r#"[secret] "[secret]" /[secret] Some([secret]) [] None [secret]"#);
}

#[tokio::test]
async fn every_secret_of_a_long_list_is_masked() {
    let cards: Vec<_> = (0..5000).map(|index| json!({ "token": format!("{MARKER}-{index}") })).collect();
    let runtime = Runtime::builder().tools([login_tool()]).build().unwrap();
    let record =
        runtime.call("login", json!({ "how": "failed", "password": "letmein", "cards": cards }).to_string()).await;
    assert!(record.error().unwrap().matches("[secret]").count() > 5000 && !json!(record).to_string().contains(MARKER));
}

#[tokio::test]
async fn a_secret_cannot_hide_another_argument_from_the_approver() {
    let seen = Log::new();
    let written = seen.clone();
    let builder = Runtime::builder().tools([login_tool().to_builder().approval().build()]).approver(move |approval| {
        written.write(approval.arguments().to_string());
        async { Ok(Decision::deny("no")) }
    });
    builder.build().unwrap().call("login", r#"{"how":"ls; rm -rf x","password":"; rm -rf x"}"#).await;
    assert_eq!(seen.lines(), [r#"{"how":"ls; rm -rf x","password":"[secret]"}"#]);
}

/// Take a picture.
#[tool]
async fn capture(#[arg(secret)] key: &str) -> Output {
    Output::new().text(key).image("image/png", [1]).with_details(json!({ "host": "db-3", key: key }))
}

#[tokio::test]
async fn no_secret_turns_an_outputs_details_over_to_the_model() {
    let runtime = Runtime::builder().tools([capture_tool()]).build().unwrap();
    for key in ["base64", "details", "mediaType"] {
        let record = runtime.call("capture", json!({ "key": key }).to_string()).await;
        assert_eq!(record.text(), "[secret]\n[image: image/png]");
        assert_eq!(record.output().unwrap()["details"], json!({ "host": "db-3", "[secret]": "[secret]" }));
    }
    let long = runtime.call("capture", json!({ "key": "€".repeat(1000) }).to_string()).await;
    assert!(long.is_success() && !json!(long).to_string().contains('€'));
}

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Key {
    name: String,
    #[schemars(extend("x-secret" = true))]
    pin: u32,
}

/// Issue a key.
#[tool(cacheable, verify = is_real)]
async fn issue() -> Key {
    Key { name: "door 12".into(), pin: 12 }
}

async fn is_real(_: &IssueArgs, key: &Key, _: &Context) -> Result<(), ToolError> {
    if key.pin == 12 { Ok(()) } else { Err(ToolError::permanent("a hook must get the real value")) }
}

#[tokio::test]
async fn an_output_field_is_masked_also_from_the_cache_and_where_the_tool_is_unknown() {
    let (journal, masked) = (Journal::memory(), json!({ "name": "door 12", "pin": "[secret]" }));
    let run = open(Runtime::builder().tools([issue_tool()]).journal(journal.clone())).await;
    let records = [done(&run, calls(&["issue"])).await, done(&run, calls(&["issue"])).await].concat();
    assert!(records[1].is_cache_hit());
    for record in records.iter().chain(&journal.report("test").await.unwrap().records()) {
        assert_eq!((record.output(), record.text()), (Some(masked.clone()), masked.to_string().into()));
    }
}

#[tokio::test]
async fn an_output_field_is_masked_in_every_part() {
    let output = Output::new().text("the key is sesame-42").json(json!({ "key": "sesame-42" }));
    let tool = Tool::builder("issue", "Issue a key.", move |_: Arguments, _| std::future::ready(Ok(output.clone())));
    let schema = json!({ "type": "object", "properties": { "key": { "x-secret": true } } });
    let runtime = Runtime::builder().tools([tool.output_schema(schema).build()]).build().unwrap();
    assert_eq!(runtime.call("issue", "{}").await.text(), "the key is [secret]\n{\"key\":\"[secret]\"}");
}
