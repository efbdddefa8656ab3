//! One client's calls, ordered as those of a turn are: reads and `concurrent` tools overlap, and
//! any other call waits for those before it and holds back those after it.
//!
//! It rests on tokio's locks being fair: they are granted in the order in which they were asked for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use futures_util::FutureExt;
use tokio::sync::{OwnedMutexGuard, RwLock};

use crate::runtime::run::state::InQueue;
use crate::sync::{BoxFuture, lock};

/// The calls of one client.
#[derive(Clone, Default)]
pub(super) struct Queue(Arc<RwLock<()>>);

/// The queues of clients that have no session. One lasts only while a call is in it.
#[derive(Default)]
pub(super) struct Queues(Mutex<HashMap<String, Weak<RwLock<()>>>>);

impl Queues {
    pub fn of(&self, client: String) -> Queue {
        let mut queues = lock(&self.0);
        if let Some(queue) = queues.get(&client).and_then(Weak::upgrade) {
            return Queue(queue);
        }
        // Swept only when full and then left half empty, so the sweeps cost each call a constant.
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
            let in_use = queues.len();
            queues.reserve(in_use);
        }
        let queue = Queue::default();
        queues.insert(client, Arc::downgrade(&queue.0));
        queue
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

/// Where a call joins the others.
pub(super) struct Arrival {
    pub queue: Queue,
    pub ticket: Option<Ticket>,
}

/// A call's claim on its client's queue. Clones share it.
#[derive(Clone)]
pub(super) struct Place {
    queue: Queue,
    ticket: Option<Ticket>,
    overlaps: bool,
    held: Arc<Mutex<Option<Box<dyn Send>>>>,
}

impl Place {
    pub fn new(Arrival { queue, ticket }: Arrival, overlaps: bool) -> Self {
        Self { queue, ticket, overlaps, held: Arc::default() }
    }

    pub async fn take(&self) {
        let _passed = match self.use_ticket() {
            Some(passing) => Some(passing.await),
            None => None,
        };
        let queue = Arc::clone(&self.queue.0);
        let held: Box<dyn Send> =
            if self.overlaps { Box::new(queue.read_owned().await) } else { Box::new(queue.write_owned().await) };
        *lock(&self.held) = Some(held);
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_that_have_left_take_no_room() {
        let queues = Queues::default();
        let busy = queues.of("busy".into());
        (0..10_000).for_each(|client| drop(queues.of(client.to_string())));
        assert!(lock(&queues.0).capacity() < 16);
        assert!(Arc::ptr_eq(&busy.0, &queues.of("busy".into()).0));
    }
}
