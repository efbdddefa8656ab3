use std::any::TypeId;
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::key::unique_serial;
use super::schemas::Schemas;
use super::state::StateKey;
use super::{DEFAULT_TIMEOUT, Definition, Identity, Reconciled, Retry, Settings, Tool, adapt, hooks, narrow};
use crate::schema::Decoder;
use crate::{Context, Effect, Freeform, Icon, ToolError, ToolOutput};

/// Builds a [`Tool`] with arguments `A` and output `O`. Each method is a key of `#[tool]`.
///
/// Hooks get owned values, decoded from what was recorded, so they work after a restart.
/// Mistakes such as a bad schema are reported, all at once, by
/// [`RuntimeBuilder::build`](crate::RuntimeBuilder::build).
#[must_use]
pub struct ToolBuilder<A, O> {
    pub(super) draft: Box<Draft>,
    /// Whether an output is the same when it is read back from its JSON, as far as anyone can tell.
    pub(super) reads_back: fn(&O) -> bool,
    pub(super) types: PhantomData<fn(A) -> O>,
}

/// The builder without its types, so that little code is generated for each tool.
pub(super) struct Draft {
    pub settings: Settings,
    pub hooks: hooks::Hooks,
    /// Of the type that new hooks take.
    pub decoder: Arc<Decoder>,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    pub is_output_derived: bool,
    pub identity: Option<Identity>,
    /// Those of the tool that this adapts, since both run one function.
    pub permits: Option<Arc<Semaphore>>,
}

impl Tool {
    /// Starts a tool without the macro. The schemas come from `A` and `O`; for schemas known only
    /// at run time, take a [`Value`] and give them to the builder.
    ///
    /// ```
    /// use serde_json::{Value, json};
    /// use toolwright::{Effect, Tool};
    ///
    /// let echo = Tool::builder("echo", "Repeat a word.", |args: Value, _| async move {
    ///     Ok(args["word"].clone())
    /// })
    /// .input_schema(json!({ "type": "object", "properties": { "word": { "type": "string" } } }))
    /// .effects([Effect::Read])
    /// .build();
    /// assert!(echo.is_read_only());
    /// ```
    pub fn builder<A, O, F>(
        name: impl Into<Cow<'static, str>>,
        description: impl Into<Cow<'static, str>>,
        run: impl Fn(A, Context) -> F + Send + Sync + 'static,
    ) -> ToolBuilder<A, O>
    where
        A: DeserializeOwned + JsonSchema,
        O: ToolOutput,
        F: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        ToolBuilder::new(name.into(), description.into(), run, O::schema(), |_| true)
    }

    /// Starts a copy with other settings or hooks, for a tool that someone else defined. It keeps
    /// the checks that the tool has: a `validate`, `approval_if` or `verify` is added to them.
    pub fn to_builder(&self) -> ToolBuilder<Value, Value> {
        let draft = Draft {
            settings: self.0.settings.clone(),
            hooks: self.0.hooks.clone(),
            decoder: Arc::new(Decoder::of::<Value>().0),
            input_schema: self.schemas().input_as_given().clone(),
            output_schema: self.output_schema().cloned(),
            is_output_derived: self.schemas().is_output_derived,
            identity: None,
            permits: self.0.permits.clone(),
        };
        ToolBuilder { draft: Box::new(draft), reads_back: |_| true, types: PhantomData }
    }
}

impl Draft {
    pub fn new(
        name: Cow<'static, str>,
        description: Cow<'static, str>,
        hooks: hooks::Hooks,
        input_schema: Value,
        output_schema: Option<Value>,
    ) -> Box<Self> {
        let settings = Settings { name, description, timeout: Some(DEFAULT_TIMEOUT), ..Settings::default() };
        let decoder = hooks.decoder.clone();
        Box::new(Self {
            settings,
            hooks,
            decoder,
            input_schema,
            output_schema,
            is_output_derived: true,
            identity: None,
            permits: None,
        })
    }

