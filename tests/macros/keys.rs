use crate::needs_approval;
use std::time::Duration;
use toolwright::{Backoff, Call, Effect, Retry, Runtime, tool};

#[tokio::test]
async fn a_bare_tool_has_the_documented_defaults() {
    /// Do nothing.
    #[tool]
    async fn idle() {}
    let tool = idle_tool();
    assert_eq!((tool.timeout(), tool.retry()), (Some(Duration::from_secs(30)), Retry::default()));
    assert!(tool.effects().is_empty() && tool.tags().is_empty());
    assert!(!tool.is_idempotent() && !tool.ends_run() && !needs_approval(&tool, "{}").await);
    assert_eq!((tool.version(), tool.max_concurrency(), tool.max_output()), (None, None, None));
}

#[tokio::test]
async fn each_key_reaches_the_tool() {
    const TEAM: &str = "billing";
    /// Send an invoice.
    #[tool(
        name = "send-invoice",
        timeout = "1m 30s",
        retry(max_attempts = 5, backoff = linear, base_delay = "250ms", max_delay = "2s", jitter),
        effects(network),
        idempotent,
        irreversible,
        approval,
        ends_run,
        max_concurrency = 4,
        max_output = 1_000,
        tags("mail", TEAM),
        version = env!("CARGO_PKG_VERSION"),
    )]
    async fn send() {}
    let tool = send_tool();
    let retry = Retry::default()
        .with_max_attempts(5)
        .with_backoff(Backoff::Linear)
        .with_base_delay(Duration::from_millis(250))
        .with_max_delay(Duration::from_secs(2))
        .with_jitter(true);
    assert_eq!((tool.name(), tool.timeout(), tool.retry()), ("send-invoice", Some(Duration::from_secs(90)), retry));
    assert_eq!(tool.effects(), [Effect::Write, Effect::Network]);
    assert!(tool.is_idempotent() && tool.is_irreversible() && needs_approval(&tool, "{}").await && tool.ends_run());
    assert_eq!((tool.max_concurrency(), tool.max_output()), (Some(4), Some(1_000)));
    assert_eq!(tool.tags(), ["mail", "billing"]);
    assert_eq!(tool.version(), Some(env!("CARGO_PKG_VERSION")));
}

#[test]
fn false_turns_a_key_off() {
    /// Wait.
    #[tool(timeout = false, retry = false, idempotent = false)]
    async fn wait() {}
    let tool = wait_tool();
    assert_eq!((tool.timeout(), tool.retry(), tool.is_idempotent()), (None, Retry::never(), false));
}

#[tokio::test(start_paused = true)]
async fn cacheable_implies_read_and_takes_a_lifetime() {
    const HOUR: Duration = Duration::from_secs(3600);
    /// Look up.
    #[tool(cacheable)]
    async fn short() {}
    /// Look up.
    #[tool(cacheable(ttl = HOUR), timeout = HOUR, effects(network))]
    async fn long() {}
    assert!(short_tool().is_read_only());
    assert_eq!(long_tool().timeout(), Some(HOUR));
    assert_eq!(long_tool().effects(), [Effect::Read, Effect::Network]);

    let runtime = Runtime::builder().tools([short_tool(), long_tool()]).build().unwrap();
    for (minutes, hits) in [(0, [false, false]), (4, [true, true]), (55, [false, true]), (6, [false, false])] {
        tokio::time::sleep(Duration::from_mins(minutes)).await;
        let records = [runtime.call("short", "{}").await, runtime.call("long", "{}").await];
        assert_eq!(records.map(|record| record.is_cache_hit()), hits, "after {minutes} more minutes");
    }
}

#[tokio::test(start_paused = true)]
async fn concurrent_lets_writes_overlap() {
    /// Write.
    #[tool(concurrent)]
    async fn together() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    /// Write.
    #[tool]
    async fn alone() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let runtime = Runtime::builder().tools([together_tool(), alone_tool()]).build().unwrap();
    for (name, seconds) in [("together", 1), ("alone", 2)] {
        let (run, start) = (runtime.run(name).open().await.unwrap(), tokio::time::Instant::now());
        run.dispatch([Call::new(name, "{}"), Call::new(name, "{}")]).await.unwrap().into_records().unwrap();
        assert_eq!(start.elapsed().as_secs(), seconds);
    }
}
