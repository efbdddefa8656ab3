//! The fixtures `format-N.journal` and `format-N.sql` were written once and never change. Every later version must open them whole.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::journal::{RunQuery, RunStatus, Settlement};
use toolwright::{Call, Decision, Journal, Output, Resource, RunError, RunId, Runtime, Slot, ToolError, tool};

use crate::files::{closed, holding, vacant};
use crate::format_2;
use crate::shop::{FIRST, RUN, Shop, calls, done, outcomes, payment, tools, waiting};
use crate::site::Site;

/// The key under which the lost charge was sent. With another, `reconcile` would not find it.
const LOST_KEY: &str = "25ab1bb1541bc8efcabbad16dda7caedce76330497de5c01f5b5c4b6c1aac6b6";
const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Draw a label.
#[tool(cacheable, version = "3")]
async fn label() -> Output {
    let resource = Resource::new("file:///label.txt").with_text("fragile");
    Output::new().text("a label").json(json!([1])).image("image/png", [1, 2, 3]).resource(resource).with_details(7)
}

/// Fail in a way that is neither doubt nor proof of absence.
#[tool]
async fn guess() -> Result<(), ToolError> {
    Err(ToolError::failed("no idea"))
}

fn runtime(shop: &Shop, journal: Journal) -> Runtime {
    let tools = tools().into_iter().chain([label_tool(), guess_tool()]);
    shop.builder_with(journal, tools).agent_id("clerk").approval_expiry(CENTURY).build().unwrap()
}

fn mixed_turn() -> Vec<Call> {
    let mut turn = calls(&["reserve", "ship", "nonsense", "pay"]);
    turn.push(Call::new("mail", "{").refused("cut off"));
    turn.push(Call::new("label", "{}").with_id("call_1").with_timeout(Duration::from_secs(9)));
    turn
}

