//! What crosses between a caller and a worker.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use toolwright::{
    Call, Context, Decision, Dispatched, Effect, Event, Journal, Output, Runtime, Status, Tool, ToolError, tool,
};

use crate::support::{Temporal, eventually};

/// Describe the context.
#[tool(effects(read), timeout = "60s")]
async fn introspect(large: u64, #[context] ctx: &Context) -> Value {
    let left = ctx.deadline().map(|deadline| (deadline - tokio::time::Instant::now()).as_secs());
    json!({
        "who": [ctx.scope(), ctx.agent_id(), ctx.conversation_id(), ctx.metadata()],
        "when": [ctx.iteration(), ctx.attempt()],
        "large": large,
        "secondsLeft": left,
    })
}

/// Draw.
#[tool(effects(read))]
async fn draw() -> Output {
    Output::new().text("a dot").image("image/png", [1, 2, 3])
}

#[tokio::test]
async fn arguments_context_and_outputs_arrive_unchanged() {
    let temporal = Temporal::start().await;
    let runtime = temporal.both_sides(&[introspect_tool(), draw_tool()]).await.build().unwrap();
    let run = runtime.run("run").scope("acme").agent_id("clerk").conversation_id("chat").metadata("plan", "gold");
    let run = run.tools(runtime.tools().prefixed("far_")).open().await.unwrap();

    let calls = [Call::new("far_introspect", r#"{"large":18446744073709551615}"#), Call::new("far_draw", "{}")];
    let records = run.dispatch(calls).await.unwrap().into_records().unwrap();

    let seen = records[0].output().unwrap_or_else(|| panic!("{:?}", records[0]));
    assert_eq!(seen["who"], json!(["acme", "clerk", "chat", { "plan": "gold" }]));
    assert_eq!((&seen["when"], &seen["large"]), (&json!([1, 1]), &json!(u64::MAX)));
    assert!((1..60).contains(&seen["secondsLeft"].as_u64().unwrap()));
    assert_eq!(records[1].shown(), draw().await.parts());
}

#[derive(Default)]
struct Diary(Mutex<Vec<String>>);

fn note(ctx: &Context, entry: String) -> Result<(), ToolError> {
    ctx.state::<Diary>()?.0.lock().unwrap().push(entry);
    Ok(())
}

/// Book seats.
#[tool(approval, validate = check, verify = confirm, compensate = cancel)]
async fn book(seats: u32, #[state] diary: &Diary) -> u32 {
    diary.0.lock().unwrap().push(format!("book {seats}"));
    seats * 10
}

async fn check(args: &BookArgs, _: &Context) -> Result<(), ToolError> {
    if args.seats > 9 { Err(ToolError::permanent("too many seats")) } else { Ok(()) }
}

async fn confirm(_: &BookArgs, price: &u32, ctx: &Context) -> Result<(), ToolError> {
    note(ctx, format!("verify {price}"))
}

async fn cancel(_: &BookArgs, price: &u32, ctx: &Context) -> Result<(), ToolError> {
    note(ctx, format!("undo {price}"))
}

#[tokio::test]
async fn approval_and_rollback_stay_with_the_caller_and_hooks_run_where_the_state_is() {
    let temporal = Temporal::start().await;
    let (queue, diary) = (temporal.queue().connect().await.unwrap(), Arc::<Diary>::default());
    let lacking = queue.worker([book_tool()]).serve(std::future::pending()).await.unwrap_err();
    assert!(lacking.to_string().contains("needs state of type"), "{lacking}");
    tokio::spawn(queue.worker([book_tool()]).state(Arc::clone(&diary)).serve(std::future::pending()));
    let runtime = Runtime::builder().tools(queue.remote([book_tool()])).journal(Journal::memory()).build().unwrap();

    let run = runtime.run("trip").open().await.unwrap();
    let calls = [Call::new("book", r#"{"seats":10}"#), Call::new("book", r#"{"seats":2}"#)];
    let Dispatched::Waiting(approvals) = run.dispatch(calls).await.unwrap() else { panic!() };
    assert!(diary.0.lock().unwrap().is_empty());
    runtime.decide(&approvals[0], Decision::Approve).await.unwrap();
    let records = run.resume().await.unwrap().into_records().unwrap();
    assert_eq!([records[0].status(), records[1].status()], [Status::Invalid, Status::Success]);

    assert_eq!(run.rollback().await.unwrap().compensated.len(), 1);
    assert_eq!(*diary.0.lock().unwrap(), ["book 2", "verify 20", "undo 20"]);
}

/// Reports that it has begun, waits to be let go or cancelled, and reports twice more.
#[derive(Clone, Default)]
struct Slow {
    go_on: Arc<Notify>,
    diary: Arc<Mutex<Vec<&'static str>>>,
}

impl Slow {
    fn tool(&self, timeout: Option<Duration>) -> Tool {
        let slow = self.clone();
        let run = move |_: Value, ctx: Context| slow.clone().run(ctx);
        let tool = Tool::builder("slow", "Take a while.", run).input_schema(json!({ "type": "object" }));
        tool.effects([Effect::Write]).timeout(timeout).build()
    }

    async fn run(self, ctx: Context) -> Result<&'static str, ToolError> {
        self.diary.lock().unwrap().push("begun");
        ctx.progress(1);
        tokio::select! {
            () = self.go_on.notified() => {}
            () = ctx.cancelled() => self.diary.lock().unwrap().push("cancelled"),
        }
        ctx.progress(2);
        ctx.progress(3);
        Ok("original")
    }

    async fn has(&self, entry: &'static str) {
        eventually(entry, async || self.diary.lock().unwrap().contains(&entry).then_some(())).await;
    }
}

#[tokio::test]
async fn progress_arrives_while_the_tool_runs_and_none_is_lost_at_its_end() {
    let (temporal, slow) = (Temporal::start().await, Slow::default());
    let runtime = temporal.both_sides(&[slow.tool(Some(Duration::from_secs(60)))]).await.build().unwrap();
    let run = runtime.run("run").open().await.unwrap();
    let (mut events, mut updates) = (run.events(), Vec::new());

    let follow = async {
        while let Some(event) = events.next().await.filter(|event| !matches!(event, Event::Ended(_))) {
            if let Event::Progress { update, .. } = event {
                updates.push(update);
                slow.go_on.notify_one();
            }
        }
    };
    let (dispatched, ()) = tokio::join!(run.dispatch([Call::new("slow", "{}")]), follow);
    assert!(dispatched.unwrap().into_records().unwrap()[0].is_success());
    assert_eq!(updates, [1, 2, 3]);
}

#[tokio::test]
async fn cancellation_and_the_deadline_reach_the_worker() {
    let (temporal, slow) = (Temporal::start().await, Slow::default());
    let runtime = temporal.both_sides(&[slow.tool(None)]).await.build().unwrap();

    let run = runtime.run("cancelled").open().await.unwrap();
    let cancel = async {
        slow.has("begun").await;
        run.cancel();
    };
    let (dispatched, ()) = tokio::join!(run.dispatch([Call::new("slow", "{}")]), cancel);
    let record = &dispatched.unwrap().into_records().unwrap()[0];
    assert_eq!((record.status(), record.is_in_doubt()), (Status::Cancelled, true));
    slow.has("cancelled").await;

    slow.diary.lock().unwrap().clear();
    let run = runtime.run("late").open().await.unwrap();
    let dispatched = run.dispatch([Call::new("slow", "{}").with_timeout(Duration::from_secs(10))]).await;
    let record = &dispatched.unwrap().into_records().unwrap()[0];
    assert_eq!((record.status(), record.is_in_doubt()), (Status::Timeout, true));
    assert!(record.error().unwrap().contains("timed out after 10s"), "{record:?}");
    slow.has("cancelled").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_resumed_caller_attaches_to_the_attempt_that_is_still_running() {
    let (temporal, slow) = (Temporal::start().await, Slow::default());
    let journal = Journal::memory();
    let heir = temporal.both_sides(&[slow.tool(None)]).await.journal(journal.clone()).build().unwrap();

    // All of the first caller lives on a tokio runtime of its own, which stops in mid-call.
    // With a second thread, one of its tasks could still send a cancellation as another is dropped.
    let doomed = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let (queue, tool, journal) = (temporal.queue(), slow.tool(None), journal.with_lease(Duration::from_secs(6)));
    doomed.spawn(async move {
        let tools = queue.connect().await.unwrap().remote([tool]);
        let run = Runtime::builder().tools(tools).journal(journal).build().unwrap().run("run").open().await.unwrap();
        run.dispatch([Call::new("slow", "{}")]).await
    });
    slow.has("begun").await;
    doomed.shutdown_background();

    let run = eventually("the lease", async || heir.run("run").open().await.ok()).await;
    let mut events = run.events();
    let let_go = async {
        assert!(matches!(events.next().await, Some(Event::Progress { .. })));
        slow.go_on.notify_one();
    };
    let (resumed, ()) = tokio::join!(run.resume(), let_go);
    let record = &resumed.unwrap().into_records().unwrap()[0];
    assert_eq!((record.output(), record.attempts()), (Some(json!("original")), 1));
    assert_eq!(*slow.diary.lock().unwrap(), ["begun"]);
}

#[tokio::test]
async fn a_call_outlives_a_restart_of_temporal_and_the_shutdown_of_its_worker() {
    let (mut temporal, slow) = (Temporal::start().await, Slow::default());
    let queue = temporal.queue().heartbeat_timeout(Duration::from_secs(90)).connect().await.unwrap();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let worker = tokio::spawn(queue.worker([slow.tool(None)]).serve(async { drop(stopped.await) }));
    let runtime = Runtime::builder().tools(queue.remote([slow.tool(None)])).build().unwrap();

    let disturb = async {
        slow.has("begun").await;
        temporal.restart().await;
        drop(stop);
        tokio::time::sleep(Duration::from_millis(500)).await;
        assert!(!worker.is_finished());
        slow.go_on.notify_one();
    };
    let (record, ()) = tokio::join!(runtime.call("slow", "{}"), disturb);
    assert_eq!((record.output(), record.attempts()), (Some(json!("original")), 1), "{record:?}");
    worker.await.unwrap().unwrap();
}

/// Open a safe.
#[tool(effects(read))]
async fn unlock(#[arg(secret)] code: &str) -> usize {
    code.len()
}

#[tokio::test]
async fn a_secret_goes_to_temporal_only_if_the_host_allows_it() {
    let temporal = Temporal::start().await;
    let wary = temporal.queue().connect().await.unwrap();
    let adapted = wary.remote([unlock_tool()]).into_iter().map(|tool| tool.to_builder().approval().build());
    let error = Runtime::builder().tools(adapted).build().unwrap_err().to_string();
    assert!(error.contains("tool `unlock`") && error.contains("allow_secrets()"), "{error}");

    let queue = temporal.queue().allow_secrets().connect().await.unwrap();
    tokio::spawn(queue.worker([unlock_tool()]).serve(std::future::pending()));
    let runtime = Runtime::builder().tools(queue.remote([unlock_tool()])).build().unwrap();
    assert_eq!(runtime.call("unlock", r#"{"code":"sesame"}"#).await.text(), "6");
}

/// Write a little, and then more than a heartbeat carries.
#[tool(effects(read))]
async fn chatter(#[arg(secret)] token: &str, #[state] heard: &Arc<Notify>, #[context] context: &Context) -> String {
    context.write("first\n").await;
    heard.notified().await;
    context.write(format!("{token} ").repeat(20_000) + "last").await;
    context.call_id().unwrap_or_default().to_owned()
}

#[tokio::test]
async fn output_arrives_in_order_with_its_gaps_marked_and_no_part_of_a_secret() {
    let (temporal, heard) = (Temporal::start().await, Arc::<Notify>::default());
    let queue = temporal.queue().allow_secrets().connect().await.unwrap();
    tokio::spawn(queue.worker([chatter_tool()]).state(Arc::clone(&heard)).serve(std::future::pending()));
    let runtime = Runtime::builder().tools(queue.remote([chatter_tool()])).build().unwrap();
    let run = runtime.run("run").open().await.unwrap();
    let (mut events, mut output) = (run.events(), String::new());

    let follow = async {
        while let Some(event) = events.next().await.filter(|event| !matches!(event, Event::Ended(_))) {
            if let Event::Output { text, .. } = event {
                output += &text;
                heard.notify_one();
            }
        }
    };
    let call = Call::new("chatter", r#"{"token":"QQQQQQQQQQQQQQQQZ"}"#).with_id("call_7");
    let (dispatched, ()) = tokio::join!(run.dispatch([call]), follow);
    assert_eq!(dispatched.unwrap().into_records().unwrap()[0].text(), "call_7");
    assert!(output.starts_with("first\n\n[") && output.ends_with(" last"), "{output:.200}");
    assert_eq!((output.matches("bytes omitted]").count(), output.find('Z')), (1, None));
}
