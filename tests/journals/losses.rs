//! Files that are deleted, replaced or damaged, and the ways back: a backup, or accepting the loss.

use std::fs;
use std::path::Path;

use toolwright::Journal;
use toolwright::journal::{JournalError, RunQuery, SqliteFile};

use crate::files::{beside, closed, execute, holding, mail, snapshot, used, vacant};
use crate::shop::{RUN, Shop, calls};

const ALL: [&str; 4] = ["", "-wal", "-shm", "-mark"];

/// It gets a file, and the same file of an older snapshot.
type Harm = fn(&Path, &Path);

const DELETE: Harm = |file, _| fs::remove_file(file).unwrap();
const OVERWRITE: Harm = |file, older| fs::write(file, fs::read(older).unwrap()).unwrap();
const REPLACE: Harm = |file, older| fs::rename(older, file).unwrap();
const EMPTY: Harm = |file, _| fs::write(file, "").unwrap();
const HALVE: Harm = |file, _| {
    fs::File::options().write(true).open(file).and_then(|file| file.set_len(file.metadata()?.len() / 2)).unwrap();
};
const CHANGE_A_BYTE: Harm = |file, _| {
    let mut bytes = fs::read(file).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(file, bytes).unwrap();
};

async fn loss(path: &Path) -> String {
    match Journal::sqlite(path).await {
        Err(error @ JournalError::Lost(_)) => error.to_string(),
        other => panic!("{other:?}"),
    }
}

async fn count_runs(path: &Path) -> usize {
    Journal::sqlite(path).await.unwrap().runs(RunQuery::new().limit(u32::MAX)).await.unwrap().len()
}

