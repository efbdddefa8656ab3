use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::broadcast::{self, error::RecvError};

use crate::{Approval, Record, Slot};

/// How far a reader may fall behind before it misses events.
const BACKLOG: usize = 1024;

/// Something that happened in a run. Secrets are masked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// An attempt began.
    #[non_exhaustive]
    Started {
        /// The call.
        slot: Slot,
        /// The tool's name.
        tool: String,
        /// The attempt, counted from 1.
        attempt: u32,
    },
    /// The tool reported [progress](crate::Context::progress).
    #[non_exhaustive]
    Progress {
        /// The call.
        slot: Slot,
        /// What the tool reported.
        update: Value,
    },
    /// An attempt failed, and another will follow.
    #[non_exhaustive]
    Retrying {
        /// The call.
        slot: Slot,
        /// The attempt that failed.
        attempt: u32,
        /// Why it failed.
        error: String,
        /// How long until the next.
        wait: Duration,
    },
    /// A call waits for a yes.
    AwaitingApproval(Box<Approval>),
    /// A call ended.
    Ended(Box<Record>),
    /// The reader fell behind and missed this many events.
    Missed(u64),
}

/// A run's events from the moment of [`Run::events`](crate::Run::events). A slow reader misses
/// events and never holds up a tool.
#[derive(Debug)]
pub struct Events(broadcast::Receiver<Event>);

impl Events {
    /// The next event, or `None` once the run has been dropped and its calls have ended.
    pub async fn next(&mut self) -> Option<Event> {
        match self.0.recv().await {
            Ok(event) => Some(event),
            Err(RecvError::Lagged(missed)) => Some(Event::Missed(missed)),
            Err(RecvError::Closed) => None,
        }
    }
}

/// Costs nothing until someone listens.
#[derive(Default)]
pub(super) struct Announcer(OnceLock<broadcast::Sender<Event>>);

impl Announcer {
    pub fn subscribe(&self) -> Events {
        Events(self.0.get_or_init(|| broadcast::Sender::new(BACKLOG)).subscribe())
    }

    pub fn announce(&self, event: impl FnOnce() -> Event) {
        if let Some(sender) = self.0.get().filter(|sender| sender.receiver_count() > 0) {
            drop(sender.send(event()));
        }
    }
}
