//! A tool's definition: its schemas, functions and settings.

mod adapt;
mod around;
mod builder;
mod composed;
mod context;
mod context_builder;
mod environment;
mod freeform;
mod function_error;
pub(crate) mod hooks;
mod icon;
mod key;
mod names;
mod narrow;
mod origin;
mod retry;
mod schemas;
mod set;
mod state;
mod thread;
mod transcript;

use std::any::TypeId;
use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::sync::Semaphore;

pub use self::around::{Next, Returned};
pub use self::builder::ToolBuilder;
pub use self::composed::IntoTools;
pub(crate) use self::context::Attempt;
pub use self::context::Context;
pub use self::context_builder::ContextBuilder;
pub(crate) use self::environment::Environment;
pub use self::freeform::{Freeform, Grammar};
pub(crate) use self::function_error::FunctionError;
pub use self::hooks::Reconciled;
pub(crate) use self::hooks::{Hooks, Pending};
pub use self::icon::Icon;
pub(crate) use self::key::{KeySeed, unique_serial, unique_token};
pub(crate) use self::origin::Origin;
pub use self::retry::{Backoff, Retry};
pub(crate) use self::schemas::{Schemas, list_problems};
pub(crate) use self::set::Resolved;
pub use self::set::{BuildError, ToolSet};
pub(crate) use self::state::StateKey;
pub(crate) use self::thread::{ThreadFate, ThreadName};
pub(crate) use self::transcript::{Follower, Mask, PIECE_BYTES, Transcript};
use crate::effect::Effects;
use crate::{Effect, Limits, ToolError};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Something that a model can call. `#[tool]` makes one from a function. Clones are cheap.
#[derive(Clone)]
pub struct Tool(Arc<Definition>);

#[derive(Clone)]
struct Definition {
    settings: Settings,
    hooks: Hooks,
    schemas: Arc<Schemas>,
    permits: Option<Arc<Semaphore>>,
    identity: Identity,
    was_advised: Arc<AtomicBool>,
    narrowed: Narrowed,
}

/// Tells tools of one name apart, since each may act for another user.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    /// A `#[tool]` function, which holds nothing and so is the same however often it is made.
    Function(TypeId),
    Instance(u64),
}

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub name: Cow<'static, str>,
    /// The names that it had before each prefix, its server's among them.
    pub former_names: Vec<String>,
    pub description: Cow<'static, str>,
    pub version: Option<Cow<'static, str>>,
    pub title: Option<Cow<'static, str>>,
    pub icons: Vec<Icon>,
    pub meta: Map<String, Value>,
    pub freeform: Option<Freeform>,
    pub timeout: Option<Duration>,
    pub timeout_for: Option<OfArguments<Option<Duration>>>,
    pub retry: Retry,
    /// What the tool states itself, so that no runtime's default replaces it.
    pub own: Defaults,
    pub effects: Vec<Effect>,
    pub effects_for: Option<OfArguments<Vec<Effect>>>,
    pub destructive: Option<bool>,
    pub repeatable: bool,
    pub on_demand: bool,
    /// It is the tool that finds those which are on demand.
    pub searches: bool,
    /// Someone else supplies its result, within this time if there is a limit.
    pub external: Option<Option<Duration>>,
    pub resumable: bool,
    pub uses: ToolSet,
    pub rollback_on_failure: bool,
    pub output_type: Option<TypeId>,
    pub idempotent: bool,
    pub irreversible: bool,
    pub approval: bool,
    pub cache_ttl: Option<Duration>,
    pub ends_run: bool,
    /// It is a plain `fn`, so an attempt that is given up may run on.
    pub blocks: bool,
    /// The output is text, a truth value or a whole number under its own schema, so checking it could find nothing.
    pub output_always_fits: bool,
    pub concurrent: bool,
    pub max_concurrency: Option<usize>,
    pub max_output: Option<usize>,
    pub tags: Vec<String>,
    pub requires: Vec<StateKey>,
    pub origin: Option<Arc<dyn Origin>>,
    /// Mistakes that the builder has seen.
    pub faults: Vec<String>,
}

/// The settings that a runtime may give to tools which state none. `None` is not stated.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Defaults {
    pub timeout: Option<Option<Duration>>,
    pub retry: Option<Retry>,
}

/// Gives the default of `T` for arguments that do not decode, and after a panic.
pub(crate) type OfArguments<T> = Arc<dyn Fn(&str) -> T + Send + Sync>;

/// A copy of the tool for each part of its effects, made when the first is needed.
#[derive(Default)]
struct Narrowed(OnceLock<Vec<(Effects, Tool)>>);

