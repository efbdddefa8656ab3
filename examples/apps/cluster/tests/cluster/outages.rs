//! A PostgreSQL journal whose server, or whose answers, go missing.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use toolwright::journal::{JournalError, RunQuery, RunStatus};
use toolwright::{Call, Decision, Dispatched, Journal, RunError, Runtime, tool};

use crate::support::{Postgres, eventually};

/// Pay.
#[tool(effects(write), approval)]
async fn pay(#[state] payments: &AtomicUsize) -> usize {
    payments.fetch_add(1, Ordering::SeqCst) + 1
}

fn runtime(journal: &Journal, payments: &Arc<AtomicUsize>) -> Runtime {
    Runtime::builder().tools([pay_tool()]).state(Arc::clone(payments)).journal(journal.clone()).build().unwrap()
}

/// Lets the server commit each statement, and hangs up in place of the answer the first time it sees one.
async fn forgetful_relay(client: &mut TcpStream, port: u16, seen: &Mutex<HashSet<Vec<u8>>>) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    let (mut request, mut answer, mut hangs_up) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        tokio::select! {
            read = client.read(&mut request) => {
                let request = &request[..read?];
                if request.is_empty() {
                    return Ok(());
                }
                let text = String::from_utf8_lossy(request);
                let writes = text.contains("SET ") && !text.contains("CREATE") && !text.contains("SET LOCAL");
                hangs_up = writes && seen.lock().unwrap().insert(request.to_vec());
                server.write_all(request).await?;
            }
            read = server.read(&mut answer) => match read? {
                length if length > 0 && !hangs_up => client.write_all(&answer[..length]).await?,
                _ => return Ok(()),
            }
        }
    }
}

#[tokio::test]
async fn a_commit_whose_answer_was_lost_is_recognised() {
    let postgres = Postgres::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://postgres@{}/postgres", listener.local_addr().unwrap());
    let (port, lost) = (postgres.port, Arc::<Mutex<HashSet<_>>>::default());
    let seen = Arc::clone(&lost);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let seen = Arc::clone(&seen);
            tokio::spawn(async move { forgetful_relay(&mut client, port, &seen).await });
        }
    });
    let (journal, payments) = (Journal::postgres(&url).await.unwrap(), Arc::default());
    let runtime = runtime(&journal, &payments);

    let run = runtime.run("order").open().await.unwrap();
    let Dispatched::Waiting(approvals) = run.dispatch([Call::new("pay", "{}")]).await.unwrap() else { panic!() };
    run.close().await.unwrap();
    runtime.decide(&approvals[0], Decision::Approve).await.unwrap();
    let run = runtime.run("order").open().await.unwrap();
    assert!(run.resume().await.unwrap().into_records().unwrap()[0].is_success());
    run.close().await.unwrap();

    let report = journal.report("order").await.unwrap();
    assert_eq!((report.status(), report.records()[0].attempts()), (RunStatus::Settled, 1));
    assert_eq!(payments.load(Ordering::SeqCst), 1);
    assert_eq!(postgres.query("SELECT epoch FROM toolwright.runs").await[0].get::<_, i64>(0), 2);
    journal.prune("order").await.unwrap();
    assert!(lost.lock().unwrap().len() >= 10, "the relay lost too few answers");
}

#[tokio::test]
async fn an_open_run_rides_out_a_crash_and_loses_nothing_even_if_the_server_commits_lazily() {
    let postgres = Postgres::start().await;
    postgres.execute("ALTER DATABASE postgres SET synchronous_commit = off").await;
    let journal = postgres.journal().await;
    let run = runtime(&journal, &Arc::default()).run("order").open().await.unwrap();
    let step = async |key| run.step(key, async || Ok::<_, RunError>(1)).await.unwrap();

    step("before").await;
    postgres.shell("pg_ctl stop -D data -m immediate").await;
    tokio::join!(step("during"), postgres.shell("pg_ctl start -D data -l log"));

    assert_eq!(journal.report("order").await.unwrap().step_keys().count(), 2);
}

#[tokio::test]
async fn an_outage_longer_than_the_lease_runs_nothing_and_leaves_the_run_to_be_found() {
    let postgres = Postgres::start().await;
    let lease = Duration::from_secs(6);
    let (journal, payments) = (postgres.journal().await.with_lease(lease), Arc::default());
    let runtime = runtime(&journal, &payments);
    let run = runtime.run("order").approver(async |_| Ok(Decision::Approve)).open().await.unwrap();

    postgres.shell("pg_ctl stop -D data -m immediate").await;
    let failure = run.dispatch([Call::new("pay", "{}")]).await.unwrap_err();
    assert!(matches!(failure.error(), RunError::Journal(JournalError::Storage(_))), "{failure}");
    assert!(run.close().await.is_err());
    assert_eq!(payments.load(Ordering::SeqCst), 0);

    // The release that a dropped run sends gives up with the lease too.
    tokio::time::sleep(lease * 3 / 2).await;
    postgres.shell("pg_ctl start -D data -l log").await;
    let orphan = eventually("an orphan", async || journal.runs(RunQuery::new().orphaned()).await.unwrap().pop()).await;
    runtime.run(orphan.id()).existing().open().await.unwrap();
}
