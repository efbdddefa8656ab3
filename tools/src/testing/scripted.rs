//! A model that says what it is told to.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::agent::{Model, ModelError, Request, ToolChoice};
use crate::sync::lock;
use crate::wire::deltas::text_of;
use crate::wire::{Delta, Turn, Usage};
use crate::{Call, Dialect};

const DIALECT: Dialect = Dialect::OpenAiChat;

/// A [`Model`] named `scripted`, in the dialect `openai-chat`. It streams word by word, and reports a token for
/// each four bytes. Clones share the script.
///
/// ```
/// use toolwright::agent::{Agent, Outcome};
/// use toolwright::serde_json::json;
/// use toolwright::testing::{Reply, ScriptedModel};
/// use toolwright::{Runtime, tool};
///
/// /// Add two numbers.
/// #[tool(effects(read))]
/// async fn add(a: i64, b: i64) -> i64 { a + b }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let model = ScriptedModel::new([Reply::call("add", json!({"a": 2, "b": 3})), Reply::text("Five.")]);
/// let run = Runtime::builder().tools([add_tool()]).build()?.run("sum").open().await?;
/// assert!(matches!(Agent::new(&model).run(&run, "2 + 3?").await?, Outcome::Answered(text) if text == "Five."));
/// assert_eq!(model.requests()[1].results(), [("add".to_owned(), "5".to_owned())]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ScriptedModel {
    script: Arc<dyn Fn(&Asked) -> Reply + Send + Sync>,
    requests: Option<Arc<Mutex<Vec<Asked>>>>,
}

/// One turn of a [`ScriptedModel`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reply {
    reasoning: String,
    text: String,
    calls: Vec<Call>,
    usage: Option<Usage>,
    error: Option<(String, Option<u16>)>,
}

/// What a [`ScriptedModel`] was asked.
#[derive(Clone, Debug)]
pub struct Asked {
    system: Option<String>,
    messages: Vec<Value>,
    tools: Vec<String>,
    choice: ToolChoice,
    prompt: String,
    results: Vec<(String, String)>,
}

impl ScriptedModel {
    /// Gives these replies in order, and fails when they have run out.
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        let next =
            move |_: &Asked| lock(&replies).pop_front().unwrap_or_else(|| Reply::error("the script has run out"));
        Self { script: Arc::new(next), requests: Some(Arc::default()) }
    }

    /// Replies by the request alone. It keeps nothing, so it goes on alike after a restart.
    pub fn from_fn(script: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        Self { script: Arc::new(script), requests: None }
    }

    /// What a model made by [`new`](Self::new) has been asked, in order.
    pub fn requests(&self) -> Vec<Asked> {
        self.requests.as_ref().map(|requests| lock(requests).clone()).unwrap_or_default()
    }
}

impl Model for ScriptedModel {
    fn dialect(&self) -> Dialect {
        DIALECT
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let asked = Asked::of(&request);
        let Reply { reasoning, text, calls, usage, error } = (self.script)(&asked);
        self.requests.iter().for_each(|requests| lock(requests).push(asked.clone()));
        if let Some((message, status)) = error {
            return Err(status.into_iter().fold(ModelError::new(message), ModelError::with_status));
        }
        reasoning.split_inclusive(' ').for_each(|word| request.show(Delta::Reasoning(word)));
        text.split_inclusive(' ').for_each(|word| request.show(Delta::Text(word)));
        for (position, call) in calls.iter().enumerate() {
            let pieces = call.arguments().split_inclusive([':', ',']);
            pieces.for_each(|text| request.show(Delta::Arguments { position, tool: call.name(), text }));
        }
        let read = request.messages.iter().chain(request.tools).map(|it| it.to_string().len()).sum::<usize>();
        let written = reasoning.len() + text.len() + calls.iter().map(|call| call.arguments().len()).sum::<usize>();
        let [read, written] = [read + request.system.map_or(0, str::len), written].map(|it| it.div_ceil(4) as u64);
        let turn = Turn::from_calls(DIALECT, &text, calls).with_model("scripted");
        Ok(turn.with_usage(usage.unwrap_or(Usage::new(read, written))))
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedModel").finish_non_exhaustive()
    }
}

impl Reply {
    /// Says this.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Calls a tool.
    pub fn call(tool: impl Into<String>, arguments: Value) -> Self {
        Self::default().and_call(tool, arguments)
    }

    /// Fails with this message.
    pub fn error(message: impl Into<String>) -> Self {
        Self { error: Some((message.into(), None)), ..Self::default() }
    }

    /// Fails as a provider does that wants to be asked later.
    pub fn rate_limit() -> Self {
        Self { error: Some(("too many requests".to_owned(), Some(429))), ..Self::default() }
    }

    /// Also calls this tool.
    pub fn and_call(mut self, tool: impl Into<String>, arguments: Value) -> Self {
        self.calls.push(Call::new(tool, arguments.to_string()));
        self
    }

    /// Shows this reasoning first.
    pub fn with_reasoning(self, reasoning: impl Into<String>) -> Self {
        Self { reasoning: reasoning.into(), ..self }
    }

    /// Reports this usage.
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage: Some(usage), ..self }
    }
}

impl Asked {
    fn of(request: &Request<'_>) -> Self {
        let messages = request.messages;
        // What tools attach follows their results in the user's name.
        let is_prompt =
            |at: &usize| messages[*at]["role"] == "user" && (*at == 0 || messages[at - 1]["role"] != "tool");
        let prompt = (0..messages.len()).rev().find(is_prompt);
        let since = &messages[prompt.unwrap_or(0)..];
        let name = |named: &Value| {
            named["function"]["name"].as_str().or(named["custom"]["name"].as_str()).unwrap_or_default().to_owned()
        };
        let calls = since.iter().filter_map(|message| message["tool_calls"].as_array()).flatten().map(name);
        let results = since.iter().filter(|message| message["role"] == "tool").map(|it| text_of(&it["content"]));
        Self {
            system: request.system.map(str::to_owned),
            messages: messages.to_vec(),
            tools: request.tools.iter().map(name).collect(),
            choice: request.choice.clone(),
            prompt: prompt.map(|at| text_of(&messages[at]["content"])).unwrap_or_default(),
            results: calls.zip(results).collect(),
        }
    }

    /// The text of the user's last message.
    pub fn prompt(&self) -> &str {
        &self.prompt
    }

    /// The tool and the result of each call since that message.
    pub fn results(&self) -> &[(String, String)] {
        &self.results
    }

    /// The names of the tools that are offered.
    pub fn tools(&self) -> &[String] {
        &self.tools
    }

    /// Which of them is to be called.
    pub fn choice(&self) -> &ToolChoice {
        &self.choice
    }

    /// The standing instructions.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// All messages.
    pub fn messages(&self) -> &[Value] {
        &self.messages
    }
}
