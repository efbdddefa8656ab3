//! What happens in a run, for whoever follows it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Notify;

use crate::sync::lock;
use crate::{Approval, Record, Slot};

/// How many progress updates a reader may leave unread before it misses the oldest.
const PROGRESS_BACKLOG: usize = 1024;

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
    /// The reader fell behind and missed this many progress updates.
    Missed(u64),
}

/// A run's events from the moment of [`Run::events`](crate::Run::events). A slow reader never holds
/// up a tool. It may miss progress updates, and nothing else.
#[derive(Debug)]
pub struct Events(Arc<Inbox>);

#[derive(Debug, Default)]
struct Inbox {
    unread: Mutex<Unread>,
    changed: Notify,
}

/// Two queues, so that the oldest progress can be dropped at once. Numbers keep them in order.
#[derive(Debug, Default)]
struct Unread {
    progress: VecDeque<(u64, Event)>,
    others: VecDeque<(u64, Event)>,
    count: u64,
    /// The number of the first update that was dropped, and how many were.
    missed: Option<(u64, u64)>,
    has_ended: bool,
}

impl Unread {
    fn push(&mut self, event: Event) {
        self.count += 1;
        if !matches!(event, Event::Progress { .. }) {
            return self.others.push_back((self.count, event));
        }
        self.progress.push_back((self.count, event));
        if self.progress.len() > PROGRESS_BACKLOG
            && let Some((dropped, _)) = self.progress.pop_front()
        {
            self.missed.get_or_insert((dropped, 0)).1 += 1;
        }
    }

    fn pop(&mut self) -> Option<Event> {
        let first = |queue: &VecDeque<(u64, Event)>| queue.front().map_or(u64::MAX, |(number, _)| *number);
        if let Some((_, missed)) = self.missed.take_if(|(at, _)| *at < first(&self.others)) {
            return Some(Event::Missed(missed));
        }
        let earlier = if first(&self.progress) < first(&self.others) { &mut self.progress } else { &mut self.others };
        earlier.pop_front().map(|(_, event)| event)
    }
}

impl Events {
    /// The next event, or `None` once the run has been dropped and its calls have ended.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            {
                let mut unread = lock(&self.0.unread);
                let event = unread.pop();
                if event.is_some() || unread.has_ended {
                    return event;
                }
            }
            self.0.changed.notified().await;
        }
    }
}

/// Costs nothing until someone listens.
#[derive(Default)]
pub(crate) struct Announcer(OnceLock<Mutex<Vec<Weak<Inbox>>>>);

impl Announcer {
    pub fn subscribe(&self) -> Events {
        let inbox = Arc::default();
        let mut inboxes = lock(self.0.get_or_init(Mutex::default));
        inboxes.retain(|inbox| inbox.strong_count() > 0);
        inboxes.push(Arc::downgrade(&inbox));
        Events(inbox)
    }

    #[inline]
    pub fn announce(&self, event: impl FnOnce() -> Event) {
        if self.0.get().is_some() {
            let event = std::cell::LazyCell::new(event);
            self.tell_each(|unread| unread.push(Event::clone(&event)));
        }
    }

    fn tell_each(&self, tell: impl Fn(&mut Unread)) {
        let Some(inboxes) = self.0.get() else { return };
        for inbox in lock(inboxes).iter().filter_map(Weak::upgrade) {
            tell(&mut lock(&inbox.unread));
            inbox.changed.notify_one();
        }
    }
}

impl Drop for Announcer {
    fn drop(&mut self) {
        self.tell_each(|unread| unread.has_ended = true);
    }
}