    fn finish(self) -> Tool {
        let Self {
            mut settings,
            mut hooks,
            decoder: _,
            input_schema,
            output_schema,
            is_output_derived,
            identity,
            permits,
        } = self;
        if settings.resumable {
            settings.compose();
        }
        if hooks.compensate.is_some() || settings.irreversible {
            settings.effects.push(Effect::Write);
        }
        if settings.cache_ttl.is_some() {
            settings.effects.push(Effect::Read);
        }
        settings.effects.sort();
        settings.effects.dedup();
        let new_permits = |cap: usize| Arc::new(Semaphore::new(cap.min(Semaphore::MAX_PERMITS)));
        let permits = permits.or_else(|| settings.max_concurrency.map(new_permits));
        let schemas = Arc::new(Schemas::compile(input_schema, output_schema, is_output_derived));
        if schemas.output_has_secrets() {
            adapt::mark_secrets(&mut hooks, &schemas);
        }
        let identity = identity.unwrap_or_else(|| Identity::Instance(unique_serial()));
        let (was_advised, narrowed) = Default::default();
        Tool(Arc::new(Definition { settings, hooks, schemas, permits, identity, was_advised, narrowed }))
    }
}

fn is_scalar(output: TypeId) -> bool {
    macro_rules! ids {
        ($($scalar:ty),*) => { [$(TypeId::of::<$scalar>()),*] };
    }
    ids!(String, bool, (), i8, i16, i32, i64, isize, u8, u16, u32, u64, usize).contains(&output)
}

impl<A, O> ToolBuilder<A, O> {
    pub(crate) fn new<F>(
        name: Cow<'static, str>,
        description: Cow<'static, str>,
        run: impl Fn(A, Context) -> F + Send + Sync + 'static,
        output_schema: Option<Value>,
        reads_back: fn(&O) -> bool,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        O: Serialize + Send + 'static,
        F: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        let (decoder, input_schema) = Decoder::of::<A>();
        let decoder = Arc::new(decoder);
        let run = hooks::on_input(decoder.clone(), run, move |output| hooks::encode(output, reads_back));
        let hooks = hooks::Hooks::new(run, decoder);
        let mut draft = Draft::new(name, description, hooks, input_schema, output_schema);
        draft.settings.output_always_fits = is_scalar(TypeId::of::<O>());
        draft.settings.output_type = Some(TypeId::of::<O>());
        Self { draft, reads_back, types: PhantomData }
    }

    pub(crate) fn identity(mut self, identity: Option<Identity>) -> Self {
        self.draft.identity = identity;
        self
    }

    /// Replaces the name.
    pub fn name(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.draft.settings.name = name.into();
        self
    }

    /// Replaces the description.
    pub fn description(mut self, description: impl Into<Cow<'static, str>>) -> Self {
        self.draft.settings.description = description.into();
        self
    }

    /// Sets the name for people, which MCP clients show.
    pub fn title(mut self, title: impl Into<Cow<'static, str>>) -> Self {
        self.draft.settings.title = Some(title.into());
        self
    }

    /// Adds pictures that MCP clients may show beside the tool.
    pub fn icons(mut self, icons: impl IntoIterator<Item = impl Into<Icon>>) -> Self {
        self.draft.settings.icons.extend(icons.into_iter().map(Into::into));
        self
    }

    /// Adds the members of an object to what MCP clients get as the tool's `_meta`.
    pub fn meta(mut self, meta: impl Serialize) -> Self {
        match serde_json::to_value(meta) {
            Ok(Value::Object(members)) => self.draft.settings.meta.extend(members),
            _ => self.draft.settings.faults.push("`meta` takes a JSON object".into()),
        }
        self
    }

    /// Makes the tool take plain text where the provider has such tools. Its input must be one required string.
    pub fn freeform(mut self, freeform: Freeform) -> Self {
        self.draft.settings.freeform = Some(freeform);
        self
    }

    /// Uses this JSON Schema in place of the one derived from `A`.
    pub fn input_schema(mut self, schema: Value) -> Self {
        self.draft.input_schema = schema;
        self
    }

