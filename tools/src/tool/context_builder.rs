use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use tokio::time::Instant;

use super::context::{Attempt, Context};
use super::environment::Environment;
use super::key::KeySeed;
use super::transcript::{Follower, Transcript};
use crate::Limits;
#[cfg(feature = "sandbox")]
use crate::sandbox::Sandbox;

impl Context {
    /// Builds a context by hand, to test a tool without a runtime.
    pub fn builder() -> ContextBuilder {
        let (deadline, tool, call_id, receivers) = Default::default();
        let environment = Environment { is_made_by_hand: true, ..Environment::default() };
        ContextBuilder {
            environment,
            iteration: 1,
            attempt: 1,
            deadline,
            key: KeySeed::unique(),
            tool,
            call_id,
            receivers,
        }
    }
}

#[derive(Default)]
struct Receivers {
    progress: Option<Box<dyn Fn(Value) + Send + Sync>>,
    output: Option<Box<dyn Fn(String) + Send + Sync>>,
}

impl Follower for Receivers {
    fn progress(&self, update: Value) {
        if let Some(receive) = &self.progress {
            receive(update);
        }
    }

    fn output(&self, text: &str) {
        if let Some(receive) = &self.output {
            receive(text.to_owned());
        }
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
    tool: String,
    call_id: Option<String>,
    receivers: Receivers,
}

impl ContextBuilder {
    /// Adds a value for [`Context::state`] and `#[state]` parameters.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.environment.state.insert(value);
        self
    }

    #[allow(dead_code, reason = "for the command line")]
    pub(crate) fn in_environment(self, environment: Environment) -> Self {
        Self { environment, ..self }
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

    /// Sets [`Context::tool`].
    pub fn tool(self, name: impl Into<String>) -> Self {
        Self { tool: name.into(), ..self }
    }

    /// Sets [`Context::call_id`].
    pub fn call_id(self, id: impl Into<String>) -> Self {
        Self { call_id: Some(id.into()), ..self }
    }

    /// Receives what the tool gives to [`Context::progress`].
    pub fn on_progress(mut self, receive: impl Fn(Value) + Send + Sync + 'static) -> Self {
        self.receivers.progress = Some(Box::new(receive));
        self
    }

    /// Receives what the tool gives to [`Context::write`].
    pub fn on_output(mut self, receive: impl Fn(String) + Send + Sync + 'static) -> Self {
        self.receivers.output = Some(Box::new(receive));
        self
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Makes the context.
    pub fn build(self) -> Context {
        let Self { environment, iteration, attempt: number, deadline, key, tool, call_id, receivers } = self;
        let (environment, tool) = (Arc::new(environment), tool.into());
        let transcript = Transcript::new(Some(Arc::new(receivers)), Limits::default().output_chars);
        Context::new(Attempt {
            environment,
            tool,
            call_id: call_id.map(Into::into),
            iteration,
            number,
            deadline,
            key,
            transcript,
        })
    }
}

impl fmt::Debug for ContextBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextBuilder").finish_non_exhaustive()
    }
}
