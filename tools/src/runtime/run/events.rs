//! Takes a run's events to whoever follows it.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::task::AtomicWaker;
use futures_util::{FutureExt, Stream, StreamExt};
use tokio::sync::Notify;

pub use super::event::Event;
use crate::sync::{BoxFuture, lock};
use crate::tool::PIECE_BYTES;

/// How many progress updates a reader may leave unread before it misses the oldest.
const PROGRESS_BACKLOG: usize = 1024;
/// How much output a reader may leave unread before a writer waits for it or, if it is behind, it misses the oldest.
const OUTPUT_BACKLOG_BYTES: usize = 1 << 20;
/// What an event of output costs beside its text.
const EVENT_BYTES: usize = 128;
/// A reader that cannot halve a full backlog in this time does not keep up.
const PATIENCE: Duration = Duration::from_secs(1);

/// A run's events from the moment of [`Run::events`](crate::Run::events). A slow reader may miss
/// progress updates and output, and is told so. It misses nothing else. This is a [`Stream`].
#[derive(Debug)]
pub struct Events(Arc<Inbox>);

#[derive(Debug, Default)]
struct Inbox {
    unread: Mutex<Unread>,
    reader: AtomicWaker,
    drained: Notify,
}

type Queue = VecDeque<(u64, Event)>;

/// A queue for each kind that can be missed, so that its oldest is dropped at once. Numbers keep them in order.
#[derive(Debug, Default)]
struct Unread {
    progress: Queue,
    output: Queue,
    others: Queue,
    /// Marks of what was dropped, each under the number of the first event that it stands for.
    gaps: Queue,
    count: u64,
    output_bytes: usize,
    /// No writer waits for this reader until it has caught up.
    is_behind: bool,
    has_ended: bool,
}

impl Unread {
    fn push(&mut self, event: Event) {
        match (&event, self.output.back_mut()) {
            (Event::Output { slot, text: more }, Some((number, Event::Output { slot: last, text })))
                if *number == self.count && slot == last && text.len() + more.len() <= PIECE_BYTES =>
            {
                text.push_str(more);
                self.output_bytes += more.len();
            }
            _ => {
                self.count += 1;
                self.output_bytes += weight(&event);
                let queue = match event {
                    Event::Progress { .. } => &mut self.progress,
                    Event::Output { .. } => &mut self.output,
                    _ => &mut self.others,
                };
                queue.push_back((self.count, event));
            }
        }
        while let Some(oldest) = self.excess() {
            self.miss(oldest);
        }
    }

    fn excess(&mut self) -> Option<(u64, Event)> {
        // Each of the calls that overlap may add a piece before it waits.
        let most_output = if self.is_behind { OUTPUT_BACKLOG_BYTES } else { 16 * OUTPUT_BACKLOG_BYTES };
        let progress = self.progress.len() > PROGRESS_BACKLOG;
        self.progress
            .pop_front_if(|_| progress)
            .or_else(|| self.output.pop_front_if(|_| self.output_bytes > most_output))
    }

    fn miss(&mut self, (number, event): (u64, Event)) {
        self.output_bytes -= weight(&event);
        for (_, gap) in &mut self.gaps {
            match (gap, &event) {
                (Event::Missed(count), Event::Progress { .. }) => return *count += 1,
                (Event::MissedOutput { slot, bytes }, Event::Output { slot: its, text }) if slot == its => {
                    return *bytes += text.len() as u64;
                }
                _ => {}
            }
        }
        let gap = match event {
            Event::Output { slot, text } => Event::MissedOutput { slot, bytes: text.len() as u64 },
            _ => Event::Missed(1),
        };
        self.gaps.insert(self.gaps.partition_point(|(earlier, _)| *earlier < number), (number, gap));
    }

    fn pop(&mut self) -> Option<Event> {
        let queues = [&mut self.gaps, &mut self.progress, &mut self.output, &mut self.others];
        let earliest = queues.into_iter().min_by_key(|queue| queue.front().map_or(u64::MAX, |(number, _)| *number));
        let (_, event) = earliest?.pop_front()?;
        self.output_bytes -= weight(&event);
        self.is_behind &= self.output_bytes > 0;
        Some(event)
    }

    fn holds_up_writers(&self, from_bytes: usize) -> bool {
        !self.is_behind && self.output_bytes > from_bytes
    }
}

fn weight(event: &Event) -> usize {
    if let Event::Output { text, .. } = event { text.len() + EVENT_BYTES } else { 0 }
}