/// SQLite has the index mapped, so a look at it would end the process with SIGBUS.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_index_that_is_emptied_and_then_deleted_is_not_touched_again() {
    let ((_folder, path), shop) = (vacant(), Shop::default());
    let journal = Journal::sqlite(&path).await.unwrap();
    mail(&shop, &journal, 0..1).await.unwrap();
    EMPTY(&beside(&path, "-shm"), &path);
    ALL.iter().for_each(|suffix| DELETE(&beside(&path, suffix), &path));
    mail(&shop, &journal, 1..2).await.unwrap_err();
    loss(&path).await;
    assert_eq!(shop.count("mail"), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn once_a_file_of_an_open_journal_is_harmed_no_tool_starts_and_none_is_repeated() {
    let sets = ALL.map(|suffix| vec![suffix]).into_iter().chain([ALL.to_vec(), ALL[..3].to_vec()]);
    for suffixes in sets {
        for (number, harm) in [DELETE, REPLACE, EMPTY, OVERWRITE].into_iter().enumerate() {
            let ((_folder, path), shop) = (vacant(), Shop::default());
            let journal = Journal::sqlite(&path).await.unwrap();
            mail(&shop, &journal, 0..1).await.unwrap();
            let (_older, older) = snapshot(&path);
            mail(&shop, &journal, 1..30).await.unwrap();
            execute(&path, "PRAGMA wal_checkpoint");
            let run = shop.open(journal.clone()).await;
            mail(&shop, &journal, 30..32).await.unwrap();
            suffixes.iter().for_each(|suffix| harm(&beside(&path, suffix), &beside(&older, suffix)));

            let case = format!("harm {number} to {suffixes:?}");
            let stopped = run.dispatch(calls(&["mail"])).await.expect_err(&case).to_string();
            assert!(stopped.contains("runs.journal"), "{case}: {stopped}");
            match Journal::sqlite(&path).await {
                Ok(again) => mail(&shop, &again, 0..32).await.expect(&case),
                Err(JournalError::Lost(_) | JournalError::Unreadable(_)) => assert_ne!(suffixes, ["-mark"]),
                Err(other) => panic!("{case}: {other}"),
            }
            assert_eq!(shop.count("mail"), 32, "{case}");
        }
    }
}

#[tokio::test]
async fn commits_that_are_lost_after_a_crash_are_refused_until_the_loss_is_accepted() {
    let ((_folder, live), shop) = (vacant(), Shop::default());
    let journal = Journal::sqlite(&live).await.unwrap();
    mail(&shop, &journal, 0..10).await.unwrap();
    let (_older, older) = snapshot(&live);
    mail(&shop, &journal, 10..25).await.unwrap();

    let (_whole, whole) = snapshot(&live);
    assert!(!SqliteFile::new(&whole).accept_loss().await.unwrap());
    assert_eq!(count_runs(&whole).await, 25);

    let to_the_log = [CHANGE_A_BYTE, HALVE, EMPTY, DELETE, OVERWRITE].map(|harm| ("-wal", harm));
    for (suffix, harm) in to_the_log.into_iter().chain([("", EMPTY), ("", DELETE), ("-mark", DELETE)]) {
        let (_crashed, path) = snapshot(&live);
        harm(&beside(&path, suffix), &beside(&older, suffix));
        let contents = || ["", "-wal"].map(|suffix| fs::read(beside(&path, suffix)).unwrap_or_default());
        let before = contents();
        for _ in 0..2 {
            let refusal = loss(&path).await;
            assert!(refusal.contains("runs.journal") && refusal.contains("journal accept-loss"), "{refusal}");
        }
        assert!(contents() == before, "the files were changed");

        assert!(SqliteFile::new(&path).accept_loss().await.unwrap());
        assert_eq!(count_runs(&path).await == 25, suffix == "-mark");
        mail(&shop, &Journal::sqlite(&path).await.unwrap(), 100..101).await.unwrap();
    }
}

#[tokio::test]
async fn an_older_file_beside_a_newer_log_is_refused() {
    let ((_folder, live), shop) = (vacant(), Shop::default());
    let journal = Journal::sqlite(&live).await.unwrap();
    mail(&shop, &journal, 0..1).await.unwrap();
    let older = fs::read(&live).unwrap();
    mail(&shop, &journal, 1..30).await.unwrap();
    execute(&live, "PRAGMA wal_checkpoint(TRUNCATE)");
    mail(&shop, &journal, 30..31).await.unwrap();
    let (_crashed, path) = snapshot(&live);
    fs::write(&path, older).unwrap();
    let opened = Journal::sqlite(&path).await;
    assert!(matches!(opened, Err(JournalError::Lost(_) | JournalError::Unreadable(_))), "{opened:?}");
}

#[tokio::test]
async fn a_closed_journal_may_be_moved_or_vacuumed_but_not_set_back_or_swapped() {
    let (_folder, path) = used().await;
    let older = fs::read(&path).unwrap();
    assert_eq!(count_runs(&holding(&older).1).await, 1);

    let journal = Journal::sqlite(&path).await.unwrap();
    mail(&Shop::default(), &journal, 0..30).await.unwrap();
    assert!(loss(&holding(&fs::read(&path).unwrap()).1).await.contains("was in use"));
    for run in 0..30 {
        journal.prune(run.to_string()).await.unwrap();
    }
    drop(journal);
    closed(&path).await;
    execute(&path, "VACUUM");
    mail(&Shop::default(), &Journal::sqlite(&path).await.unwrap(), 30..60).await.unwrap();
    closed(&path).await;

    fs::write(&path, older).unwrap();
    assert!(loss(&path).await.contains("older copy"));
    for other in [fs::read(used().await.1).unwrap(), include_bytes!("format-1.journal").to_vec()] {
        fs::write(&path, other).unwrap();
        assert!(loss(&path).await.contains("not the journal"));
    }
    assert!(SqliteFile::new(&path).accept_loss().await.unwrap());
    crate::format::read_and_carry_on(Journal::sqlite(&path).await.unwrap()).await;
}

#[tokio::test]
async fn a_backup_made_during_writes_is_restored_and_opens_once_the_loss_is_accepted() {
    let ((folder, path), shop) = (vacant(), Shop::default());
    let (file, backup) = (SqliteFile::new(&path), folder.path().join("it's a backup?"));
    let journal = Journal::sqlite(&path).await.unwrap();
    mail(&shop, &journal, 0..10).await.unwrap();
    tokio::try_join!(mail(&shop, &journal, 10..40), async { Ok(file.back_up_to(&backup).await?) }).unwrap();
    mail(&shop, &journal, 40..41).await.unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&backup).unwrap()) & 0o777, 0o600);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), ALL.len() + 1);

    for taken in [&backup, &path] {
        assert!(file.back_up_to(taken).await.unwrap_err().to_string().contains("there already"));
    }
    assert!(file.restore_from(&backup).await.unwrap_err().to_string().contains("has the journal open"));
    drop(journal);
    closed(&path).await;
    let (_damaged, damaged) = holding(&fs::read(&backup).unwrap()[..8192]);
    assert!(matches!(file.restore_from(damaged).await, Err(JournalError::Unreadable(_))));

    let kept = file.restore_from(&backup).await.unwrap().unwrap();
    assert_eq!(count_runs(&kept).await, 41);
    loss(&path).await;
    assert!(file.accept_loss().await.unwrap());
    assert!((10..41).contains(&count_runs(&path).await));
    mail(&shop, &Journal::sqlite(&path).await.unwrap(), 0..10).await.unwrap();
    assert_eq!(shop.count("mail"), 41);
}

#[tokio::test]
async fn only_the_mark_can_show_that_a_backup_lacks_nothing() {
    let ((folder, path), (_elsewhere, elsewhere)) = (used().await, vacant());
    let (file, backup) = (SqliteFile::new(&path), folder.path().join("backup"));
    file.back_up_to(&backup).await.unwrap();
    fs::write(&path, "ruined").unwrap();
    file.restore_from(&backup).await.unwrap();
    assert_eq!(Journal::sqlite(&path).await.unwrap().report(RUN).await.unwrap().records().len(), 2);

    assert_eq!(SqliteFile::new(&elsewhere).restore_from(&backup).await.unwrap(), None);
    assert!(loss(&elsewhere).await.contains("is a backup"));
}

#[tokio::test]
async fn backing_up_or_finding_no_loss_migrates_nothing() {
    let older = include_bytes!("format-1.journal");
    let (folder, path) = holding(older);
    let (file, backup) = (SqliteFile::new(&path), folder.path().join("backup"));
    file.back_up_to(&backup).await.unwrap();
    assert!(!file.accept_loss().await.unwrap());
    assert!(fs::read(&path).unwrap() == older);
    crate::format::read_and_carry_on(Journal::sqlite(&backup).await.unwrap()).await;
}
