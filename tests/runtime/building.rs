use std::sync::Arc;

use serde_json::json;
use toolwright::{Effect, Journal, Retry, RunError, Runtime};

use crate::scripted::*;

struct Database;
struct User;

fn tool(name: &'static str) -> Draft {
    Log::new().tool(name, [Act::Succeed])
}

#[test]
fn all_faults_are_reported_at_once() {
    let tools = [
        tool("status"),
        tool("status"),
        tool("find").requires_state::<Database>(),
        tool("list").input_schema(json!({ "type": "array" })),
        tool("sum").output_schema(json!({ "type": "integral" })),
        tool("save").effects([Effect::Write]).cacheable(),
        tool("line\nbreak"),
        tool("never").retry(Retry::default().with_max_attempts(0)),
    ];
    let error = with(tools).build().unwrap_err();
    let expected = [
        "tool `status`: two tools have this name",
        "tool `find`: it needs state of type `runtime::building::Database`",
        "tool `list`: input schema",
        "tool `sum`: output schema",
        "tool `save`: a cacheable tool cannot write",
        r"tool `line\nbreak`: a name has",
        "tool `never`: `max_attempts`",
    ];
    assert_eq!(error.faults().len(), expected.len(), "{error}");
    for (fault, expected) in error.faults().iter().zip(expected) {
        assert!(fault.starts_with(expected), "{fault}");
    }
}

#[test]
fn undeclared_effects_can_be_refused() {
    let error = with([tool("vague"), tool("clear").irreversible()]).require_effects(true).build().unwrap_err();
    assert!(matches!(error.faults(), [only] if only.starts_with("tool `vague`: it declares no effects")));
}

#[tokio::test]
async fn a_duplicate_made_by_prefixing_is_found_when_the_run_opens() {
    let runtime = with([tool("find"), tool("crm_find")]).build().unwrap();
    let clashing = runtime.tools().with(runtime.tools().prefixed("crm_"));
    let error = runtime.run("task").tools(clashing).open().await.unwrap_err();
    assert!(error.to_string().contains("tool `crm_find`: two tools have this name"));
}

#[tokio::test]
async fn state_promised_for_each_run_is_demanded_when_one_opens() {
    let tool = tool("find").requires_state::<Database>().requires_state::<User>();
    let runtime = with([tool]).state(Arc::new(Database)).state_per_run::<User>().build().unwrap();
    assert!(matches!(runtime.run("task").open().await, Err(RunError::Tools(_))));
    assert!(runtime.run("task").state(User).open().await.is_ok());
}

#[tokio::test]
async fn a_run_id_that_no_database_could_keep_is_refused() {
    let runtime = Runtime::builder().build().unwrap();
    for id in [String::new(), "a\0b".into(), "x".repeat(513)] {
        assert!(matches!(runtime.run(id).open().await, Err(RunError::InvalidId)));
    }
}

#[test]
fn resolved_settings_can_be_read_back() {
    let plain = tool("plain").build();
    assert_eq!((plain.timeout(), plain.retry(), plain.effects()), (Some(seconds(30)), Retry::default(), &[][..]));

    let undoable = plain.to_builder().compensate(|_, _, _| async { Ok(()) }).tags(["stock"]).version("2").build();
    assert_eq!((undoable.effects(), undoable.can_compensate()), (&[Effect::Write][..], true));
    assert_eq!((undoable.tags(), undoable.version()), (&["stock".to_owned()][..], Some("2")));
    assert!(tool("cached").cacheable().build().is_read_only());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_whole_run_can_be_spawned() {
    let runtime = with([tool("write")]).build().unwrap();
    let task = tokio::spawn(async move {
        runtime.call("write", "{}").await;
        let run = runtime.run("task").open().await?;
        run.step("key", || async { Ok::<_, RunError>(1) }).await?;
        drop((run.dispatch(calls(&["write"])).await?, run.resume().await?));
        run.rollback().await
    });
    assert_eq!(task.await.unwrap().unwrap().skipped.len(), 1);
}

#[tokio::test]
async fn a_journaled_call_does_not_need_the_state_of_other_tools() {
    let tools = [tool("find").requires_state::<User>().build(), tool("save").build()];
    let runtime = Runtime::builder().tools(tools).state_per_run::<User>().journal(Journal::memory()).build().unwrap();
    assert_eq!(runtime.call("save", "{}").await.error(), None);
}

#[tokio::test]
async fn a_second_state_of_one_type_is_refused_but_a_run_may_hide_the_runtimes() {
    for builder in [
        Runtime::builder().state(Database).state(User).state(Database),
        Runtime::builder().state(Database).state(Arc::new(Database)),
        Runtime::builder().state(Arc::new(Database)).state(Database),
    ] {
        let error = builder.build().unwrap_err();
        assert!(matches!(error.faults(), [only] if only.contains("Database") && only.contains("twice")), "{error}");
    }
    let runtime = Runtime::builder().state(Database).build().unwrap();
    assert!(runtime.run("task").state(Database).open().await.is_ok());
    assert!(matches!(runtime.run("task").state(User).state(User).open().await, Err(RunError::Tools(_))));
}
