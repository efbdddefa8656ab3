use std::any::type_name;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};
use tokio::time::Instant;

use super::key::KeySeed;
use super::state::State;
use super::thread::Thread;
use crate::grants::Grants;
#[cfg(feature = "sandbox")]
use crate::sandbox::Sandbox;
use crate::sync::Signal;
use crate::{ToolError, ToolFailure};

/// What a tool knows about the attempt that it is serving. Clones are cheap and share it.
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

pub(crate) type Progress = Arc<dyn Fn(Value) + Send + Sync>;

/// What differs from one attempt to the next.
pub(crate) struct Attempt {
    pub environment: Arc<Environment>,
    pub iteration: u32,
    pub number: u32,
    pub deadline: Option<Instant>,
    pub key: KeySeed,
    pub progress: Option<Progress>,
}

/// What all calls of a run have in common.
#[derive(Clone, Default)]
#[repr(align(128))] // Keeps the reference counts of different threads' copies apart.
pub(crate) struct Environment {
    pub scope: String,
    pub agent_id: Option<String>,
    pub conversation_id: Option<String>,
    pub metadata: Map<String, Value>,
    pub state: State,
    /// Tells this run from all others if it has state or a sandbox of its own, which nothing can compare.
    pub private_to: Option<u64>,
    #[cfg(feature = "sandbox")]
    pub sandbox: Option<Sandbox>,
}

impl Context {
    /// Builds a context by hand, to test a tool without a runtime.
    pub fn builder() -> ContextBuilder {
        ContextBuilder {
            environment: Environment::default(),
            iteration: 1,
            attempt: 1,
            deadline: None,
            key: KeySeed::unique(),
            progress: None,
        }
    }

    #[inline]
    pub(crate) fn new(attempt: Attempt) -> Self {
        let (key, cancel, listens, thread) = Default::default();
        Self(Arc::new(Shared { attempt, key, cancel, listens, thread }))
    }

    fn environment(&self) -> &Environment {
        &self.0.attempt.environment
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
        if let Some(report) = &self.0.attempt.progress {
            report(update.into());
        }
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
            .field("agent_id", &self.agent_id())
            .field("conversation_id", &self.conversation_id())
            .field("iteration", &self.iteration())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}

/// Builds a [`Context`] by hand.
#[must_use]
pub struct ContextBuilder {
    environment: Environment,
    iteration: u32,
    attempt: u32,
    deadline: Option<Instant>,
    key: KeySeed,
    progress: Option<Progress>,
}

impl ContextBuilder {
    /// Adds a value for [`Context::state`] and `#[state]` parameters.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.environment.state.insert(value);
        self
    }

    /// Sets [`Context::scope`].
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.environment.scope = scope.into();
        self
    }

    /// Sets [`Context::agent_id`].
    pub fn agent_id(mut self, id: impl Into<String>) -> Self {
        self.environment.agent_id = Some(id.into());
        self
    }

    /// Sets [`Context::conversation_id`].
    pub fn conversation_id(mut self, id: impl Into<String>) -> Self {
        self.environment.conversation_id = Some(id.into());
        self
    }

    /// Adds an entry to [`Context::metadata`].
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.environment.metadata.insert(key.into(), value.into());
        self
    }

    /// Sets [`Context::sandbox`].
    #[cfg(feature = "sandbox")]
    pub fn sandbox(mut self, sandbox: Sandbox) -> Self {
        self.environment.sandbox = Some(sandbox);
        self
    }

    /// Sets [`Context::iteration`].
    pub fn iteration(self, iteration: u32) -> Self {
        Self { iteration, ..self }
    }

    /// Sets [`Context::attempt`].
    pub fn attempt(self, attempt: u32) -> Self {
        Self { attempt, ..self }
    }

    /// Sets [`Context::deadline`]. Only a runtime enforces it.
    pub fn deadline(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Sets [`Context::idempotency_key`], which is otherwise a fresh one.
    pub fn idempotency_key(self, key: impl AsRef<str>) -> Self {
        Self { key: KeySeed::Known(key.as_ref().into()), ..self }
    }

    /// Receives what the tool gives to [`Context::progress`].
    pub fn on_progress(self, receive: impl Fn(Value) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(receive)), ..self }
    }

    /// Makes the context.
    pub fn build(self) -> Context {
        let Self { environment, iteration, attempt: number, deadline, key, progress } = self;
        Context::new(Attempt { environment: Arc::new(environment), iteration, number, deadline, key, progress })
    }
}

impl fmt::Debug for ContextBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextBuilder").finish_non_exhaustive()
    }
}

#[cfg(feature = "sandbox")]
impl Environment {
    /// Why the sandbox does not let the tool start, if it does not.
    #[inline]
    pub fn objection(&self, tool: &super::Tool) -> Option<String> {
        self.sandbox.as_ref()?.objection(tool.name(), tool.effects())
    }

    pub fn grants(&self) -> Option<Grants> {
        self.sandbox.as_ref().map(Sandbox::grants)
    }

    /// Narrows the sandbox to the `earlier` grants. Fails with what it lacks.
    pub fn confine(&mut self, earlier: &Grants) -> Result<(), String> {
        self.sandbox = self.sandbox.as_ref().map(|sandbox| sandbox.within(earlier)).transpose()?;
        Ok(())
    }
}

#[cfg(not(feature = "sandbox"))]
impl Environment {
    pub fn objection(&self, _: &super::Tool) -> Option<String> {
        None
    }

    pub fn grants(&self) -> Option<Grants> {
        None
    }

    pub fn confine(&mut self, _: &Grants) -> Result<(), String> {
        Ok(())
    }
}
