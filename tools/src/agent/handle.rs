//! The agent that users hold: its settings, and the ways to set it to work.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::answer_type::AnswerType;
use super::looping::work_on;
use super::opening::Start;
use super::outcome::Read;
use super::setup::Setup;
use super::sub_agent::SubAgent;
use super::{AgentError, BoxedModel, Budget, Conversations, Feed, Input, Model, NextTurn, Outcome, WhileWaiting};
use crate::{IntoTools, ProviderTool, Run, RunBuilder, Tool};

/// Lets a model call a run's tools until it has an answer. Clones share the model.
///
/// Each of the model's turns is stored as a step. So after a crash, an error or a wait,
/// running the agent on the same run replays what is stored and asks nothing twice.
///
/// ```
/// use toolwright::agent::{Agent, Outcome};
/// use toolwright::testing::{Reply, ScriptedModel};
/// use toolwright::{Runtime, serde_json::json, tool};
///
/// /// Count an article's stock.
/// #[tool(effects(read))]
/// async fn count(article: &str) -> u32 {
///     12
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// // With the feature `http`, a real one is `Client::from_env(Dialect::Anthropic)?`.
/// let model = ScriptedModel::new([Reply::call("count", json!({ "article": "kettle" })), Reply::text("Twelve.")]);
/// let agent = Agent::new(model).system("You work at a kettle shop.");
///
/// let runtime = Runtime::builder().tools([count_tool()]).build()?;
/// let run = runtime.run("question-1").open().await?;
/// let outcome = agent.run(&run, "How many kettles are left?").await?;
/// assert!(matches!(outcome, Outcome::Answered(text) if text == "Twelve."));
/// assert_eq!(run.records()[0].text(), "12");
/// # Ok(()) }
/// ```
#[must_use]
pub struct Agent<M = BoxedModel, O = String> {
    model: Arc<M>,
    setup: Setup,
    read: Read<O>,
}

impl<M: Model> Agent<M> {
    /// An agent with no instructions, 25 iterations and 3 repeats.
    pub fn new(model: M) -> Self {
        Self { model: Arc::new(model), setup: Setup::default(), read: Ok }
    }
}

impl<M: Model, O> Agent<M, O> {
    fn with(mut self, change: impl FnOnce(&mut Setup)) -> Self {
        change(&mut self.setup);
        self
    }

    /// Sets the model's standing instructions.
    pub fn system(self, instructions: impl Into<String>) -> Self {
        self.with(|setup| setup.system = Some(instructions.into().into()))
    }

    /// Whether to ask the provider to hold the model to the tools' schemas. Off by default;
    /// arguments are checked either way.
    pub fn strict(self, strict: bool) -> Self {
        self.with(|setup| setup.strict = strict)
    }

    /// Whether tools that a search has found are [deferred](crate::Export::defer), where the provider can. On by default.
    pub fn defer_tools(self, defers: bool) -> Self {
        self.with(|setup| setup.defers_tools = defers)
    }

    /// Offers a tool that the provider defines, beside the run's own.
    pub fn provider_tool(self, tool: ProviderTool) -> Self {
        self.with(|setup| setup.provider_tools.push(tool))
    }

    /// Mirrors each run's messages in this store.
    pub fn conversations(self, conversations: Conversations) -> Self {
        self.with(|setup| setup.mirror = Some(conversations))
    }

    /// Sets how many turns the model gets in one run, those already stored included.
    pub fn max_iterations(self, max_iterations: u32) -> Self {
        self.with(|setup| setup.max_iterations = max_iterations)
    }

    /// Sets how often the model may make a call with the same arguments, in turns in a row or in a circle of up to
    /// four turns. The next one is refused with an explanation, and the one after that fails the loop. A read whose
    /// result changes starts the count anew, and a `repeatable` tool is not counted.
    pub fn max_repeats(self, max_repeats: u32) -> Self {
        self.with(|setup| setup.max_repeats = max_repeats)
    }

    /// Limits what one run may use, with its sub-agents. Resume with a larger budget to go on.
    pub fn budget(self, budget: Budget) -> Self {
        self.with(|setup| setup.budget = budget)
    }

    /// Keeps each request to about this many tokens, by leaving out the oldest exchanges and then the run's oldest turns.
    /// A call is never parted from its result, and the input and the last turn always stay.
    pub fn trim_to(self, tokens: u64) -> Self {
        self.with(|setup| setup.window = Some(tokens))
    }

