//! The small things that tools from another codebase need.

use serde_json::{Value, json};
use toolwright::{Audience, Call, Context, Freeform, Grammar, Icon, Output, Part, Runtime, Tool, ToolError, tool};

/// List users.
#[tool(
    name = "admin.users.list",
    title = "Users",
    icons("https://example.com/a.png", Icon::new("https://example.com/b.svg").with_size("any")),
    meta = json!({ "example.com/team": "sales" }),
    effects(write),
    destructive = false,
    repeatable
)]
async fn list_users(#[context] context: &Context) -> Value {
    json!([context.tool(), context.call_id()])
}

/// Apply a patch.
#[tool(effects(write), grammar(regex = "[+-].*"))]
async fn apply(#[raw] patch: &str) {
    assert_eq!(patch, "+a");
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Theirs {
    id: u32,
}

/// Return a type without a schema.
#[tool(compensate = forget)]
async fn theirs() -> Result<Theirs, ToolError> {
    Ok(Theirs { id: 7 })
}

async fn forget(_: &TheirsArgs, _: &Theirs, _: &Context) -> Result<(), ToolError> {
    Ok(())
}

/// Find nothing.
#[tool]
async fn nothing() -> Option<u32> {
    None
}

/// Report to both.
#[tool(max_output = 60)]
async fn report(length: usize) -> Output {
    let output = Output::new().text("m".repeat(length)).only_for(Audience::Model);
    output.text("for the user").only_for(Audience::User).document("q3.pdf", "application/pdf", b"%PDF")
}

/// Return parts inside something else.
#[tool]
async fn several() -> Vec<Output> {
    Vec::new()
}

fn runtime() -> Runtime {
    let tools = [list_users_tool(), apply_tool(), theirs_tool(), nothing_tool(), report_tool()];
    Runtime::builder().tools(tools).build().unwrap()
}

#[tokio::test]
async fn a_tool_has_its_metadata_and_knows_its_call() {
    let tool = list_users_tool();
    assert_eq!((tool.title(), tool.is_destructive(), tool.is_repeatable()), (Some("Users"), false, true));
    assert_eq!(json!(tool.icons())[1], json!({ "src": "https://example.com/b.svg", "sizes": ["any"] }));
    assert_eq!(tool.meta()["example.com/team"], "sales");
    assert!(apply_tool().is_destructive() && !theirs_tool().is_destructive());

    let run = runtime().run("task").open().await.unwrap();
    let dispatched = run.dispatch([Call::new("admin_users_list", "{}").with_id("c7")]).await.unwrap();
    assert_eq!(dispatched.into_records().unwrap()[0].output().unwrap(), json!(["admin.users.list", "c7"]));
}

#[tokio::test]
async fn raw_text_is_one_property_and_unit_reads_as_done() {
    let grammar = Grammar::Regex("[+-].*".into());
    assert_eq!(apply_tool().freeform(), Some(&Freeform::new("patch").with_grammar(grammar)));
    let record = runtime().call("apply", r#"{"patch":"+a"}"#).await;
    assert_eq!((&*record.text(), record.shown()), ("Done.", vec![Part::Text("Done.".into())]));
    assert_eq!(record.output(), Some(Value::Null));
    assert_eq!(runtime().call("nothing", "{}").await.text(), "null");
}

#[tokio::test]
async fn an_output_needs_no_schema() {
    assert!(theirs_tool().output_schema().is_none() && nothing_tool().output_schema().is_some());
    assert_eq!(runtime().call("theirs", "{}").await.text(), r#"{"id":7}"#);
}

#[tokio::test]
async fn no_model_is_shown_the_users_part() {
    let record = runtime().call("report", r#"{"length":1}"#).await;
    assert_eq!(record.text(), "m\n[document: q3.pdf, application/pdf]");
    assert!(matches!(record.shown()[..], [Part::Text(_), Part::Document(_)]));
    let audiences = |parts: Vec<(Part, _)>| Vec::from_iter(parts.into_iter().map(|(_, audience)| audience));
    assert_eq!(audiences(record.parts()), [Some(Audience::Model), Some(Audience::User), None]);

    let cut = runtime().call("report", r#"{"length":500}"#).await;
    assert!(cut.parts().contains(&(Part::Text("for the user".into()), Some(Audience::User))));
    assert!(!format!("{:?}", cut.shown()).contains("user"));
}

#[test]
fn what_the_macro_cannot_see_is_refused_by_the_build() {
    let fault = |tool: Tool| Runtime::builder().tools([tool]).build().unwrap_err().to_string();
    assert!(fault(several_tool()).contains("return one `Output`"));
    assert!(fault(nothing_tool().to_builder().meta([1]).build()).contains("`meta` takes a JSON object"));
    assert!(fault(nothing_tool().to_builder().freeform(Freeform::new("x")).build()).contains("required text"));
    assert!(fault(apply_tool().to_builder().effects_for(|_| Vec::new()).build()).contains("declare all"));
}
