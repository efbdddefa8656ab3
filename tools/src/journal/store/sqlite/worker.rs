//! The thread that owns the connection. Writes that queue up during one commit share the next.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use rusqlite::Connection;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::database::{Database, execute};
use super::fault::Fault;
use super::queries::Tables;
use crate::journal::JournalError;
use crate::journal::migrate::Opening;
use crate::journal::store::Reply;
use crate::record::Timestamp;
use crate::sync::lock;

pub(super) struct Worker {
    // Fields drop in order: closing the queue is what ends the thread.
    queue: mpsc::Sender<Request>,
    _thread: Thread,
}

enum Request {
    Read(Box<dyn Task>),
    Write(Box<dyn Task>),
    EmptyLog(oneshot::Sender<Result<(), JournalError>>),
}

/// Sees to it that a lease given up just before `main` returns reaches the file.
struct Thread {
    id: ThreadId,
    end: std::sync::Mutex<Option<End>>,
}

/// Its drop waits until the thread has dropped the other end.
struct End(mpsc::Receiver<()>);

impl Drop for End {
    fn drop(&mut self) {
        self.0.recv().ok();
    }
}

/// Closing takes a few milliseconds, and is awaited in place so that the files can be used at once.
/// Whatever takes longer than this, as behind another process's lock, must not hold up an async thread.
const USUAL_CLOSE: Duration = Duration::from_millis(100);

impl Drop for Thread {
    fn drop(&mut self) {
        let Some(end) = lock(&self.end).take() else { return };
        if self.id == thread::current().id() {
            std::mem::forget(end);
        } else if let Ok(tokio) = Handle::try_current()
            && end.0.recv_timeout(USUAL_CLOSE) == Err(RecvTimeoutError::Timeout)
        {
            // A runtime that shuts down runs or drops this, and waits either way.
            tokio.spawn_blocking(move || drop(end));
        }
    }
}

impl Worker {
    pub async fn start(path: &Path, opening: Opening) -> Result<Self, JournalError> {
        let (path, (queue, tasks), (opened, has_opened)) = (path.to_owned(), mpsc::channel(), oneshot::channel());
        let (running, end) = mpsc::channel();
        let work = move || {
            match Database::open(&path, opening) {
                Ok(database) => {
                    opened.send(Ok(())).ok();
                    Session { database: Ok(database), path }.serve(&tasks);
                }
                Err(fault) => drop(opened.send(Err(fault.in_file(&path)))),
            }
            drop(running);
        };
        let thread = thread::Builder::new().name("toolwright-journal".into()).spawn(work);
        let id = thread.map_err(JournalError::storage)?.thread().id();
        received(has_opened).await?;
        Ok(Self { queue, _thread: Thread { id, end: Some(End(end)).into() } })
    }

    pub fn read<T: Send + 'static>(&self, work: impl Work<T>) -> Reply<T> {
        self.submit(Request::Read, work)
    }

    /// Takes effect even if the reply is never polled.
    pub fn write<T: Send + 'static>(&self, work: impl Work<T>) -> Reply<T> {
        self.submit(Request::Write, work)
    }

    /// Empties the write-ahead log, which still holds what earlier writes have deleted.
    pub fn empty_log(&self) -> Reply<()> {
        let (reply, replied) = oneshot::channel();
        self.queue.send(Request::EmptyLog(reply)).ok();
        Box::pin(received(replied))
    }

    fn submit<T: Send + 'static>(&self, kind: fn(Box<dyn Task>) -> Request, work: impl Work<T>) -> Reply<T> {
        let (reply, replied) = oneshot::channel();
        self.queue.send(kind(Box::new(Queued { work: Some(work), outcome: None, reply }))).ok();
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
    /// Or why it was closed early.
    database: Result<Database, JournalError>,
    path: PathBuf,
}

impl Session {
    fn serve(mut self, queue: &mpsc::Receiver<Request>) {
        while let Ok(first) = queue.recv() {
            let (mut reads, mut writes, mut emptyings) = (Vec::new(), Vec::new(), Vec::new());
            for request in std::iter::once(first).chain(queue.try_iter()) {
                match request {
                    Request::Read(task) => reads.push(task),
                    Request::Write(task) => writes.push(task),
                    Request::EmptyLog(reply) => emptyings.push(reply),
                }
            }
            // Reads come second, so that each sees the writes asked for before it, and apart, so
            // that they need no lock.
            if !writes.is_empty() {
                let committed = self.using(|database, path| database.write(|db| run_all(&mut writes, db, path)));
                writes.into_iter().for_each(|task| task.reply(committed.clone()));
            }
            if !reads.is_empty() {
                let read = self.using(|database, path| database.read(|db| run_all(&mut reads, db, path).map(drop)));
                reads.into_iter().for_each(|task| task.reply(read.clone()));
            }
            for reply in emptyings {
                let kept = "the run is pruned, but another connection keeps its contents in the `-wal` file for now";
                let emptied = self.using(|database, _| database.empty_log());
                reply.send(emptied.and_then(|is_empty| is_empty.then_some(()).ok_or(JournalError::storage(kept)))).ok();
            }
        }
        self.database.map(Database::close).ok();
    }

    fn using<T>(&mut self, act: impl FnOnce(&mut Database, &Path) -> Result<T, Fault>) -> Result<T, JournalError> {
        let database = self.database.as_mut().map_err(|stopped| stopped.clone())?;
        act(database, &self.path).map_err(|fault| {
            let is_final = matches!(fault, Fault::Disturbed(_));
            let error = fault.in_file(&self.path);
            if is_final {
                // At once, so that the host can open the journal again while it still has this handle.
                std::mem::replace(&mut self.database, Err(error.clone())).map(Database::close).ok();
            }
            error
        })
    }
}

/// Says whether any task has succeeded. One that fails leaves no trace, and fails the others only if
/// it ended the transaction.
fn run_all(tasks: &mut [Box<dyn Task>], db: &Connection, path: &Path) -> Result<bool, Fault> {
    // The time is read under the lock, so leases are judged in the order of their commits.
    let run = |task: &mut Box<dyn Task>| task.run(Tables { db, now: Timestamp::now() }, path);
    if let [only] = tasks {
        return Ok(run(only).map(|()| true)?);
    }
    let mut has_succeeded = false;
    for task in tasks {
        execute(db, "SAVEPOINT task")?;
        match run(task) {
            Ok(()) => has_succeeded = true,
            Err(error) if db.is_autocommit() => return Err(error.into()),
            Err(_) => execute(db, "ROLLBACK TO task")?,
        }
        execute(db, "RELEASE task")?;
    }
    Ok(has_succeeded)
}
