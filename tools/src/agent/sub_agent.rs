//! An agent as a tool. Its body is the loop, whose turns are the body's steps and whose calls are inner calls.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Outcome;
use super::looping::drive;
use super::messages::Messages;
use super::model::DynModel;
use super::place::{Body, Place};
use super::session::Session;
use super::setup::Setup;
use crate::search::with_search;
use crate::{Context, Run, Tool, ToolError, ToolSet};

#[derive(Deserialize, JsonSchema)]
struct Task {
    /// What to do, with all that it takes to do it. The agent sees nothing else of this conversation.
    #[schemars(length(min = 1))]
    task: String,
}

pub(super) struct SubAgent {
    pub model: Arc<dyn DynModel>,
    pub setup: Setup,
    pub tools: ToolSet,
}

impl SubAgent {
    pub fn into_tool(mut self, name: Cow<'static, str>, description: Cow<'static, str>) -> Tool {
        self.tools = with_search(self.tools);
        let (tools, rolls_back, agent) = (self.tools.clone(), self.setup.rolls_back, Arc::new(self));
        let run = move |Task { task }, context| Arc::clone(&agent).work(task, context);
        let tool = Tool::builder(name, description, run).uses(tools);
        if rolls_back { tool.rollback_on_failure() } else { tool }.build()
    }

    async fn work(self: Arc<Self>, task: String, context: Context) -> Result<Value, ToolError> {
        let outside = || ToolError::permanent("a sub-agent runs only in a runtime");
        let (run, slot) = Run::around(&context).ok_or_else(outside)?;
        let place = Place { run: &run, body: Some(Body { slot, context: &context, tools: &self.tools }) };
        let dialect = (*self.model).its_dialect();
        let messages = Messages::new(dialect, Vec::new(), dialect.user_message(&task));
        match drive(&mut Session::new(&*self.model, &self.setup, place, messages)).await {
            Ok(Outcome::Answered(json)) if self.setup.answer_type.is_some() => Ok(serde_json::from_str(&json)?),
            Ok(Outcome::Answered(text)) => Ok(text.into()),
            Ok(Outcome::Ended(record)) => Ok(record.text().into()),
            Ok(Outcome::Waiting(_)) => unreachable!("a body that has to wait is dropped"),
            Err(error) if error.is_rate_limit() => Err(ToolError::transient(error)),
            Err(error) => Err(ToolError::failed(error)),
        }
    }
}
