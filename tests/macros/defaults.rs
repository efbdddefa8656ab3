//! A setting comes from the method, else its block, else the runtime, else the library.

use std::sync::Arc;
use std::time::Duration;

use toolwright::{Call, Context, ErrorKind, Retry, Runtime, Status, Tool, tool};

struct Desk;

#[tool(timeout = "10m", retry = false, tags("desk"), version = "3", max_output = 99, ends_run, classify = never)]
impl Desk {
    /// Take all from the block.
    #[tool]
    async fn plain(&self) {}

    /// Say otherwise.
    #[tool(timeout = false, retry(max_attempts = 2), tags("own"), version = "4", ends_run = false)]
    async fn own(&self) -> Result<(), String> {
        Err("no".into())
    }
}

fn never(_: &String) -> ErrorKind {
    ErrorKind::Permanent
}

struct Vault;

#[tool(list = guarded, approval = is_night)]
impl Vault {
    /// Take money out.
    #[tool(approval = is_large)]
    async fn take(&self, cents: u32) -> u32 {
        cents
    }

    async fn is_night<A>(&self, _: &A, context: &Context) -> bool {
        context.scope() == "night"
    }
}

async fn is_large(arguments: &TakeArgs, _: &Context) -> bool {
    arguments.cents > 100
}

/// State nothing.
#[tool]
async fn bare() {}

fn attempts(count: u32) -> Retry {
    Retry::default().with_max_attempts(count)
}

fn minutes(count: u64) -> Option<Duration> {
    Some(Duration::from_mins(count))
}

#[tokio::test]
async fn a_block_gives_what_its_methods_do_not_state() {
    let (plain, own) = (Arc::new(Desk).plain_tool(), Arc::new(Desk).own_tool());
    let settings = |it: &Tool| (it.timeout(), it.retry(), it.tags().join(" "), it.max_output(), it.ends_run());
    assert_eq!(settings(&plain), (minutes(10), attempts(1), "desk".into(), Some(99), true));
    assert_eq!(settings(&own), (None, attempts(2), "desk own".into(), Some(99), false));
    assert_eq!((plain.version(), own.version()), (Some("3"), Some("4")));
    assert!(Runtime::builder().tools([own]).build().unwrap().call("own", "{}").await.had_no_effect());
}

#[tokio::test]
async fn a_blocks_approval_adds_to_the_methods() {
    let runtime = Runtime::builder().tools(Arc::new(Vault).guarded()).build().unwrap();
    for (scope, cents, status) in
        [("day", 1, Status::Success), ("day", 500, Status::Denied), ("night", 1, Status::Denied)]
    {
        let run = runtime.run("task").scope(scope).open().await.unwrap();
        let dispatched = run.dispatch([Call::new("take", format!(r#"{{"cents":{cents}}}"#))]).await.unwrap();
        assert_eq!(dispatched.into_records().unwrap()[0].status(), status);
    }
}

#[tokio::test]
async fn a_runtime_gives_what_no_tool_states_also_to_a_runs_own_tools() {
    let tools = || [bare_tool(), Arc::new(Desk).plain_tool(), Arc::new(Desk).own_tool()];
    let patient = attempts(9);
    let runtime = Runtime::builder().default_timeout(minutes(2)).tools(tools()).default_retry(patient).build().unwrap();
    let (brought, set) =
        (runtime.run("a").tools(tools()).open().await.unwrap(), runtime.run("b").open().await.unwrap());
    set.set_tools(tools()).unwrap();
    for tools in [runtime.tools().clone(), brought.tools(), set.tools()] {
        let settings: Vec<_> = tools.iter().map(|tool| (tool.timeout(), tool.retry())).collect();
        assert_eq!(settings, [(minutes(2), patient), (minutes(10), attempts(1)), (None, attempts(2))]);
    }
    assert_eq!(bare_tool().timeout(), Some(Duration::from_secs(30)));
}
