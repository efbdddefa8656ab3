//! The thread that owns the connection. Writes that queue up during one commit share the next.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::fault::Fault;
use super::file;
use super::queries::Tables;
use crate::journal::JournalError;
use crate::journal::migrate::Opening;
use crate::journal::store::Reply;
use crate::record::Timestamp;

pub(super) struct Worker {
    // Fields drop in order: closing the queue is what ends the thread.
    queue: mpsc::Sender<(Access, Box<dyn Task>)>,
    _thread: Joined,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    /// Outside any transaction.
    Upkeep,
}

/// Waits for the thread, so that a lease given up just before `main` returns reaches the file.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        if let Some(worker) = self.0.take().filter(|worker| worker.thread().id() != thread::current().id()) {
            worker.join().ok();
        }
    }
}

impl Worker {
    pub async fn start(path: &Path, opening: Opening) -> Result<Self, JournalError> {
        let (path, (queue, tasks), (opened, has_opened)) = (path.to_owned(), mpsc::channel(), oneshot::channel());
        let work = move || match file::open(&path, opening) {
            Ok(db) => {
                opened.send(Ok(())).ok();
                Session { db, path }.serve(&tasks);
            }
            Err(fault) => drop(opened.send(Err(fault.in_file(&path)))),
        };
        let thread = thread::Builder::new().name("toolwright-journal".into()).spawn(work);
        let thread = thread.map_err(JournalError::storage)?;
        received(has_opened).await?;
        Ok(Self { queue, _thread: Joined(Some(thread)) })
    }

    pub fn read<T: Send + 'static>(&self, work: impl Work<T>) -> Reply<T> {
        self.submit(Access::Read, work)
    }

    /// Takes effect even if the reply is never polled.
    pub fn write<T: Send + 'static>(&self, work: impl Work<T>) -> Reply<T> {
        self.submit(Access::Write, work)
    }

    /// Empties the write-ahead log, which still holds what earlier writes have deleted.
    pub fn empty_log(&self) -> Reply<()> {
        self.submit(Access::Upkeep, |tables| {
            let is_blocked = tables.db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
            let kept = "the run is pruned, but another connection keeps its contents in the `-wal` file for now";
            if is_blocked { Err(JournalError::storage(kept).into()) } else { Ok(()) }
        })
    }

    fn submit<T: Send + 'static>(&self, access: Access, work: impl Work<T>) -> Reply<T> {
        let (reply, replied) = oneshot::channel();
        self.queue.send((access, Box::new(Queued { work: Some(work), outcome: None, reply }))).ok();
        Box::pin(received(replied))
    }
}

async fn received<T>(reply: oneshot::Receiver<Result<T, JournalError>>) -> Result<T, JournalError> {
    reply.await.unwrap_or_else(|_| Err(JournalError::storage("its thread has stopped")))
}

pub(super) trait Work<T>: FnOnce(Tables<'_>) -> Result<T, Fault> + Send + 'static {}

impl<T, F: FnOnce(Tables<'_>) -> Result<T, Fault> + Send + 'static> Work<T> for F {}

/// A request whose outcome is held back until its transaction has ended.
trait Task: Send {
    fn run(&mut self, tables: Tables<'_>, path: &Path) -> Result<(), JournalError>;
    fn reply(self: Box<Self>, committed: Result<(), JournalError>);
}

struct Queued<T, W> {
    work: Option<W>,
    outcome: Option<Result<T, JournalError>>,
    reply: oneshot::Sender<Result<T, JournalError>>,
}

impl<T: Send, W: Work<T>> Task for Queued<T, W> {
    fn run(&mut self, tables: Tables<'_>, path: &Path) -> Result<(), JournalError> {
        self.outcome = self.work.take().map(|work| work(tables).map_err(|fault| fault.in_file(path)));
        match &self.outcome {
            Some(Err(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    fn reply(self: Box<Self>, committed: Result<(), JournalError>) {
        if let Some(outcome) = committed.err().map(Err).or(self.outcome) {
            self.reply.send(outcome).ok();
        }
    }
}

struct Session {
    db: Connection,
    path: PathBuf,
}

impl Session {
    fn serve(&self, queue: &mpsc::Receiver<(Access, Box<dyn Task>)>) {
        while let Ok(first) = queue.recv() {
            let mut by_access: [Vec<_>; 3] = Default::default();
            for (access, task) in std::iter::once(first).chain(queue.try_iter()) {
                by_access[access as usize].push(task);
            }
            let [reads, writes, upkeep] = by_access;
            // Reads come second, so that each sees the writes asked for before it, and apart, so
            // that they need no lock.
            self.transact("BEGIN IMMEDIATE", writes);
            self.transact("BEGIN", reads);
            for mut task in upkeep {
                let done = task.run(Tables { db: &self.db, now: Timestamp::now() }, &self.path);
                task.reply(done);
            }
        }
    }

    fn transact(&self, begin: &str, mut tasks: Vec<Box<dyn Task>>) {
        if tasks.is_empty() {
            return;
        }
        let committed = self.execute(begin).and_then(|()| {
            tasks.iter_mut().try_for_each(|task| self.run(task.as_mut()))?;
            self.execute("COMMIT")
        });
        if !self.db.is_autocommit() {
            self.execute("ROLLBACK").ok();
        }
        tasks.into_iter().for_each(|task| task.reply(committed.clone()));
    }

    /// A task that fails leaves no trace, and fails the others only if it ended the transaction.
    fn run(&self, task: &mut dyn Task) -> Result<(), JournalError> {
        self.execute("SAVEPOINT task")?;
        // The time is read under the lock, so leases are judged in the order of their commits.
        match task.run(Tables { db: &self.db, now: Timestamp::now() }, &self.path) {
            Ok(()) => {}
            Err(error) if self.db.is_autocommit() => return Err(error),
            Err(_) => self.execute("ROLLBACK TO task")?,
        }
        self.execute("RELEASE task")
    }

    fn execute(&self, sql: &str) -> Result<(), JournalError> {
        let executed = self.db.prepare_cached(sql).and_then(|mut statement| statement.execute([]));
        executed.map(drop).map_err(|error| Fault::from(error).in_file(&self.path))
    }
}
