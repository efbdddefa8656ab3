//! PostgreSQL as it is hosted: behind a pooler, after a failover, and with other settings than the default.

use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::JoinSet;
use toolwright::journal::RunQuery;
use toolwright::{Journal, Run, RunError, Runtime};

use crate::support::{Postgres, Relay, eventually};

async fn open(journal: &Journal, run: &str) -> Run {
    Runtime::builder().journal(journal.clone()).build().unwrap().run(run).open().await.unwrap()
}

async fn step(run: &Run, key: &str) {
    run.step(key, async || Ok::<_, RunError>("5 €".to_owned())).await.unwrap();
}

#[tokio::test]
async fn behind_a_transaction_pooler_a_server_that_commits_lazily_loses_nothing_in_a_crash() {
    let postgres = Postgres::start().await;
    postgres.execute("ALTER SYSTEM SET synchronous_commit = off").await;
    postgres.execute("ALTER SYSTEM SET wal_writer_delay = '10s'").await;
    postgres.crash_and_restart().await;
    let (url, _pooler) = postgres.behind_pgbouncer().await;
    let journal = Journal::postgres(&format!("{url}?pgbouncer=true")).await.unwrap();
    let run = open(&journal, "order").await;

    // After the first crash the pooler has other sessions, while our connections to it stay.
    for round in 1..=3 {
        for number in 0..3 {
            step(&run, &format!("{round}.{number}")).await;
        }
        postgres.crash_and_restart().await;
        assert_eq!(journal.report("order").await.unwrap().step_keys().count(), 3 * round);
    }
}

#[tokio::test]
async fn when_every_pooled_connection_goes_silent_a_fresh_one_is_made() {
    let postgres = Postgres::start().await;
    let relay = Relay::to(postgres.port).await;
    let journal = Journal::postgres(&format!("postgres://postgres@127.0.0.1:{}/postgres", relay.port)).await.unwrap();
    let run = open(&journal, "order").await;

    for is_write in [true, false] {
        let before = relay.connections();
        let list = |journal: Journal| async move { journal.runs(RunQuery::new()).await.unwrap() };
        (0..40).map(|_| list(journal.clone())).collect::<JoinSet<_>>().join_all().await;
        assert!(relay.connections() >= before + 7, "the pool did not fill");
        relay.go_silent();
        if is_write { step(&run, "after").await } else { drop(list(journal.clone()).await) }
    }
    assert_eq!(journal.report("order").await.unwrap().step_keys().count(), 1);
}

#[tokio::test]
async fn a_host_that_accepts_and_hangs_costs_one_connect_timeout() {
    let (postgres, hung) = (Postgres::start().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let hung = hung.local_addr().unwrap();
    let settings = "connect_timeout=2&target_session_attrs=read-write&application_name=shop";
    let both = format!("postgres://postgres@{hung},localhost:{}/postgres?{settings}", postgres.port);
    let journal = Journal::postgres(&both).await.unwrap();
    step(&open(&journal, "order").await, "first").await;
    assert!(!postgres.query("SELECT FROM pg_stat_activity WHERE application_name = 'shop'").await.is_empty());

    let alone = Journal::postgres(&format!("postgres://postgres@{hung}/postgres?{settings}")).await.unwrap_err();
    assert!(alone.to_string().contains("no answer in 2s"), "{alone}");
}

#[tokio::test]
async fn a_database_that_cannot_hold_every_character_is_refused() {
    let postgres = Postgres::start().await;
    let with = async |encoding: &str| {
        postgres
            .execute(&format!("CREATE DATABASE {encoding} ENCODING {encoding} LOCALE 'C' TEMPLATE template0"))
            .await;
        Journal::postgres(&format!("{}?dbname={encoding}&client_encoding=latin1", postgres.url())).await
    };
    let refusal = with("latin1").await.unwrap_err().to_string();
    assert!(refusal.contains("LATIN1") && refusal.contains("UTF8"), "{refusal}");

    let journal = with("sql_ascii").await.unwrap();
    step(&open(&journal, "order").await, "price").await;
    assert_eq!(journal.report("order").await.unwrap().unmasked_step("price").unwrap(), "5 €");
}

#[tokio::test]
async fn a_lock_timeout_is_waited_out() {
    let postgres = Postgres::start().await;
    postgres.execute("ALTER DATABASE postgres SET lock_timeout = '20ms'").await;
    let replicas = (0..8).map(|_| postgres.url()).map(|url| async move { Journal::postgres(&url).await.unwrap() });
    let run = open(&replicas.collect::<JoinSet<_>>().join_all().await[0], "order").await;

    let other = postgres.client().await;
    other.batch_execute("BEGIN; LOCK toolwright.runs").await.unwrap();
    let unlock = async {
        let log = postgres.file("log");
        eventually("a timeout", async || std::fs::read_to_string(&log).unwrap().find("due to lock timeout")).await;
        tokio::time::sleep(Duration::from_millis(100)).await;
        other.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(step(&run, "behind a lock"), unlock);
}
