use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use toolwright::policy::Verdict;
use toolwright::{Call, Decision, Journal, Reconciled, Retry, RunBuilder, Runtime, Status};

use crate::scripted::*;

async fn is_hit(runtime: &Runtime, name: &str, arguments: &str) -> bool {
    let record = runtime.call(name, arguments).await;
    assert!(record.is_success());
    record.is_cache_hit()
}

#[tokio::test(start_paused = true)]
async fn the_key_is_the_tool_and_its_canonical_arguments() {
    let log = Log::new();
    let runtime = with(["find", "other"].map(|name| log.tool(name, [Act::Succeed]).cacheable())).build().unwrap();
    assert!(!is_hit(&runtime, "find", r#"{"a":1,"b":2}"#).await);
    assert!(is_hit(&runtime, "Find", r#"{ "b": 2, "a": 1, }"#).await);
    assert!(!is_hit(&runtime, "other", r#"{"a":1,"b":2}"#).await);
    assert!(!is_hit(&runtime, "find", r#"{"a":9007199254740993}"#).await);
    assert!(!is_hit(&runtime, "find", r#"{"a":9007199254740992}"#).await);
    assert_eq!(log.lines().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn scopes_and_versions_never_share_an_entry() {
    let version = |version| Log::new().tool("find", [Act::Succeed]).cacheable().version(version).build();
    let (runtime, versions) = (Runtime::builder().build().unwrap(), [version("1"), version("2")]);
    let mut hits = Vec::new();
    for (scope, number) in [("a", 0), ("b", 0), ("", 0), ("a", 1), ("a", 0)] {
        let run = runtime.run("task").scope(scope).tools([versions[number].clone()]).open().await.unwrap();
        hits.push(done(&run, calls(&["find"])).await[0].is_cache_hit());
    }
    assert_eq!(hits, [false, false, false, false, true]);
}

#[tokio::test(start_paused = true)]
async fn only_successes_are_kept_and_only_until_they_expire() {
    let script = [Act::Permanent, Act::BadOutput, Act::Succeed];
    let runtime = with([Log::new().tool("find", script).cacheable_for(seconds(60))]).build().unwrap();
    for _ in 0..2 {
        assert_eq!(runtime.call("find", "{}").await.status(), Status::Failed);
    }
    assert!(!is_hit(&runtime, "find", "{}").await);
    sleep(seconds(59)).await;
    assert!(is_hit(&runtime, "find", "{}").await);
    sleep(seconds(1)).await;
    assert!(!is_hit(&runtime, "find", "{}").await);
}

#[tokio::test(start_paused = true)]
async fn entries_are_dropped_by_tool_by_tag_and_by_a_write_that_shares_a_tag() {
    let log = Log::new();
    let tools = [
        log.tool("list", [Act::Succeed]).cacheable().tags(["todo"]),
        log.tool("weather", [Act::Succeed]).cacheable(),
        log.writer("add", [Act::Succeed]).tags(["todo"]),
    ];
    let runtime = with(tools).build().unwrap();
    let hits = async || [is_hit(&runtime, "list", "{}").await, is_hit(&runtime, "weather", "{}").await];
    assert_eq!([hits().await, hits().await], [[false; 2], [true; 2]]);
    runtime.invalidate_tool("weather");
    assert_eq!(hits().await, [true, false]);
    runtime.invalidate_tag("todo");
    assert_eq!(hits().await, [false, true]);
    runtime.call("add", "{}").await;
    assert_eq!(hits().await, [false, false]);
}

#[tokio::test(start_paused = true)]
async fn a_write_drops_its_scopes_entries_unless_both_tools_have_tags_and_share_none() {
    let none: &[&str] = &[];
    let cases = [
        (none, none, false),
        (none, &["a"], false),
        (&["a"], none, false),
        (&["a"], &["a"], false),
        (&["a"], &["b"], true),
    ];
    for (readers, writers, is_kept) in cases {
        let log = Log::new();
        let balance = log.tool("balance", [Act::Succeed]).cacheable().tags(readers.to_vec());
        let runtime = with([balance, log.writer("withdraw", [Act::Succeed]).tags(writers.to_vec())]).build().unwrap();
        let open = async |scope| runtime.run("r").scope(scope).open().await.unwrap();
        let (ours, theirs) = (open("ours").await, open("theirs").await);
        done(&theirs, calls(&["balance"])).await;
        assert_eq!(done(&ours, calls(&["balance", "withdraw", "balance"])).await[2].is_cache_hit(), is_kept);
        let shares_a_tag = !readers.is_empty() && readers == writers;
        assert_eq!(done(&theirs, calls(&["balance"])).await[0].is_cache_hit(), !shares_a_tag);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_later_found_committed_drops_the_reads_made_meanwhile() {
    let (log, found) = (Log::new(), Script::new([Reconciled::Pending, Reconciled::Committed("done".into())]));
    let withdraw = log.writer("withdraw", [Act::Unknown]).reconcile(move |_, _| std::future::ready(Ok(found.next())));
    let runtime =
        with([log.tool("balance", [Act::Succeed]).cacheable(), withdraw]).journal(Journal::memory()).build().unwrap();
    let run = runtime.run("r").open().await.unwrap();
    assert!(done(&run, calls(&["withdraw", "balance"])).await[0].is_in_doubt());
    run.close().await.unwrap();
    assert!(is_hit(&runtime, "balance", "{}").await);
    assert!(runtime.run("r").open().await.unwrap().records()[0].is_success());
    assert!(!is_hit(&runtime, "balance", "{}").await);
}

#[tokio::test(start_paused = true)]
async fn runs_share_an_entry_only_if_they_bring_nothing_different() {
    let log = Log::new();
    let inbox = || log.tool("inbox", [Act::Succeed]).cacheable();
    let runtime = with([inbox()]).build().unwrap();
    let is_hit = async |run: RunBuilder| done(&run.open().await.unwrap(), calls(&["inbox"])).await[0].is_cache_hit();
    let brings: [&dyn Fn(RunBuilder, &'static str) -> RunBuilder; 5] = [
        &|run, user| run.state(user),
        &|run, user| run.metadata("user", user),
        &|run, user| run.agent_id(user),
        &|run, user| run.conversation_id(user),
        &|run, _| run.tools([inbox().build()]),
    ];
    assert_eq!([is_hit(runtime.run("a")).await, is_hit(runtime.run("b")).await], [false, true]);
    for bring in brings {
        assert_eq!(
            [is_hit(bring(runtime.run("a"), "ann")).await, is_hit(bring(runtime.run("b"), "bo")).await],
            [false; 2]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn equal_calls_of_a_hung_tool_each_end_within_their_own_limit() {
    for (retry, limit) in [(Retry::never(), 10), (Retry::default(), 33)] {
        let hung = Log::new().tool("find", [Act::Hang]).cacheable().timeout(seconds(10)).retry(retry);
        let runtime = with([hung]).build().unwrap();
        for record in join_all((0..20).map(|_| runtime.call("find", "{}"))).await {
            assert_eq!((record.status(), record.duration()), (Status::Timeout, seconds(limit)));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_computed_across_an_invalidation_is_not_reused() {
    let runtime = with([Log::new().tool("list", [Act::Take(10)]).cacheable()]).build().unwrap();
    tokio::join!(runtime.call("list", "{}"), async {
        sleep(seconds(5)).await;
        runtime.invalidate_tool("list");
    });
    assert!(!is_hit(&runtime, "list", "{}").await);
}

#[tokio::test(start_paused = true)]
async fn the_cache_is_bounded_in_bytes() {
    let large =
        toolwright::Tool::builder("page", "Is long.", |_: Arguments, _| async { Ok("x".repeat(10_000).into()) });
    let runtime = with([large.cacheable()]).cache_bytes(200_000).build().unwrap();
    let mut hits = 0;
    for page in (0..200).chain(0..200) {
        hits += u32::from(is_hit(&runtime, "page", &format!(r#"{{"page":{page}}}"#)).await);
    }
    assert!((1..=20).contains(&hits), "{hits} entries of 10 kB were kept in 200 kB");
}

#[tokio::test(start_paused = true)]
async fn a_thousand_identical_calls_run_once() {
    let log = Log::new();
    let runtime = with([log.tool("find", [Act::Take(5)]).cacheable()]).build().unwrap();
    let spawn = |runtime: Runtime| tokio::spawn(async move { is_hit(&runtime, "find", "{}").await });
    let hits = join_all(std::iter::repeat_n(runtime, 1000).map(spawn)).await;
    assert_eq!((hits.into_iter().filter(|hit| *hit.as_ref().unwrap()).count(), log.lines().len()), (999, 1));
}

#[tokio::test(start_paused = true)]
async fn a_first_caller_who_is_cancelled_or_leaves_does_not_fail_the_others() {
    let log = Log::new();
    let runtime = with([log.tool("find", [Act::Take(5)]).cacheable()]).build().unwrap();
    let run = runtime.run("first").open().await.unwrap();
    cancel_after(&run, 1);
    let others = async {
        sleep(seconds(2)).await;
        join_all((0..10).map(|_| runtime.call("find", "{}"))).await
    };
    let (cancelled, left, others) =
        tokio::join!(done(&run, calls(&["find"])), timeout(seconds(3), runtime.call("find", "{}")), others);
    assert_eq!((cancelled[0].status(), left.is_err()), (Status::Cancelled, true));
    assert_eq!((statuses(&others), log.times("find")), (vec![Status::Success; 10], vec![0, 1, 3]));
}

#[tokio::test(start_paused = true)]
async fn the_hook_and_approval_come_before_a_hit() {
    let (permits, decisions) = (
        Script::new([Verdict::Allow, Verdict::deny("no"), Verdict::Allow]),
        Script::new([Decision::Approve, Decision::deny("no"), Decision::Approve]),
    );
    let builder = with([Log::new().tool("find", [Act::Succeed]).cacheable().approval()])
        .before_call(move |_, _| std::future::ready(permits.next()))
        .approver(move |_| std::future::ready(Ok(decisions.next())));
    let run = open(builder).await;
    for _ in 0..4 {
        done(&run, [Call::new("find", "{}")]).await;
    }
    assert_eq!(statuses(&run.records()), [Status::Success, Status::Denied, Status::Denied, Status::Success]);
    assert!(run.records()[3].is_cache_hit());
}