async fn write_every_kind_of_entry(journal: Journal) {
    let shop = Shop::default();
    let runtime = runtime(&shop, journal.clone());

    let run = runtime.run("finished").scope("acme").request(json!({ "order": 1 })).open().await.unwrap();
    run.step("plan", || async { Ok::<_, RunError>(json!({ "say": "héllo" })) }).await.unwrap();
    shop.fail_next("reserve", ToolError::unknown("no reply"));
    shop.fail_next("ship", ToolError::permanent("no address").with_cause("an empty field"));
    done(run.dispatch(mixed_turn()).await);
    done(run.dispatch(calls(&["label"])).await);
    done(run.retry(Slot::new(1, 1)).await);

    let run = runtime.run("undone").open().await.unwrap();
    done(run.dispatch(calls(&["reserve", "charge", "mail"])).await);
    shop.fail_next("refund", ToolError::permanent("the bank is closed"));
    run.rollback().await.unwrap();

    let run = runtime.run("waiting").open().await.unwrap();
    let turn =
        [payment(1), Call::new("sign_in", r#"{"password":"open sesame"}"#), Call::new("pay", r#"{"amount":"3"}"#)];
    let asked = waiting(run.dispatch(turn).await);
    runtime.decide(&asked[0], Decision::deny("too little")).await.unwrap();
    waiting(run.resume().await);
    runtime.decide(&asked[1], Decision::Approve).await.unwrap();

    let run = runtime.run("aborted").open().await.unwrap();
    runtime.decide(&waiting(run.dispatch([payment(9)]).await)[0], Decision::abort("fraud")).await.unwrap();
    run.resume().await.unwrap_err();

    let run = runtime.run("looked-into").open().await.unwrap();
    shop.fail_next("mail", ToolError::unknown("no reply"));
    done(run.dispatch(calls(&["mail", "guess"])).await);
    run.close().await.unwrap();
    journal.settle("looked-into", FIRST, Settlement::Happened(json!("sent"))).await.unwrap();

    runtime.run("pruned").open().await.unwrap().close().await.unwrap();
    journal.prune("pruned").await.unwrap();

    format_2::write(&journal).await;

    let site = Site::new(move || std::future::ready(journal.clone()));
    shop.interrupt(site.losing("ended 1.0").await, &["charge"]).await;
}

fn kinds_of_entry(path: &Path) -> BTreeSet<String> {
    let db = rusqlite::Connection::open(path).unwrap();
    let mut select = db.prepare("SELECT coalesce(key, value) FROM entries, json_each(entries.json, '$.fact')").unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

const KINDS_1: &str =
    "answered asked ended opened reopened retrying rollback_begun rollback_ended screened started step turn";

async fn read_file_and_carry_on(path: &Path) {
    assert_eq!(kinds_of_entry(path), KINDS_1.split(' ').chain(format_2::KINDS).map(String::from).collect());
    read_all_and_carry_on(Journal::sqlite_existing(path).await.unwrap()).await;
}

async fn read_all_and_carry_on(journal: Journal) {
    format_2::read_and_carry_on(&journal).await;
    read_and_carry_on(journal).await;
}

/// The runs that format 1 has.
pub async fn read_and_carry_on(journal: Journal) {
    let shop = Shop::default();
    let runtime = runtime(&shop, journal.clone());
    let runs = journal.runs(RunQuery::new()).await.unwrap();
    let listed: Vec<_> = runs
        .iter()
        .filter(|run| run.id().scope() != format_2::SCOPE)
        .map(|run| format!("{} {}", run.id(), run.status()))
        .collect();
    assert_eq!(
        listed,
        [
            "order-1 unfinished",
            "looked-into settled",
            "aborted aborted",
            "waiting waiting",
            "undone undo_failed",
            "acme/finished settled"
        ]
    );
    assert_eq!(journal.runs(RunQuery::new().status(RunStatus::Pruned)).await.unwrap()[0].id().id(), "pruned");
    let listed = journal.calls(toolwright::journal::CallQuery::new()).await.unwrap();
    for run in &runs {
        let of_run = listed.iter().filter(|call| call.run_id() == run.id()).count();
        assert_eq!(of_run, journal.report(run.id()).await.unwrap().records().len(), "{}", run.id());
    }

    let finished = RunId::new("finished").in_scope("acme");
    let run = runtime.run(finished).request(json!({ "order": 1 })).open().await.unwrap();
    assert_eq!(run.step("plan", async || anyhow::Ok(Value::Null)).await.unwrap(), json!({ "say": "héllo" }));
    let records = done(run.dispatch(mixed_turn()).await);
    assert_eq!(outcomes(&records), ["success", "success", "invalid", "invalid", "invalid", "success"]);
    assert_eq!((records[0].attempts(), records[1].attempts(), records[3].problems().len()), (2, 2, 1));
    assert_eq!((records[5].tool_version(), records[5].shown()), (Some("3"), label().await.parts().to_vec()));
    assert!(done(run.resume().await)[0].is_cache_hit());

    let run = runtime.run("undone").open().await.unwrap();
    assert_eq!(run.rollback().await.unwrap().compensated.len(), 2);

    let run = runtime.run("waiting").open().await.unwrap();
    let asked = waiting(run.resume().await);
    assert_eq!((asked.len(), asked[0].arguments(), asked[0].agent_id()), (1, &json!({ "amount": 3 }), Some("clerk")));
    runtime.decide(&asked[0], Decision::Approve).await.unwrap();
    let records = done(run.resume().await);
    assert_eq!((outcomes(&records), records[2].repairs().len()), (vec!["denied", "success", "success"], 1));
    assert!(!json!(records).to_string().contains("open sesame"));

    let aborted = runtime.run("aborted").open().await.unwrap().resume().await.unwrap_err();
    assert!(matches!(aborted.error(), RunError::Aborted(reason) if reason == "fraud"));

    let records = journal.report("looked-into").await.unwrap().records();
    assert_eq!((records[0].output(), records[1].had_no_effect()), (Some(json!("sent")), false));

    shop.remember(LOST_KEY);
    let records = done(runtime.run(RUN).open().await.unwrap().resume().await);
    assert_eq!((records[0].slot(), records[0].output()), (FIRST, Some(json!("charge done"))));
    assert_eq!(shop.effects(), ["refund", "pay 3"]);
}

#[tokio::test]
async fn a_journal_of_format_1_opens_whole_and_carries_on() {
    let (_folder, file) = holding(include_bytes!("format-1.journal"));
    assert_eq!(Vec::from_iter(kinds_of_entry(&file)).join(" "), KINDS_1);
    read_and_carry_on(Journal::sqlite_existing(&file).await.unwrap()).await;
}

#[tokio::test]
async fn a_journal_of_format_2_opens_whole_and_carries_on() {
    let (_folder, file) = holding(include_bytes!("format-2.journal"));
    read_file_and_carry_on(&file).await;
}

/// For the fixture of a new format, set `TOOLWRIGHT_SAVE_JOURNAL` to its path.
#[tokio::test]
async fn todays_format_holds_the_same() {
    let (_folder, file) = vacant();
    write_every_kind_of_entry(Journal::sqlite(&file).await.unwrap()).await;
    closed(&file).await;
    if let Some(fixture) = std::env::var_os("TOOLWRIGHT_SAVE_JOURNAL") {
        std::fs::copy(&file, fixture).unwrap();
    }
    read_file_and_carry_on(&file).await;
}

#[cfg(feature = "services")]
mod in_postgres {
    use std::process::Command;

    use toolwright::journal::{Ownership, RunSummary};

    use super::*;
    use crate::site::{fresh_schema, postgres_server, until};

    async fn restored(dump: &str) -> Journal {
        let (schema, url) = fresh_schema();
        let (client, connection) = tokio_postgres::connect(&postgres_server(), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&dump.replace("{schema}", &schema)).await.unwrap();
        Journal::postgres_existing(&url).await.unwrap()
    }

    #[tokio::test]
    async fn tables_of_each_format_open_whole_and_carry_on() {
        read_and_carry_on(restored(include_str!("format-1.sql")).await).await;
        read_all_and_carry_on(restored(include_str!("format-2.sql")).await).await;
    }

    #[tokio::test]
    async fn a_dead_owner_does_not_keep_its_run_for_as_long_as_the_clock_was_set_back() {
        let (schema, url) = fresh_schema();
        let (client, connection) = tokio_postgres::connect(&postgres_server(), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        let set_back = async |seconds| {
            let shift = format!("UPDATE {schema}.runs SET lease_ends_at = lease_ends_at + '{seconds} s'");
            client.batch_execute(&shift).await.unwrap();
        };
        let journal = Journal::postgres(&url).await.unwrap();
        crate::contract::leases::with_the_clock_set_back(journal, Shop::default(), set_back).await;
    }

    /// For the fixture of a new format, set `TOOLWRIGHT_SAVE_DUMP` to its path.
    #[tokio::test]
    async fn todays_tables_hold_the_same() {
        let (schema, url) = fresh_schema();
        write_every_kind_of_entry(Journal::postgres(&url).await.unwrap()).await;
        let journal = Journal::postgres_existing(&url).await.unwrap();
        // The writer's runs were dropped, and their leases are given up in the background.
        let is_free = |run: &RunSummary| run.ownership() == Ownership::Free;
        until(async || journal.runs(RunQuery::new()).await.unwrap().iter().all(is_free)).await;
        if let Some(fixture) = std::env::var_os("TOOLWRIGHT_SAVE_DUMP") {
            let options = ["--inserts", "--no-owner", "--schema", &schema, &postgres_server()];
            let dump = String::from_utf8(Command::new("pg_dump").args(options).output().unwrap().stdout).unwrap();
            let is_kept = |line: &&str| !line.is_empty() && !["--", "\\", "SET "].iter().any(|it| line.starts_with(it));
            let statements: String = dump.lines().filter(is_kept).map(|line| format!("{line}\n")).collect();
            std::fs::write(fixture, statements.replace(&schema, "{schema}")).unwrap();
        }
        read_all_and_carry_on(journal).await;
    }
}
