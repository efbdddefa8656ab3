//! What a body and the runtime share. The body tells what it does, and is given one thing at a time.

use std::any::TypeId;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{self, Poll, Wake, Waker};
use std::time::Duration;

use futures_util::task::AtomicWaker;
use serde_json::Value;

use super::error::CallError;
use crate::sync::lock;
use crate::{Call, Record, Status, ToolError};

/// Something that a body asks for.
pub(crate) enum Ask {
    Call { call: Call, output: Option<TypeId> },
    Wait { name: String, schema: Value, expires: Option<Duration> },
    Sleep(Duration),
    Step(String),
    Change(String),
}

/// What has happened in the body. Each thing that it asks for is known by its index.
pub(crate) enum News {
    Asked(Ask),
    Awaited(usize),
    Taken(usize),
    Dropped(usize),
    /// A step's work has ended, with its result as JSON text.
    Worked(usize, Result<String, ToolError>),
}

pub(crate) enum Given {
    Ticket(String),
    /// The step has no stored result, so its work is to be done.
    Go,
    /// JSON text, with secrets whole.
    Output(String, Option<Record>),
    Error(CallError),
}

#[derive(Default)]
pub(crate) struct Channel {
    state: Mutex<State>,
    /// The body has been woken since it was last polled.
    is_woken: AtomicBool,
    runtime: AtomicWaker,
}

#[derive(Default)]
struct State {
    orders: Vec<Order>,
    news: VecDeque<News>,
    /// How many things the body has asked for in earlier runs, and at which indexes each change among them may come.
    stored: usize,
    stored_changes: BTreeMap<String, Range<usize>>,
    /// How many stored results the body has yet to be given again.
    to_replay: usize,
    changes: BTreeMap<String, bool>,
    is_in_step: bool,
    is_closed: bool,
}

#[derive(Default)]
struct Order {
    given: Option<Given>,
    /// There is one while it is awaited.
    waker: Option<Waker>,
}

/// The body's hold on something that it has asked for.
pub(super) enum Hold {
    Live(Arc<Channel>, usize),
    /// Without a runtime, all is known at once. `None` lets whatever is awaited beside it come first.
    Known(VecDeque<Option<Given>>),
}

impl Wake for Channel {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::Release);
        self.runtime.wake();
    }
}

impl Channel {
    pub fn new(stored: usize, stored_changes: BTreeMap<String, Range<usize>>, to_replay: usize) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State { stored, stored_changes, to_replay, ..State::default() }),
            is_woken: true.into(),
            ..Self::default()
        })
    }

    /// Whether the body should be polled. From now on, its news and its wakers wake this task.
    pub fn take_wake(&self, cx: &task::Context<'_>) -> bool {
        self.runtime.register(cx.waker());
        self.is_woken.swap(false, Ordering::AcqRel)
    }

    pub fn next_news(&self) -> Option<News> {
        lock(&self.state).news.pop_front()
    }

    pub fn give(&self, index: usize, given: Given) {
        lock(&self.state).orders[index].given = Some(given);
        self.rouse(index);
    }

    /// Whether what was given still lay there.
    pub fn take_back(&self, index: usize) -> bool {
        lock(&self.state).orders[index].given.take().is_some()
    }

    /// It counts as awaited again only if it is polled again, which a future that lost a `select!` is not.
    pub fn rouse(&self, index: usize) {
        let waker = lock(&self.state).orders[index].waker.take();
        waker.into_iter().for_each(Waker::wake);
    }

    pub fn is_awaited(&self, index: usize) -> bool {
        lock(&self.state).orders[index].waker.is_some()
    }

    /// From here on nothing is heard of the body, its destructors or the tasks that it has spawned.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        let wakers: Vec<_> = state.orders.iter_mut().filter_map(|order| order.waker.take()).collect();
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
    }

    fn tell(&self, state: &mut State, news: News) {
        if !state.is_closed {
            state.news.push_back(news);
            self.runtime.wake();
        }
    }

    pub(super) fn ask(self: &Arc<Self>, ask: Ask) -> Result<Hold, &'static str> {
        let mut state = lock(&self.state);
        if state.is_in_step {
            return Err("a step's work is skipped on replay, so it cannot call, wait or take steps");
        }
        state.orders.push(Order::default());
        self.tell(&mut state, News::Asked(ask));
        Ok(Hold::Live(Arc::clone(self), state.orders.len() - 1))
    }

    pub(super) fn changed(&self, name: &str) -> bool {
        let mut state = lock(&self.state);
        if let Some(known) = state.changes.get(name) {
            return *known;
        }
        let index = state.orders.len();
        let is_stored = state.stored_changes.get(name).is_some_and(|indexes| indexes.contains(&index));
        let is_changed = is_stored || index >= state.stored && state.to_replay == 0;
        if is_changed && !state.is_in_step {
            state.orders.push(Order::default());
            self.tell(&mut state, News::Asked(Ask::Change(name.to_owned())));
        }
        if !state.is_in_step {
            state.changes.insert(name.to_owned(), is_changed);
        }
        is_changed
    }
}

impl Hold {
    pub fn known(given: impl IntoIterator<Item = Given>) -> Self {
        Self::Known(given.into_iter().map(Some).collect())
    }

    pub fn poll(&mut self, cx: &task::Context<'_>) -> Poll<Given> {
        let (channel, index) = match self {
            Self::Known(known) => {
                let next = known.pop_front();
                if let Some(None) = next {
                    cx.waker().wake_by_ref();
                }
                return next.flatten().map_or(Poll::Pending, Poll::Ready);
            }
            Self::Live(channel, index) => (&**channel, *index),
        };
        let mut state = lock(&channel.state);
        // An error would send a spawned task down a path that the run has not taken.
        if state.is_closed {
            return Poll::Pending;
        }
        let order = &mut state.orders[index];
        let Some(given) = order.given.take() else {
            if order.waker.replace(cx.waker().clone()).is_none() {
                channel.tell(&mut state, News::Awaited(index));
            }
            return Poll::Pending;
        };
        order.waker = None;
        if !matches!(given, Given::Go) {
            state.to_replay = state.to_replay.saturating_sub(1);
            channel.tell(&mut state, News::Taken(index));
        }
        Poll::Ready(given)
    }

    /// Polls a step's work.
    pub fn in_step<T>(&self, poll: impl FnOnce() -> T) -> T {
        let Self::Live(channel, _) = self else { return poll() };
        lock(&channel.state).is_in_step = true;
        let polled = poll();
        lock(&channel.state).is_in_step = false;
        polled
    }

    pub fn worked(&mut self, result: Result<String, ToolError>) {
        match self {
            Self::Live(channel, index) => channel.tell(&mut lock(&channel.state), News::Worked(*index, result)),
            Self::Known(known) => known.push_back(Some(result.map_or_else(
                |error| Given::Error(CallError::new(Status::Failed, error.message()).with_kind(error.kind())),
                |json| Given::Output(json, None),
            ))),
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Self::Live(channel, index) = self {
            let mut state = lock(&channel.state);
            let _waker = state.orders[*index].waker.take();
            channel.tell(&mut state, News::Dropped(*index));
            // A waker may own a task, and so more holds.
            drop(state);
        }
    }
}
