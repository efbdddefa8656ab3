//! What the tests of a SQLite journal's files share.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rusqlite::Connection;
use tempfile::TempDir;
use toolwright::{Journal, RunError};

use crate::shop::{Shop, calls, done};
use crate::site::until;

const CHILDS_JOURNAL: &str = "TOOLWRIGHT_TEST_CHILDS_JOURNAL";

pub fn vacant() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.journal");
    (folder, path)
}

pub fn holding(contents: &[u8]) -> (TempDir, PathBuf) {
    let (folder, path) = vacant();
    fs::write(&path, contents).unwrap();
    (folder, path)
}

/// A closed journal with one finished run.
pub async fn used() -> (TempDir, PathBuf) {
    let (folder, path) = vacant();
    done(Shop::default().open(Journal::sqlite(&path).await.unwrap()).await.dispatch(calls(&["charge", "mail"])).await);
    closed(&path).await;
    (folder, path)
}

/// Waits until the last connection has moved the log into the file.
pub async fn closed(path: &Path) {
    until(async || !beside(path, "-wal").exists()).await;
}

pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    format!("{}{suffix}", path.display()).into()
}

pub fn execute(path: &Path, sql: &str) {
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

/// Sends one mail in each of these runs, unless the journal knows that it has been sent.
pub async fn mail(shop: &Shop, journal: &Journal, runs: impl IntoIterator<Item = u32>) -> Result<(), RunError> {
    for number in runs {
        let run = shop.runtime(journal.clone()).run(number.to_string()).open().await?;
        assert!(run.dispatch(calls(&["mail"])).await?.into_records()?[0].is_success());
        run.close().await?;
    }
    Ok(())
}

/// The files as they are now. Of an open journal, that is what a kill would leave.
pub fn snapshot(path: &Path) -> (TempDir, PathBuf) {
    let (folder, copy) = vacant();
    for file in fs::read_dir(path.parent().unwrap()).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    (folder, copy)
}

/// Makes `command`, which starts this test program, run the current test, in which [`as_child`] then gives `path`.
pub fn again<'a>(command: &'a mut Command, path: &Path) -> &'a mut Command {
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]).env(CHILDS_JOURNAL, path)
}

pub fn as_child() -> Option<PathBuf> {
    std::env::var_os(CHILDS_JOURNAL).map(PathBuf::from)
}
