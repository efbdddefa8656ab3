//! Where records go besides the caller.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, Mutex};

use serde::Serialize;

use crate::sync::lock;
use crate::{Record, RunId, Slot};

/// Receives a record when a call or [its undo](Record::is_undo) ends, and another if `reconcile` or a
/// retry later changes the result. With a journal it gets each at least once: one that a crash kept from
/// it is sent when the run is next opened. Other replays are not sent again.
///
/// It is called on the caller's task, so it must be quick. Any `Fn(&Record)` is a sink.
pub trait Sink: Send + Sync + 'static {
    /// Takes one record. An error is logged through `tracing` and does not fail the call.
    fn record(&self, record: &Record) -> io::Result<()>;

    /// Resolves once the records taken so far would outlive the process. A sink that queues them
    /// overrides this. The call waits for it, and only then is its record marked as delivered.
    fn flush(&self) -> Pin<Box<dyn Future<Output = io::Result<()>> + Send + '_>> {
        Box::pin(std::future::ready(Ok(())))
    }
}

impl<F: Fn(&Record) + Send + Sync + 'static> Sink for F {
    fn record(&self, record: &Record) -> io::Result<()> {
        self(record);
        Ok(())
    }
}

/// Keeps every record in memory. Clones share the list.
#[derive(Debug, Clone, Default)]
pub struct Memory(Arc<Mutex<Vec<Record>>>);

impl Memory {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// The records so far, in the order in which their calls ended.
    pub fn records(&self) -> Vec<Record> {
        lock(&self.0).clone()
    }

    /// The records so far, leaving the list empty.
    pub fn take(&self) -> Vec<Record> {
        std::mem::take(&mut lock(&self.0))
    }
}

impl Sink for Memory {
    fn record(&self, record: &Record) -> io::Result<()> {
        lock(&self.0).push(record.clone());
        Ok(())
    }
}

/// Appends each record to a file as one line of JSON, with `run`, `slot` and `undo` if it is of a run.
///
/// A line left unfinished by a crash or a full disk is ended before the next is written, so it
/// never swallows a later record.
#[derive(Debug)]
pub struct JsonLines(Mutex<Log>);

#[derive(Debug)]
struct Log {
    file: File,
    /// The last write is not known to have ended its line.
    maybe_torn: bool,
}

impl JsonLines {
    /// Opens or creates the file, which only its owner may read, and locks it against a second writer.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let opened = options.read(true).append(true).create(true).open(path).and_then(|file| match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                Err(io::Error::new(io::ErrorKind::ResourceBusy, "another writer has it open"))
            }
            Err(TryLockError::Error(error)) => Err(error),
        });
        let file =
            opened.map_err(|error| io::Error::new(error.kind(), format!("cannot open {}: {error}", path.display())))?;
        Ok(Self(Mutex::new(Log { file, maybe_torn: true })))
    }
}

impl Log {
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
        let place = record.run_id().map(|run| Place { run, slot: record.slot(), undo: record.is_undo() });
        let mut line = serde_json::to_vec(&Line { record, place })?;
        line.push(b'\n');
        let mut log = lock(&self.0);
        if log.ends_mid_line()? {
            line.insert(0, b'\n');
        }
        let written = log.file.write_all(&line);
        log.maybe_torn = written.is_err();
        written
    }
}