    /// Adds a hook that may change the tools, the choice, the instructions and the messages of each request.
    /// It is not called for a turn that is replayed.
    pub fn prepare(self, hook: impl Fn(&mut NextTurn<'_>) + Send + Sync + 'static) -> Self {
        self.with(|setup| setup.hooks.push(Arc::new(hook)))
    }

    /// Says what becomes of a message that is sent while its conversation waits. By default it is refused.
    pub fn while_waiting(self, choice: WhileWaiting) -> Self {
        self.with(|setup| setup.while_waiting = choice)
    }

    /// Whether to roll the run back when the model fails, is stuck or reaches a limit or the budget,
    /// or the run is cancelled or aborted. A rate limit or a fault of the journal or the store leaves the run to be
    /// resumed, and a tool's failure only goes to the model.
    pub fn rollback_on_failure(self, rolls_back: bool) -> Self {
        self.with(|setup| setup.rolls_back = rolls_back)
    }

    /// Has the model answer with a `T`, through a tool named `final_answer`. One that does not fit is sent back with
    /// its faults, and the third in a row fails the loop.
    pub fn output<T: DeserializeOwned + JsonSchema>(self) -> Agent<M, T> {
        let setup = Setup { answer_type: Some(AnswerType::of::<T>()), ..self.setup };
        Agent { model: self.model, setup, read: |json| serde_json::from_str(&json) }
    }

    /// Works on `prompt`, or goes on with it if the run has begun.
    ///
    /// # Errors
    ///
    /// See [`AgentErrorKind`](super::AgentErrorKind). A run serves one prompt: another under the same id is an error.
    pub async fn run(&self, run: &Run, prompt: impl Into<Input>) -> Result<Outcome<O>, AgentError> {
        self.chat(run, &mut Vec::new(), prompt).await
    }

    /// Goes on with a run, however it was begun.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run), or no agent has worked on this run.
    pub async fn resume(&self, run: &Run) -> Result<Outcome<O>, AgentError> {
        work_on(&*self.model, &self.setup, run, Start::Stored, &|| ()).await?.0.read(self.read)
    }

    /// Works on the next message of a conversation that the host keeps, which needs no journal. With one,
    /// prefer [`send`](Self::send): each of these runs stores the whole history.
    ///
    /// `history` grows by the prompt and all that followed once the loop has ended. After an error
    /// or a wait it is unchanged, so the same call goes on with the run.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub async fn chat(
        &self,
        run: &Run,
        history: &mut Vec<Value>,
        prompt: impl Into<Input>,
    ) -> Result<Outcome<O>, AgentError> {
        let start = Start::Given { input: prompt.into(), history };
        let (outcome, messages) = work_on(&*self.model, &self.setup, run, start, &|| ()).await?;
        if !matches!(outcome, Outcome::Waiting(_)) {
            *history = messages;
        }
        outcome.read(self.read)
    }
}

impl<M: Model + 'static, O> Agent<M, O> {
    /// Opens the run, works on the message and closes the run, in a task of its own.
    ///
    /// With a [`conversation_id`](RunBuilder::conversation_id), the message follows the earlier ones of that
    /// [conversation](super::Conversation). Sending it again under the same run id repeats nothing.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn send(&self, run: RunBuilder, message: impl Into<Input>) -> Feed<O> {
        Feed::spawn(self.model.clone(), self.setup.clone(), run, Start::Sent(message.into()), self.read)
    }

    /// As [`send`](Self::send), for a run that has begun. The feed has only what happens from here on.
    pub fn proceed(&self, run: RunBuilder) -> Feed<O> {
        Feed::spawn(self.model.clone(), self.setup.clone(), run, Start::Stored, self.read)
    }

    /// Hides the model's type.
    pub fn boxed(self) -> Agent<BoxedModel, O> {
        Agent { model: Arc::new(self.model.boxed()), setup: self.setup, read: self.read }
    }

    /// Makes the agent a tool that takes a `task`, may call these tools alone, and returns its answer.
    ///
    /// It is [resumable](crate::ToolBuilder::resumable): its calls are inner calls of the parent's run, so its
    /// waits suspend that run, its effects roll back with it, and its usage counts towards its budget.
    pub fn into_tool(
        self,
        name: impl Into<Cow<'static, str>>,
        description: impl Into<Cow<'static, str>>,
        tools: impl IntoTools,
    ) -> Tool {
        let agent = SubAgent { model: self.model, setup: self.setup, tools: tools.into_tools().into() };
        agent.into_tool(name.into(), description.into())
    }
}

impl<M, O> Clone for Agent<M, O> {
    fn clone(&self) -> Self {
        Self { model: Arc::clone(&self.model), setup: self.setup.clone(), read: self.read }
    }
}

impl<M: fmt::Debug, O> fmt::Debug for Agent<M, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("model", &self.model).field("budget", &self.setup.budget).finish_non_exhaustive()
    }
}