    /// Uses this JSON Schema in place of the one derived from `O`.
    pub fn output_schema(mut self, schema: Value) -> Self {
        (self.draft.output_schema, self.draft.is_output_derived) = (Some(schema), false);
        self.draft.settings.output_always_fits = false;
        self
    }

    /// Limits each attempt, and each hook; `None` lifts the limit. Without this it is the
    /// [runtime's](crate::RuntimeBuilder::default_timeout), or else 30 seconds.
    pub fn timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        let (settings, limit) = (&mut self.draft.settings, limit.into());
        (settings.timeout, settings.own.timeout) = (limit, Some(limit));
        self
    }

    /// Sets how often and how soon a call is tried again. Which failures are depends on the effects.
    pub fn retry(mut self, retry: Retry) -> Self {
        (self.draft.settings.retry, self.draft.settings.own.retry) = (retry, Some(retry));
        self
    }

    /// Declares what the tool does to the world, in place of any earlier declaration and `effects_for`.
    pub fn effects(mut self, effects: impl IntoIterator<Item = Effect>) -> Self {
        self.draft.settings.effects_for.take_if(|_| !self.draft.settings.effects.is_empty());
        self.draft.settings.effects = effects.into_iter().collect();
        self
    }

    /// Declares that repeating a call, or its undo, with the same idempotency key changes nothing more.
    pub fn idempotent(mut self) -> Self {
        self.draft.settings.idempotent = true;
        self
    }

    /// Declares that the effect cannot be undone. Implies [`Effect::Write`].
    pub fn irreversible(mut self) -> Self {
        self.draft.settings.irreversible = true;
        self
    }

    /// Tells MCP clients whether a write may destroy something, or only adds.
    pub fn destructive(mut self, destructive: bool) -> Self {
        self.draft.settings.destructive = Some(destructive);
        self
    }

    /// Lets an agent make the same call any number of times, as for a key press.
    pub fn repeatable(mut self) -> Self {
        self.draft.settings.repeatable = true;
        self
    }

    /// Hides the tool from a model until a [search](crate::search) has found it.
    pub fn on_demand(mut self) -> Self {
        self.draft.settings.on_demand = true;
        self
    }

    /// Makes every call wait for a yes.
    pub fn approval(mut self) -> Self {
        self.draft.settings.approval = true;
        self
    }

    /// Reuses a successful result for five minutes. Implies [`Effect::Read`].
    pub fn cacheable(self) -> Self {
        self.cacheable_for(Duration::from_secs(300))
    }

    /// Reuses a successful result for `ttl`. Implies [`Effect::Read`].
    pub fn cacheable_for(mut self, ttl: Duration) -> Self {
        self.draft.settings.cache_ttl = Some(ttl);
        self
    }

    /// Makes a successful call end the agent loop.
    pub fn ends_run(mut self) -> Self {
        self.draft.settings.ends_run = true;
        self
    }

    /// Lets calls overlap with others of their turn although the tool is not read-only.
    pub fn concurrent(mut self) -> Self {
        self.draft.settings.concurrent = true;
        self
    }

    /// Caps the attempts that run at once, across all runs that share this tool or its clones.
    pub fn max_concurrency(mut self, cap: usize) -> Self {
        (self.draft.settings.max_concurrency, self.draft.permits) = (Some(cap), None);
        self
    }

    /// Sets how many characters of a result the model sees, in place of the runtime's limit.
    pub fn max_output(mut self, characters: usize) -> Self {
        self.draft.settings.max_output = Some(characters);
        self
    }

    /// Adds labels for policy rules, filters and cache invalidation.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.draft.settings.tags.extend(tags.into_iter().map(Into::into));
        self
    }

    /// Sets the version. Calls recorded under another one are neither repeated nor undone.
    pub fn version(mut self, version: impl Into<Cow<'static, str>>) -> Self {
        self.draft.settings.version = Some(version.into());
        self
    }

    /// Declares that the tool reads `T` from [`Context::state`], so that its absence is found early.
    pub fn requires_state<T: Send + Sync + 'static>(mut self) -> Self {
        self.draft.settings.requires.push(StateKey::of::<T>());
        self
    }

    pub(crate) fn settings_mut(&mut self) -> &mut Settings {
        &mut self.draft.settings
    }

    pub(crate) fn input_schema_mut(&mut self) -> &mut Value {
        &mut self.draft.input_schema
    }

    /// Makes the tool.
    pub fn build(self) -> Tool {
        self.draft.finish()
    }
}

