//! The thread of a plain `fn`, which cannot be stopped and so may outlive its attempt.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex};

use serde::{Deserialize, Serialize};

use super::key::random;
use crate::sync::lock;

/// The threads of this process that have outlived their attempts and are still running.
static OUTLIVING: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
static PROCESS: LazyLock<u64> = LazyLock::new(random);

/// The thread of one attempt. One lock decides between its start and the attempt's end.
#[derive(Default)]
pub(crate) struct Thread(Mutex<State>);

#[derive(Default)]
enum State {
    /// The tool is async, or its thread has returned.
    #[default]
    None,
    Queued,
    Withdrawn,
    Running(Vec<Box<dyn Send>>),
}

/// What became of the thread when its attempt was given up.
pub(crate) enum ThreadFate {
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
        lock(&OUTLIVING).remove(&self.0);
    }
}

/// Marks the thread as returned, also after a panic.
struct Returns<'a>(&'a Thread);

impl Drop for Returns<'_> {
    fn drop(&mut self) {
        let _held = std::mem::take(&mut *lock(&self.0.0));
    }
}

impl Thread {
    pub fn queue(&self) {
        *lock(&self.0) = State::Queued;
    }

    /// Runs the queued work, unless its attempt has ended meanwhile.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        match &mut *lock(&self.0) {
            state @ State::Queued => *state = State::Running(Vec::new()),
            _ => return None,
        }
        let _returns = Returns(self);
        Some(work())
    }

    /// Keeps work that has not begun from ever beginning. Work that has keeps `held` until it returns.
    pub fn abandon(&self, held: impl Send + 'static) -> ThreadFate {
        match &mut *lock(&self.0) {
            State::None => ThreadFate::None,
            state @ (State::Queued | State::Withdrawn) => {
                *state = State::Withdrawn;
                ThreadFate::NeverStarted
            }
            State::Running(kept) => {
                let name = ThreadName { process: *PROCESS, thread: random() };
                lock(&OUTLIVING).insert(name.thread);
                kept.push(Box::new((held, Listed(name.thread))));
                ThreadFate::RunsOn(name)
            }
        }
    }
}

impl ThreadName {
    /// `None` for a thread of another process, of which nobody here can tell.
    pub fn is_running(self) -> Option<bool> {
        (self.process == *PROCESS).then(|| lock(&OUTLIVING).contains(&self.thread))
    }
}
