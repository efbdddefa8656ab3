//! The file: who may read it, what is refused, and what a failing disk does.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use rusqlite::Connection;
use toolwright::journal::{JournalError, Ownership, RunQuery};
use toolwright::{Journal, RunError};

use crate::files::{again, as_child, closed, execute, used, vacant};
use crate::shop::{RUN, Shop, calls, done, outcomes};
use crate::site::ownership;

/// Asserts that the run cannot be opened, for this cause, and that trying changed no byte.
async fn assert_refused(path: &Path, cause: &str) {
    let before = fs::read(path).unwrap();
    let opening = async { Shop::default().runtime(Journal::sqlite(path).await?).run(RUN).open().await };
    match opening.await {
        Err(RunError::Journal(JournalError::Unreadable(why))) => {
            assert!(why.contains(cause) && why.contains("runs.journal"), "{why}");
        }
        other => panic!("expected {cause:?}, got {other:?}"),
    }
    assert!(fs::read(path).unwrap() == before, "the file was changed");
}

#[cfg(unix)]
#[tokio::test]
async fn the_file_and_its_side_files_are_private() {
    use std::os::unix::fs::PermissionsExt;

    for is_touched in [false, true] {
        let (folder, path) = vacant();
        if is_touched {
            fs::File::create(&path).unwrap().set_permissions(PermissionsExt::from_mode(0o644)).unwrap();
        }
        let _run = Shop::default().open(Journal::sqlite(&path).await.unwrap()).await;
        let mode = |file: std::io::Result<fs::DirEntry>| file.unwrap().metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(fs::read_dir(&folder).unwrap().map(mode).collect::<Vec<_>>(), [0o600; 4]);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_restored_copy_becomes_private_before_it_takes_anything() {
    use std::os::unix::fs::PermissionsExt;

    let (folder, path) = used().await;
    fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
    let _run = Shop::default().open(Journal::sqlite_existing(&path).await.unwrap()).await;
    let mode = |file: std::io::Result<fs::DirEntry>| file.unwrap().metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(fs::read_dir(&folder).unwrap().map(mode).collect::<Vec<_>>(), [0o600; 4]);
}

#[tokio::test]
async fn pruning_erases_a_run_from_every_file_while_the_journal_is_open() {
    const SECRET: &str = "a word that only this run knows";
    let (folder, path) = vacant();
    let journal = Journal::sqlite(&path).await.unwrap();
    let run = Shop::default().open(journal.clone()).await;
    run.step("note", async || Ok::<_, RunError>(SECRET.to_owned())).await.unwrap();
    run.close().await.unwrap();
    let holds_secret = |file: std::io::Result<fs::DirEntry>| {
        String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).contains(SECRET)
    };
    assert!(fs::read_dir(&folder).unwrap().any(holds_secret));
    journal.prune(RUN).await.unwrap();
    assert!(!fs::read_dir(&folder).unwrap().any(holds_secret));
}

#[tokio::test]
async fn a_mistyped_path_is_named_and_not_created() {
    let (_folder, path) = vacant();
    let error = Journal::sqlite_existing(&path).await.unwrap_err();
    assert!(error.to_string().contains("runs.journal") && !path.exists(), "{error}");
    let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    assert_eq!(causes.find_map(|cause| cause.downcast_ref().map(std::io::Error::kind)), Some(ErrorKind::NotFound));
    assert!(matches!(Journal::sqlite(path.join("deeper")).await, Err(JournalError::Storage(_))));
    assert!(matches!(Journal::sqlite("").await, Err(JournalError::Storage(_))));

    fs::write(&path, "").unwrap();
    assert!(matches!(Journal::sqlite_existing(&path).await, Err(JournalError::Unreadable(_))));
    drop(Journal::sqlite(&path).await.unwrap());
    assert_eq!(Journal::sqlite_existing(&path).await.unwrap().runs(RunQuery::new()).await.unwrap(), []);
}

#[tokio::test]
async fn many_may_create_the_same_file_at_once() {
    for _ in 0..20 {
        let (_folder, path) = vacant();
        let opener = async |_| Journal::sqlite(&path).await?.runs(RunQuery::new()).await;
        futures_util::future::try_join_all((0..8).map(opener)).await.unwrap();
    }
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let (_folder, path) = used().await;
    execute(&path, "PRAGMA user_version = 3");
    assert_refused(&path, "has format 3").await;
}

#[tokio::test]
async fn another_programs_file_is_refused() {
    for sql in ["CREATE TABLE runs (x)", "PRAGMA journal_mode = WAL; CREATE TABLE t (x)", "PRAGMA user_version = 1"] {
        let (folder, path) = vacant();
        execute(&path, sql);
        assert_refused(&path, "another program's database").await;
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
    for text in ["\n", "{}", &"some notes\n".repeat(1000)] {
        let (_folder, path) = vacant();
        fs::write(&path, text).unwrap();
        assert_refused(&path, "no SQLite database").await;
    }
}

#[tokio::test]
async fn the_log_that_another_program_left_is_not_moved_into_its_database() {
    let (_folder, path) = vacant();
    let other = Connection::open(&path).unwrap();
    other.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    other.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (x)").unwrap();
    drop(other);
    assert_refused(&path, "another program's database").await;
}

#[tokio::test]
async fn a_cut_or_overwritten_file_is_refused() {
    let (_folder, path) = used().await;
    let whole = fs::read(&path).unwrap();
    for page in (4096..whole.len()).step_by(4096) {
        let mut overwritten = whole.clone();
        overwritten[page..page + 4096].fill(0xAA);
        for damaged in [&overwritten, &whole[..page], &whole[..page + 100]] {
            fs::write(&path, damaged).unwrap();
            assert_refused(&path, "is damaged").await;
        }
    }
}

#[tokio::test]
async fn a_changed_or_missing_entry_is_noticed() {
    for (sql, cause) in [
        ("UPDATE entries SET json = replace(json, 'charge done', 'charge dine')", "fails its checksum"),
        ("DELETE FROM entries WHERE number = 3", "lacks entries"),
        ("DELETE FROM entries WHERE number > 4; UPDATE journal SET revision = revision + 1", "lacks entries"),
        ("UPDATE entries SET previous = 5 WHERE serial = 2", "lacks entries"),
        ("UPDATE runs SET status = 'fine'", "is damaged"),
        ("DROP TABLE answers", "`answers` is missing"),
    ] {
        let (_folder, path) = used().await;
        execute(&path, sql);
        assert_refused(&path, cause).await;
    }
}

#[tokio::test]
async fn pruning_erases_the_values_from_the_file() {
    let (_folder, path) = used().await;
    let has_values = || String::from_utf8_lossy(&fs::read(&path).unwrap()).contains("charge done");
    assert!(has_values());
    Journal::sqlite(&path).await.unwrap().prune(RUN).await.unwrap();
    closed(&path).await;
    assert!(!has_values());
}

#[test]
fn a_lease_dropped_as_main_returns_reaches_the_file() {
    let (_folder, path) = vacant();
    let main = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    main().block_on(async { drop(Shop::default().open(Journal::sqlite(&path).await.unwrap()).await) });
    assert!(!path.with_extension("journal-wal").exists(), "the connection is still open");
    let found = main().block_on(async { ownership(&Journal::sqlite(&path).await.unwrap(), RUN).await });
    assert_eq!(found, Ownership::Free);
}

#[test]
fn a_last_commit_that_has_to_wait_holds_up_no_async_thread_and_is_made_before_main_returns() {
    let (_folder, path) = vacant();
    let main = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    main().block_on(async {
        let run = Shop::default().open(Journal::sqlite(&path).await.unwrap()).await;
        let other = Connection::open(&path).unwrap();
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        // Were this to wait for the commit, the commit would give up before the lock is free.
        drop(run);
        drop(other);
    });
    assert_eq!(
        main().block_on(async { ownership(&Journal::sqlite(&path).await.unwrap(), RUN).await }),
        Ownership::Free
    );
}

#[tokio::test]
async fn a_dead_owner_does_not_keep_its_run_for_as_long_as_the_clock_was_set_back() {
    let ((_folder, path), shop) = (vacant(), Shop::default());
    let journal = Journal::sqlite(&path).await.unwrap();
    let set_back =
        async |seconds| execute(&path, &format!("UPDATE runs SET lease_ends_at = lease_ends_at + {seconds}000"));
    crate::contract::leases::with_the_clock_set_back(journal, shop, set_back).await;
}

#[tokio::test]
async fn a_locked_database_starts_no_tool_and_can_still_be_read() {
    let ((_folder, path), shop) = (vacant(), Shop::default());
    let run = shop.open(Journal::sqlite(&path).await.unwrap()).await;
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();

    let failed = run.dispatch(calls(&["mail"])).await.unwrap_err();
    assert!(failed.to_string().contains("kept the database locked"), "{failed}");
    assert!(shop.effects().is_empty());
    let reader = Journal::sqlite_existing(&path).await.unwrap();
    assert_eq!(ownership(&reader, RUN).await, Ownership::Held);

    drop(other);
    run.close().await.unwrap_err();
    assert_eq!(outcomes(&done(shop.open(reader).await.dispatch(calls(&["mail"])).await)), ["success"]);
}

/// The test starts itself again in a process whose files cannot grow past a limit.
#[cfg(unix)]
#[tokio::test]
async fn a_full_disk_is_an_error_and_no_tool_starts_unrecorded() {
    let shop = Shop::default();
    if let Some(path) = as_child() {
        let journal = Journal::sqlite(path).await.unwrap().with_lease(std::time::Duration::from_secs(6));
        let failed = shop.open(journal).await.dispatch(calls(&["mail"; 100])).await.unwrap_err();
        return println!("\nsent {}: {failed}", shop.count("mail"));
    }

    let (_folder, path) = vacant();
    let mut child = std::process::Command::new("sh");
    child.args(["-c", r#"trap '' XFSZ; ulimit -f 400; exec "$@""#, "sh"]).arg(std::env::current_exe().unwrap());
    let output = String::from_utf8(again(&mut child, &path).output().unwrap().stdout).unwrap();
    let (sent, error) = output.lines().find_map(|line| line.strip_prefix("sent ")?.split_once(": ")).expect(&output);
    assert!(error.contains("full") && error.contains("runs.journal"), "{error}");

    let journal = Journal::sqlite(&path).await.unwrap();
    crate::site::until(async || ownership(&journal, RUN).await != Ownership::Held).await;
    let records = done(shop.open(journal).await.resume().await);
    let sent: usize = sent.parse().unwrap();
    assert!(sent > 0 && sent + shop.count("mail") == 100, "{sent} before and {} after", shop.count("mail"));
    assert!(records.iter().filter(|record| !record.is_success()).count() <= 1);
}
