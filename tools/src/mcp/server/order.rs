//! One client's calls, ordered as those of a turn are: reads and `concurrent` tools overlap, and
//! any other call waits for those before it and holds back those after it.
//!
//! It rests on tokio's locks being fair: they are granted in the order in which they were asked for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use tokio::sync::{OwnedMutexGuard, RwLock};

use crate::Slot;
use crate::runtime::run::state::InQueue;
use crate::sync::{BoxFuture, lock};

/// The calls of one client.
#[derive(Clone, Default)]
pub(super) struct Queue {
    turns: Arc<RwLock<()>>,
    /// How many have counted against each rule that has a cap.
    counts: Arc<Mutex<HashMap<String, u32>>>,
}

impl Queue {
    pub fn has_counts(&self) -> bool {
        !lock(&self.counts).is_empty()
    }
}

/// Numbers the calls of a stream as they are read, since each is then handled by a task of its own.
#[derive(Default)]
pub(super) struct Turnstile(Arc<tokio::sync::Mutex<()>>);

/// Resolves once every call that was read earlier has its place, or has been given up.
#[derive(Clone)]
pub(super) struct Ticket(Arc<Mutex<Option<Passing>>>);

type Passing = BoxFuture<'static, OwnedMutexGuard<()>>;

impl Turnstile {
    pub fn ticket(&self) -> Ticket {
        let mut passing = tokio::task::coop::unconstrained(Arc::clone(&self.0).lock_owned()).boxed();
        // The first poll is what joins the line.
        if let Some(passed) = (&mut passing).now_or_never() {
            passing = std::future::ready(passed).boxed();
        }
        Ticket(Arc::new(Mutex::new(Some(passing))))
    }
}

/// A call's claim on its client's queue. Clones share it.
#[derive(Clone)]
pub(super) struct Place {
    queue: Queue,
    ticket: Option<Ticket>,
    overlaps: bool,
    held: Arc<Mutex<Option<Box<dyn Send>>>>,
    counted: Arc<Mutex<Vec<(String, Slot)>>>,
}

impl Place {
    pub fn new(queue: Queue, ticket: Option<Ticket>, overlaps: bool) -> Self {
        Self { queue, ticket, overlaps, held: Arc::default(), counted: Arc::default() }
    }

    pub async fn take(&self) {
        let _passed = match self.use_ticket() {
            Some(passing) => Some(passing.await),
            None => None,
        };
        let queue = Arc::clone(&self.queue.turns);
        let held: Box<dyn Send> =
            if self.overlaps { Box::new(queue.read_owned().await) } else { Box::new(queue.write_owned().await) };
        *lock(&self.held) = Some(held);
    }

    /// For a call that turned out not to count.
    pub fn uncount(&self) {
        let counted = std::mem::take(&mut *lock(&self.counted));
        let mut counts = lock(&self.queue.counts);
        counted.iter().for_each(|(rule, _)| counts.get_mut(rule).into_iter().for_each(|count| *count -= 1));
    }

    fn use_ticket(&self) -> Option<Passing> {
        lock(&self.ticket.as_ref()?.0).take()
    }
}

/// A call that waits for a person holds up nobody, and goes to the back afterwards. `validate`
/// runs again after a yes, so it sees what the others did meanwhile.
impl InQueue for Place {
    fn leave(&self) {
        self.use_ticket();
        lock(&self.held).take();
    }

    fn rejoin(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.take())
    }

    fn count(&self, rule: String, slot: Slot, cap: u32) -> bool {
        let mut counted = lock(&self.counted);
        let mut counts = lock(&self.queue.counts);
        let count = counts.entry(rule.clone()).or_default();
        let call = (rule, slot);
        if !counted.contains(&call) && *count < cap {
            *count += 1;
            counted.push(call.clone());
        }
        counted.contains(&call)
    }
}
