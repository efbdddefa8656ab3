//! Records as lines of a file. A thread does the writing, so a slow disk holds up no other call.

use std::collections::VecDeque;
use std::fs::{File, Metadata, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use serde::Serialize;
use tokio::sync::oneshot;

use super::Sink;
use crate::printable::printable_json;
use crate::sync::BoxFuture;
use crate::{Record, RunId, Slot};

/// How much may wait for a file that takes nothing.
const BACKLOG_BYTES: usize = 64 << 20;

/// Appends each record to a file as one line of JSON, with `run`, `slot` and `undo` if it is of a run.
///
/// The line is in the file when its call returns. If the file is moved or deleted, as by log
/// rotation, the next line starts a new one. Lines that cannot be written are tried again with the
/// next, and one left unfinished by a crash or a full disk never swallows a later one.
#[derive(Debug)]
pub struct JsonLines {
    orders: mpsc::Sender<Order>,
    unwritten_bytes: Arc<AtomicUsize>,
    writer: Option<JoinHandle<()>>,
}

enum Order {
    Write(String),
    Flush(oneshot::Sender<io::Result<()>>),
    Close,
}

impl JsonLines {
    /// Opens or creates the file, which only its owner may read, and locks it against a second writer.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let log = Log::open(path.as_ref())?;
        let ((orders, received), unwritten_bytes) = (mpsc::channel(), Arc::default());
        let counter = Arc::clone(&unwritten_bytes);
        let writer =
            thread::Builder::new().name("toolwright-sink".into()).spawn(move || log.serve(received, &counter))?;
        Ok(Self { orders, unwritten_bytes, writer: Some(writer) })
    }

    fn order(&self, order: Order) -> io::Result<()> {
        self.orders.send(order).map_err(|_| writer_is_gone())
    }
}

fn writer_is_gone() -> io::Error {
    io::Error::other("the thread that writes the file has ended")
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    record: &'a Record,
    #[serde(flatten)]
    place: Option<Place<'a>>,
}

/// What joins the lines about one call.
#[derive(Serialize)]
struct Place<'a> {
    run: &'a RunId,
    slot: Slot,
    undo: bool,
}

impl Sink for JsonLines {
    fn record(&self, record: &Record) -> io::Result<()> {
        if self.unwritten_bytes.load(Ordering::Relaxed) > BACKLOG_BYTES {
            // Nobody waits for this. It makes the writer try again.
            self.order(Order::Flush(oneshot::channel().0))?;
            return Err(io::Error::other(format!("over {BACKLOG_BYTES} bytes of records wait to be written")));
        }
        let place = record.run_id().map(|run| Place { run, slot: record.slot(), undo: record.is_undo() });
        let line = printable_json(&serde_json::to_string(&Line { record, place })?) + "\n";
        self.unwritten_bytes.fetch_add(line.len(), Ordering::Relaxed);
        self.order(Order::Write(line))
    }

    fn flush(&self) -> BoxFuture<'_, io::Result<()>> {
        let (done, outcome) = oneshot::channel();
        let ordered = self.order(Order::Flush(done));
        Box::pin(async move {
            ordered?;
            outcome.await.map_err(|_| writer_is_gone())?
        })
    }
}

impl Drop for JsonLines {
    /// Waits for the last lines, and for the lock to be released.
    fn drop(&mut self) {
        drop(self.order(Order::Close));
        drop(self.writer.take().map(JoinHandle::join));
    }
}

struct Log {
    path: PathBuf,
    file: File,
    /// The last write is not known to have ended its line.
    maybe_torn: bool,
}

impl Drop for Log {
    /// Closing is not enough: a child process that is just starting shares the lock.
    fn drop(&mut self) {
        drop(self.file.unlock());
    }
}

impl Log {
    fn open(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let opened = options.read(true).append(true).create(true).open(path).and_then(|file| match file.try_lock() {
            Ok(()) => Ok(Self { path: std::path::absolute(path)?, file, maybe_torn: true }),
            Err(TryLockError::WouldBlock) => {
                Err(io::Error::new(io::ErrorKind::ResourceBusy, "another writer has it open"))
            }
            Err(TryLockError::Error(error)) => Err(error),
        });
        opened.map_err(|error| io::Error::new(error.kind(), format!("cannot open {}: {error}", path.display())))
    }

    fn serve(mut self, orders: mpsc::Receiver<Order>, unwritten_bytes: &AtomicUsize) {
        let mut backlog = VecDeque::<String>::new();
        let mut catch_up = |backlog: &mut VecDeque<String>| {
            while let Some(line) = backlog.front() {
                self.append(line)?;
                unwritten_bytes.fetch_sub(line.len(), Ordering::Relaxed);
                backlog.pop_front();
            }
            Ok(())
        };
        for order in orders {
            match order {
                Order::Write(line) => {
                    backlog.push_back(line);
                    // A failure is reported by the flush, or at the end.
                    drop(catch_up(&mut backlog));
                }
                Order::Flush(done) => drop(done.send(catch_up(&mut backlog))),
                Order::Close => break,
            }
        }
        if let Err(error) = catch_up(&mut backlog) {
            tracing::error!(target: "toolwright", %error, records = backlog.len(), "records were never written");
        }
    }

    fn append(&mut self, line: &str) -> io::Result<()> {
        if self.is_rotated()? {
            *self = Self::open(&self.path)?;
        }
        if self.ends_mid_line()? {
            self.file.write_all(b"\n")?;
        }
        let written = self.file.write_all(line.as_bytes());
        self.maybe_torn = written.is_err();
        written
    }

    fn is_rotated(&self) -> io::Result<bool> {
        match self.path.metadata() {
            Ok(named) => Ok(identity(&named) != identity(&self.file.metadata()?)),
            // A process that has given up its rights may still write to what it has open.
            Err(error) => Ok(error.kind() == io::ErrorKind::NotFound),
        }
    }

    fn ends_mid_line(&mut self) -> io::Result<bool> {
        if !self.maybe_torn || self.file.metadata()?.len() == 0 {
            return Ok(false);
        }
        let mut last = [0];
        self.file.seek(SeekFrom::End(-1))?;
        self.file.read_exact(&mut last)?;
        Ok(last != *b"\n")
    }
}

#[cfg(unix)]
fn identity(file: &Metadata) -> impl Eq + use<> {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

#[cfg(not(unix))]
fn identity(file: &Metadata) -> impl Eq + use<> {
    (file.created().ok(), file.len())
}