impl Clone for Narrowed {
    /// A definition is cloned to be changed, which would outdate the copies.
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Tool {
    /// Makes one attempt without a runtime, for unit tests. It checks both schemas and runs
    /// `validate` and `verify`; there is no repair, policy, timeout, retry or record.
    pub async fn call(&self, arguments: Value, context: &Context) -> Result<Value, ToolError> {
        let Definition { hooks, schemas, .. } = &*self.0;
        context.thread().mark_as_nested();
        let text = arguments.to_string();
        let input = schemas
            .admit(&text, &Limits::default(), false)
            .map_err(|rejected| ToolError::permanent(list_problems("invalid arguments", &rejected.problems)))?
            .text;
        if let Some(validate) = &hooks.validate {
            validate(&input, context.clone()).await.map_err(FunctionError::into_error)?;
        }
        let output = (hooks.run)(&input, context.clone()).await.map_err(FunctionError::into_error)?;
        schemas
            .check_output(&output)
            .map_err(|problems| ToolError::permanent(list_problems("invalid output", &problems)))?;
        if let Some(verify) = &hooks.verify {
            verify(&input, &output, context.clone()).await.map_err(FunctionError::into_error)?;
        }
        Ok(serde_json::from_str(&output.json)?)
    }

    /// The name that the model calls.
    pub fn name(&self) -> &str {
        &self.0.settings.name
    }

    /// What the model is told about the tool.
    pub fn description(&self) -> &str {
        &self.0.settings.description
    }

    /// The name for people, if it has one.
    pub fn title(&self) -> Option<&str> {
        self.0.settings.title.as_deref()
    }

    /// The pictures that a client may show beside it.
    pub fn icons(&self) -> &[Icon] {
        &self.0.settings.icons
    }

    /// What MCP clients get as its `_meta`.
    pub fn meta(&self) -> &Map<String, Value> {
        &self.0.settings.meta
    }

    /// Its one text argument and that text's grammar, if it takes text in place of JSON.
    pub fn freeform(&self) -> Option<&Freeform> {
        self.0.settings.freeform.as_ref()
    }

    /// The version, if one was declared.
    pub fn version(&self) -> Option<&str> {
        self.0.settings.version.as_deref()
    }

    /// The JSON Schema that arguments must fit.
    pub fn input_schema(&self) -> &Value {
        self.0.schemas.input_json()
    }

    /// The JSON Schema that the output must fit. A tool that returns [`Output`](crate::Output) has none unless given one.
    pub fn output_schema(&self) -> Option<&Value> {
        self.0.schemas.output_json()
    }

    /// The limit on each attempt.
    pub fn timeout(&self) -> Option<Duration> {
        self.0.settings.timeout
    }

    /// The retry policy, with defaults filled in.
    pub fn retry(&self) -> Retry {
        self.0.settings.retry
    }

    /// The declared and implied effects; empty if they are undeclared.
    pub fn effects(&self) -> &[Effect] {
        &self.0.settings.effects
    }

    /// Whether the tool reads, and neither writes nor executes.
    pub fn is_read_only(&self) -> bool {
        Effect::are_read_only(self.effects())
    }

    /// Whether a call may be repeated under the same idempotency key.
    pub fn is_idempotent(&self) -> bool {
        self.0.settings.idempotent
    }

    /// Whether the effect was declared impossible to undo.
    pub fn is_irreversible(&self) -> bool {
        self.0.settings.irreversible
    }

    /// Whether a call may destroy something. Unless the tool says, it may if it writes and has no undo.
    pub fn is_destructive(&self) -> bool {
        !self.is_read_only() && self.0.settings.destructive.unwrap_or(!self.can_compensate())
    }

    /// Whether an agent may make the same call any number of times.
    pub fn is_repeatable(&self) -> bool {
        self.0.settings.repeatable
    }

    /// Whether a model is shown the tool only once a [search](crate::search) has found it.
    pub fn is_on_demand(&self) -> bool {
        self.0.settings.on_demand
    }

    pub(crate) fn searches(&self) -> bool {
        self.0.settings.searches
    }

    /// Whether the tool has an undo.
    pub fn can_compensate(&self) -> bool {
        self.0.hooks.compensate.is_some()
    }

    /// Whether the tool can find out what became of a lost call.
    pub fn can_reconcile(&self) -> bool {
        self.0.hooks.reconcile.is_some()
    }

    /// Whether the tool asks for approval, for all calls or for some.
    pub(crate) fn asks_approval(&self) -> bool {
        self.0.settings.approval || self.0.hooks.approval_if.is_some()
    }

    /// How long a result is reused, if the tool is cacheable.
    pub(crate) fn cache_ttl(&self) -> Option<Duration> {
        self.0.settings.cache_ttl
    }

    /// Whether success ends the agent loop.
    pub fn ends_run(&self) -> bool {
        self.0.settings.ends_run
    }

    /// Whether calls may overlap with others of their turn: it is read-only or `concurrent`.
    pub(crate) fn is_concurrent(&self) -> bool {
        self.0.settings.concurrent || self.is_read_only()
    }

    /// The cap on attempts that run at once.
    pub fn max_concurrency(&self) -> Option<usize> {
        self.0.settings.max_concurrency
    }

    /// The tool's own limit on characters shown to the model.
    pub fn max_output(&self) -> Option<usize> {
        self.0.settings.max_output
    }

    /// The labels.
    pub fn tags(&self) -> &[String] {
        &self.0.settings.tags
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// Its name, and those that it had before each prefix.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.settings().former_names.iter().map(String::as_str).chain([self.name()])
    }

    pub(crate) fn hooks(&self) -> &Hooks {
        &self.0.hooks
    }

    pub(crate) fn schemas(&self) -> &Schemas {
        &self.0.schemas
    }

    pub(crate) fn identity(&self) -> Identity {
        self.0.identity
    }

    /// True once for each tool, so that the log advises its author once.
    pub(crate) fn take_first_advice(&self) -> bool {
        !self.0.was_advised.swap(true, Ordering::Relaxed)
    }

    pub(crate) fn permits(&self) -> Option<&Arc<Semaphore>> {
        self.0.permits.as_ref()
    }

    /// The same tool with functions that run in another process, where its state is too.
    #[allow(dead_code, reason = "for tools that stand in for remote ones")]
    pub(crate) fn running_elsewhere(&self, origin: Arc<dyn Origin>, hooks: Hooks) -> Self {
        self.changed(|definition| {
            (definition.hooks, definition.identity) = (hooks, Identity::Instance(unique_serial()));
            definition.settings.requires.clear();
            definition.settings.output_always_fits = false;
            definition.settings.origin = Some(origin);
        })
    }

    /// The same tool, counted against a `max_concurrency` that it shares.
    #[allow(dead_code, reason = "for tools that stand in for remote ones")]
    pub(crate) fn with_permits(&self, permits: Arc<Semaphore>) -> Self {
        self.changed(|definition| definition.permits = Some(permits))
    }

    fn renamed(&self, name: String) -> Self {
        self.changed(|Definition { settings, .. }| {
            settings.former_names.push(self.name().to_owned());
            settings.name = name.into();
        })
    }

    fn changed(&self, change: impl FnOnce(&mut Definition)) -> Self {
        let mut definition = Definition::clone(&self.0);
        change(&mut definition);
        Self(Arc::new(definition))
    }

    /// What is wrong with the definition itself.
    pub(crate) fn faults(&self) -> impl Iterator<Item = String> {
        let checks = [
            (!names::is_legal(self.name()), "a name has 1 to 256 characters and no control character"),
            (self.cache_ttl().is_some() && !self.is_read_only(), "a cacheable tool cannot write or execute"),
            (self.is_irreversible() && self.can_compensate(), "it is irreversible and has an undo: keep one"),
            (self.retry().max_attempts == 0, "`max_attempts` counts the first attempt, so it is at least 1"),
            (self.max_concurrency() == Some(0), "`max_concurrency` is at least 1"),
            (self.timeout() == Some(Duration::ZERO), "a timeout of zero lets nothing run: use `None` for no limit"),
            (
                self.settings().effects_for.is_some() && self.effects().len() < 2,
                "`effects_for` chooses among the declared effects: declare all that any call may have",
            ),
            (
                self.freeform().is_some_and(|freeform| !freeform.fits(self.input_schema())),
                "a freeform tool's input has one property, which is required text",
            ),
        ];
        let failed = checks.into_iter().filter(|(failed, _)| *failed).map(|(_, fault)| fault.to_owned());
        let of_the_type = self.0.hooks.decoder.faults().iter().map(|problem| format!("input type: {problem}"));
        failed
            .chain(self.settings().faults.clone())
            .chain(self.faults_of_composition())
            .chain(self.0.schemas.faults())
            .chain(of_the_type)
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name())
            .field("effects", &self.effects())
            .field("timeout", &self.timeout())
            .finish_non_exhaustive()
    }
}
