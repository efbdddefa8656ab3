use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};
use tokio::time::Instant;

use super::environment::Environment;
use super::key::KeySeed;
use super::thread::Thread;
use super::transcript::Transcript;
#[cfg(feature = "sandbox")]
use crate::sandbox::Sandbox;
use crate::sync::Signal;
use crate::{ToolError, ToolFailure};

/// What a tool knows about the attempt that it is serving. Clones are cheap and share it.
///
/// A tool asks for it with `#[context]`, and every hook gets it. A unit test [builds one](Self::builder).
///
/// ```
/// use toolwright::{Context, tool};
///
/// /// Order a kettle.
/// #[tool(effects(write), idempotent)]
/// async fn order(#[context] context: &Context) -> String {
///     context.progress("asking the supplier");
///     format!("ordered for {} under the key {}", context.scope(), context.idempotency_key())
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let context = Context::builder().scope("acme").idempotency_key("k1").build();
/// assert_eq!(order(&context).await, "ordered for acme under the key k1");
/// # }
/// ```
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    attempt: Attempt,
    key: OnceLock<String>,
    cancel: Signal,
    /// The tool has looked at `cancel`, so it is worth giving it time to clean up.
    listens: AtomicBool,
    thread: Thread,
}

/// What differs from one attempt to the next.
pub(crate) struct Attempt {
    pub environment: Arc<Environment>,
    pub tool: Cow<'static, str>,
    pub call_id: Option<Arc<str>>,
    pub iteration: u32,
    pub number: u32,
    pub deadline: Option<Instant>,
    pub key: KeySeed,
    pub transcript: Transcript,
}

impl Context {
    #[inline]
    pub(crate) fn new(attempt: Attempt) -> Self {
        let (key, cancel, listens, thread) = Default::default();
        Self(Arc::new(Shared { attempt, key, cancel, listens, thread }))
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.0.attempt.environment
    }

    /// The tool's name as the run has it, with any prefix.
    pub fn tool(&self) -> &str {
        &self.0.attempt.tool
    }

    /// The provider's id for the call, if it gave one. Ids repeat, so it is no [idempotency key](Self::idempotency_key).
    pub fn call_id(&self) -> Option<&str> {
        self.0.attempt.call_id.as_deref()
    }

    /// The tenant that the run belongs to; empty if the host named none.
    pub fn scope(&self) -> &str {
        &self.environment().scope
    }

    /// The agent that made the call, if the host named it.
    pub fn agent_id(&self) -> Option<&str> {
        self.environment().agent_id.as_deref()
    }

    /// The conversation that the call belongs to, if the host named it.
    pub fn conversation_id(&self) -> Option<&str> {
        self.environment().conversation_id.as_deref()
    }

    /// Whatever else the host attached to the run.
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.environment().metadata
    }

    /// The turn of the run, counted from 1.
    pub fn iteration(&self) -> u32 {
        self.0.attempt.iteration
    }

    /// The attempt, counted from 1.
    pub fn attempt(&self) -> u32 {
        self.0.attempt.number
    }

    /// When this attempt times out.
    pub fn deadline(&self) -> Option<Instant> {
        self.0.attempt.deadline
    }

    /// A key that is the same for every attempt of this call, also after a restart, and differs
    /// for every other call and for the undo, as long as each task has its own run id. Give it to
    /// the system that makes the effect.
    pub fn idempotency_key(&self) -> &str {
        self.0.key.get_or_init(|| self.0.attempt.key.to_key())
    }

    /// The value of type `T`, or `Arc<T>`, that was given to the run or the runtime.
    pub fn state<T: Send + Sync + 'static>(&self) -> Result<&T, ToolFailure> {
        self.environment().state.get().ok_or_else(|| {
            let hint = format!("no state of type `{}`: pass one to `.state(..)`", type_name::<T>());
            ToolError::permanent("the tool is not set up").with_cause(hint).into_error()
        })
    }

    /// What the host allows tools to touch. With none set, nothing is restricted.
    #[cfg(feature = "sandbox")]
    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.environment().sandbox.as_ref()
    }

    /// Tells whoever follows the run's events how the work is going. It never waits for them.
    pub fn progress(&self, update: impl Into<Value>) {
        if let Some(follower) = &self.transcript().follower {
            follower.progress(update.into());
        }
    }

    /// Streams output, such as a program's, to whoever follows the run's events. Its end becomes
    /// part of the result if the attempt times out or is cancelled.
    ///
    /// A chunk may end anywhere, also inside a character or a secret. This waits for a reader that
    /// keeps up, and at most a second for one that does not, which then gets a mark of the gap.
    pub async fn write(&self, chunk: impl AsRef<[u8]>) {
        self.transcript().write(chunk.as_ref()).await;
    }

    /// [`write`](Self::write) for a plain `fn`.
    ///
    /// # Panics
    ///
    /// If it is called from async code, or outside a tokio runtime.
    pub fn write_blocking(&self, chunk: impl AsRef<[u8]>) {
        tokio::runtime::Handle::current().block_on(self.write(chunk));
    }

    /// As much of the end of what was [written](Self::write) as a model is shown, after a mark of what
    /// came before it. Return it, so as not to keep a copy that grows without bound.
    pub fn written(&self) -> String {
        self.transcript().end()
    }

    /// Whether the attempt has timed out or been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.listens.store(true, Ordering::Relaxed);
        self.0.cancel.is_raised()
    }

    /// Waits until the attempt times out or is cancelled. A tool that listens gets the runtime's
    /// grace period to clean up before its future is dropped.
    pub async fn cancelled(&self) {
        self.0.listens.store(true, Ordering::Relaxed);
        self.0.cancel.raised().await;
    }

    /// Signals cancellation to the tool, as a timeout would.
    pub fn cancel(&self) {
        self.0.cancel.raise();
    }

    /// The attempt is over: what runs is told to stop, and what has not begun never will.
    pub(crate) fn end(&self) {
        self.0.thread.withdraw();
        self.cancel();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.0.cancel.is_raised()
    }

    #[inline]
    pub(crate) fn transcript(&self) -> &Transcript {
        &self.0.attempt.transcript
    }

    pub(crate) fn thread(&self) -> &Thread {
        &self.0.thread
    }

    pub(crate) fn is_listening(&self) -> bool {
        self.0.listens.load(Ordering::Relaxed)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("tool", &self.tool())
            .field("agent_id", &self.agent_id())
            .field("conversation_id", &self.conversation_id())
            .field("iteration", &self.iteration())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}
