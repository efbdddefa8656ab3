//! One file, several processes, and tools that read what they should not.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use futures_util::future::try_join_all;
use rusqlite::Connection;
use toolwright::Journal;
use toolwright::journal::{RunQuery, RunStatus};

use crate::files::{again, as_child, beside, mail, vacant};
use crate::shop::Shop;

/// As a tool that searches the folder does. Closing each file drops the process's POSIX locks on it.
fn read_every_file(path: &Path) {
    for file in std::fs::read_dir(path.parent().unwrap()).unwrap().flatten() {
        drop(std::fs::read(file.path()));
    }
}

/// Returns once the child is waiting for [`go_on`].
fn start_child(path: &Path) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut child = again(&mut command, path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    wait_for(&mut child);
    child
}

fn wait_for(child: &mut Child) {
    assert!(BufReader::new(child.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap().ends_with("waiting")));
}

fn go_on(child: &mut Child, word: u32) {
    writeln!(child.stdin.as_mut().unwrap(), "{word}").unwrap();
}

fn wait_for_the_parent() -> u32 {
    println!("waiting");
    std::io::stdin().lines().next().unwrap().unwrap().parse().unwrap()
}

fn assert_whole(path: &Path) {
    let finding = Connection::open(path).unwrap().query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(finding, Ok("ok".to_owned()));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_process_that_reads_its_journals_files_loses_nothing_to_those_who_come_and_go() {
    let shop = Shop::default();
    if let Some(path) = as_child() {
        let journal = Journal::sqlite(&path).await.unwrap();
        for round in 0.. {
            mail(&shop, &journal, round * 5..round * 5 + 5).await.unwrap();
            read_every_file(&path);
            wait_for_the_parent();
        }
    }

    let (_folder, path) = vacant();
    let mut child = start_child(&path);
    // A connection that knows nothing of this library, as `sqlite3` would be, and then a second writer.
    assert_whole(&path);
    assert!(beside(&path, "-wal").exists());
    go_on(&mut child, 0);
    wait_for(&mut child);
    mail(&shop, &Journal::sqlite(&path).await.unwrap(), 100..105).await.unwrap();
    go_on(&mut child, 0);
    wait_for(&mut child);
    child.kill().unwrap();
    child.wait().unwrap();

    mail(&shop, &Journal::sqlite(&path).await.unwrap(), (0..15).chain(100..105)).await.unwrap();
    assert_eq!(shop.count("mail"), 5);
    assert_whole(&path);
}

#[tokio::test]
async fn two_processes_with_a_thousand_runs_each_take_turns() {
    const RUNS: u32 = 1000;
    if let Some(path) = as_child() {
        let (shop, journal) = (Shop::default(), Journal::sqlite(&path).await.unwrap());
        let first = wait_for_the_parent();
        if cfg!(target_os = "linux") {
            std::thread::spawn(move || {
                loop {
                    read_every_file(&path);
                    std::thread::sleep(std::time::Duration::from_millis(20));
                }
            });
        }
        try_join_all((first..first + RUNS).map(|run| mail(&shop, &journal, [run]))).await.unwrap();
        return assert_eq!(shop.count("mail"), RUNS as usize);
    }

    let (_folder, path) = vacant();
    let mut children = [start_child(&path), start_child(&path)];
    children.iter_mut().zip([0, RUNS]).for_each(|(child, first)| go_on(child, first));
    assert!(children.map(|child| child.wait_with_output().unwrap().status.success()) == [true; 2]);
    let settled = RunQuery::new().status(RunStatus::Settled).limit(u32::MAX);
    assert_eq!(Journal::sqlite(&path).await.unwrap().runs(settled).await.unwrap().len(), 2 * RUNS as usize);
    assert_whole(&path);
}

#[tokio::test]
async fn a_connection_that_never_rests_keeps_no_other_from_writing() {
    let ((_folder, path), shop) = (vacant(), Shop::default());
    let (busy, other) = (Journal::sqlite(&path).await.unwrap(), Journal::sqlite(&path).await.unwrap());
    let endless = try_join_all((1..=200).map(|lane| mail(&shop, &busy, lane * 1_000_000..u32::MAX)));
    tokio::select! {
        stopped = endless => panic!("{stopped:?}"),
        sent = mail(&shop, &other, 0..5) => sent.unwrap(),
    }
}