impl<A: DeserializeOwned, O> ToolBuilder<A, O> {
    /// Narrows the declared effects for one call. Policy, sandbox, overlap, retry, doubt and rollback
    /// use the result. If it is empty or has an undeclared effect, or the hook panics, the declared ones stand.
    pub fn effects_for(mut self, hook: impl Fn(&A) -> Vec<Effect> + Send + Sync + 'static) -> Self {
        self.draft.settings.effects_for = Some(narrow::of_arguments(self.draft.decoder.clone(), hook));
        self
    }

    /// Shortens the timeout of one call's attempts. With `None` or zero, or after a panic, the tool's own stands.
    pub fn timeout_for(mut self, hook: impl Fn(&A) -> Option<Duration> + Send + Sync + 'static) -> Self {
        self.draft.settings.timeout_for = Some(narrow::of_arguments(self.draft.decoder.clone(), hook));
        self
    }

    /// Checks the arguments before approval, and again after it. An error makes the call invalid.
    /// It runs after any `validate` that the tool has already.
    pub fn validate<F>(mut self, hook: impl Fn(A, Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), ToolError>> + Send + 'static,
    {
        let hook = hooks::on_input(self.draft.decoder.clone(), hook, hooks::checked);
        self.draft.hooks.validate = Some(adapt::join_on_input(self.draft.hooks.validate.take(), hook));
        self
    }

    /// Makes a call wait for a yes when this hook, or one that the tool has already, says `true`.
    pub fn approval_if<F>(mut self, hook: impl Fn(A, Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        let hook = hooks::on_input(self.draft.decoder.clone(), hook, Ok);
        self.draft.hooks.approval_if = Some(adapt::join_on_input(self.draft.hooks.approval_if.take(), hook));
        self
    }

    /// Checks the output. An error fails the call, and the effect counts as made.
    /// It runs after any `verify` that the tool has already.
    pub fn verify<F>(mut self, hook: impl Fn(A, O, Context) -> F + Send + Sync + 'static) -> Self
    where
        O: DeserializeOwned,
        F: Future<Output = Result<(), ToolError>> + Send + 'static,
    {
        let hook = hooks::on_output(self.draft.decoder.clone(), hook);
        self.draft.hooks.verify = Some(adapt::join_on_output(self.draft.hooks.verify.take(), hook));
        self
    }

    /// Undoes a call when its run is rolled back. Implies [`Effect::Write`].
    pub fn compensate<F>(mut self, hook: impl Fn(A, O, Context) -> F + Send + Sync + 'static) -> Self
    where
        O: DeserializeOwned,
        F: Future<Output = Result<(), ToolError>> + Send + 'static,
    {
        self.draft.hooks.compensate = Some(hooks::on_output(self.draft.decoder.clone(), hook));
        self
    }

    /// Asks the receiving system what became of a call whose outcome was lost. The context has
    /// that call's idempotency key.
    pub fn reconcile<F>(mut self, hook: impl Fn(A, Context) -> F + Send + Sync + 'static) -> Self
    where
        O: Serialize + Send + 'static,
        F: Future<Output = Result<Reconciled<O>, ToolError>> + Send + 'static,
    {
        let reads_back = self.reads_back;
        self.draft.hooks.reconcile = Some(hooks::on_input(self.draft.decoder.clone(), hook, move |found| {
            hooks::encode_reconciled(found, reads_back)
        }));
        self
    }
}

impl<A, O> fmt::Debug for ToolBuilder<A, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolBuilder").field("name", &self.draft.settings.name).finish_non_exhaustive()
    }
}
