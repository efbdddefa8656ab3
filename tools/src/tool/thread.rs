//! The thread of a plain `fn`, which cannot be stopped and so may outlive its attempt.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::key::random;
use crate::sync::lock;

/// The threads of this process that have outlived their attempts, and when each returned.
static OUTLIVING: Mutex<BTreeMap<u64, Option<Instant>>> = Mutex::new(BTreeMap::new());
static PROCESS: LazyLock<u64> = LazyLock::new(random);
/// Far longer than any request of a thread that has returned can be on its way.
const REMEMBERED_FOR: Duration = Duration::from_hours(24);

/// The blocking work of one attempt. One lock decides between its start and the attempt's end.
#[derive(Default)]
pub(crate) struct Thread(Mutex<State>);

#[derive(Default)]
struct State {
    was_queued: bool,
    may_have_acted: bool,
    is_withdrawn: bool,
    running: u32,
    /// Dropped when the work returns.
    held: Vec<Box<dyn Send>>,
}

/// What became of the thread when its attempt was given up.
pub(crate) enum ThreadFate {
    /// The tool is async, or its thread has returned.
    None,
    NeverStarted,
    RunsOn(ThreadName),
}

/// Names a thread that outlived its attempt. It is stored with the call's ending.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct ThreadName {
    process: u64,
    thread: u64,
}

struct Listed(u64);

impl Drop for Listed {
    fn drop(&mut self) {
        let mut outliving = lock(&OUTLIVING);
        outliving.retain(|_, returned| returned.is_none_or(|at| at.elapsed() < REMEMBERED_FOR));
        outliving.insert(self.0, Some(Instant::now()));
    }
}

/// Marks the work as returned, also after a panic.
struct Returns<'a>(&'a Thread);

impl Drop for Returns<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        state.running -= 1;
        if state.running == 0 {
            state.held.clear();
        }
    }
}

impl Thread {
    pub fn queue(&self) {
        lock(&self.0).was_queued = true;
    }

    /// The attempt does more than its blocking work, so it may act although that never starts.
    pub fn mark_as_nested(&self) {
        lock(&self.0).may_have_acted = true;
    }

    /// Runs the queued work, unless its attempt has ended meanwhile.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let mut state = lock(&self.0);
        if state.is_withdrawn {
            return None;
        }
        (state.running, state.may_have_acted) = (state.running + 1, true);
        drop(state);
        let _returns = Returns(self);
        Some(work())
    }

    /// Keeps work that has not begun from ever beginning.
    pub fn withdraw(&self) {
        lock(&self.0).is_withdrawn = true;
    }

    /// Drops `held` once no work is running.
    pub fn hold(&self, held: impl Send + 'static) {
        let mut state = lock(&self.0);
        if state.running > 0 {
            state.held.push(Box::new(held));
        }
    }

    pub fn fate(&self) -> ThreadFate {
        let mut state = lock(&self.0);
        if state.running > 0 {
            let name = ThreadName { process: *PROCESS, thread: random() };
            lock(&OUTLIVING).insert(name.thread, None);
            state.held.push(Box::new(Listed(name.thread)));
            ThreadFate::RunsOn(name)
        } else if state.was_queued && state.is_withdrawn && !state.may_have_acted {
            ThreadFate::NeverStarted
        } else {
            ThreadFate::None
        }
    }
}

impl ThreadName {
    /// A thread of a worker, which no caller can see.
    pub const REMOTE: Self = Self { process: 0, thread: 0 };

    /// How long ago the thread returned. `None` if it has not, or is another process's, of which nobody here can tell.
    pub fn returned_for(self) -> Option<Duration> {
        let outliving = (self.process == *PROCESS).then(|| lock(&OUTLIVING))?;
        outliving.get(&self.thread).map_or(Some(REMEMBERED_FOR), |returned| returned.map(|at| at.elapsed()))
    }

    /// Whether it is known to be running.
    pub fn is_running(self) -> bool {
        self.process == *PROCESS && self.returned_for().is_none()
    }
}
