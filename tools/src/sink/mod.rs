//! Where records go besides the caller.

mod json_lines;

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};

pub use self::json_lines::JsonLines;
use crate::Record;
use crate::sync::lock;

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