impl Inbox {
    fn tell(&self, tell: impl FnOnce(&mut Unread)) {
        tell(&mut lock(&self.unread));
        self.reader.wake();
    }

    async fn wait_for_room(&self) {
        let drained = async {
            loop {
                let drained = self.drained.notified();
                if !lock(&self.unread).holds_up_writers(OUTPUT_BACKLOG_BYTES / 2) {
                    return;
                }
                drained.await;
            }
        };
        if tokio::time::timeout(PATIENCE, drained).await.is_err() {
            lock(&self.unread).is_behind = true;
        }
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        lock(&self.0.unread).is_behind = true;
        self.0.drained.notify_waiters();
    }
}

impl Events {
    /// The next event, or `None` once the run has been dropped and its calls have ended.
    pub async fn next(&mut self) -> Option<Event> {
        StreamExt::next(self).await
    }

    /// For a reader that is there before its run is open.
    pub(crate) fn with_inlet() -> (Self, Inlet) {
        let inbox = Arc::default();
        let inlet = Inlet(Arc::downgrade(&inbox));
        (Self(inbox), inlet)
    }
}

impl Stream for Events {
    type Item = Event;

    fn poll_next(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Option<Event>> {
        self.0.reader.register(cx.waker());
        let mut unread = lock(&self.0.unread);
        let event = unread.pop();
        if let Some(Event::Output { .. }) = event {
            self.0.drained.notify_waiters();
        }
        if event.is_some() || unread.has_ended { Poll::Ready(event) } else { Poll::Pending }
    }
}

/// Tells one reader of more than its run's events. Dropping it ends them.
pub(crate) struct Inlet(Weak<Inbox>);

impl Inlet {
    pub fn tell(&self, event: Event) {
        if let Some(inbox) = self.0.upgrade() {
            inbox.tell(|unread| unread.push(event));
        }
    }
}

impl Drop for Inlet {
    fn drop(&mut self) {
        if let Some(inbox) = self.0.upgrade() {
            inbox.tell(|unread| unread.has_ended = true);
        }
    }
}

/// Costs nothing until someone listens.
#[derive(Default)]
pub(crate) struct Announcer(OnceLock<Mutex<Vec<Weak<Inbox>>>>);

impl Announcer {
    pub fn subscribe(&self) -> Events {
        let inbox = Arc::default();
        self.add(Arc::downgrade(&inbox));
        Events(inbox)
    }

    pub fn connect(&self, inlet: &Inlet) {
        self.add(Weak::clone(&inlet.0));
    }

    pub fn disconnect(&self, inlet: &Inlet) {
        lock(self.0.get_or_init(Mutex::default)).retain(|inbox| !inbox.ptr_eq(&inlet.0));
    }

    fn add(&self, inbox: Weak<Inbox>) {
        let mut inboxes = lock(self.0.get_or_init(Mutex::default));
        inboxes.retain(|inbox| inbox.strong_count() > 0);
        inboxes.push(inbox);
    }

    pub fn has_readers(&self) -> bool {
        self.0.get().is_some_and(|inboxes| lock(inboxes).iter().any(|inbox| inbox.strong_count() > 0))
    }

    #[inline]
    pub fn announce(&self, event: impl FnOnce() -> Event) {
        if self.0.get().is_some() {
            let event = std::cell::LazyCell::new(event);
            self.tell_each(|unread| unread.push(Event::clone(&event)));
        }
    }

    /// The wait for readers that keep up and have a full backlog of output, if there are any.
    pub fn room(&self) -> Option<BoxFuture<'static, ()>> {
        let inboxes = lock(self.0.get()?);
        let is_full = |inbox: &Arc<Inbox>| lock(&inbox.unread).holds_up_writers(OUTPUT_BACKLOG_BYTES);
        let full: Vec<_> = inboxes.iter().filter_map(Weak::upgrade).filter(is_full).collect();
        (!full.is_empty())
            .then(|| async move { drop(join_all(full.iter().map(|it| it.wait_for_room())).await) }.boxed())
    }

    fn tell_each(&self, tell: impl Fn(&mut Unread)) {
        let Some(inboxes) = self.0.get() else { return };
        for inbox in lock(inboxes).iter().filter_map(Weak::upgrade) {
            inbox.tell(&tell);
        }
    }
}

impl Drop for Announcer {
    fn drop(&mut self) {
        self.tell_each(|unread| unread.has_ended = true);
    }
}
