//! Where a body's requests go: to its runtime or, in a unit test, to stubs.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::channel::{Ask, Channel, Given, Hold};
use super::error::CallError;
use crate::{Context, ContextBuilder, Status, ToolError};

type Stub = Arc<dyn Fn(Value) -> Result<Value, ToolError> + Send + Sync>;

#[derive(Clone, Default)]
struct Stubs {
    tools: BTreeMap<String, Stub>,
    answers: BTreeMap<String, Value>,
}

impl ContextBuilder {
    /// Gives the results of a body's [inner calls](Context::call) of this tool, from their arguments.
    /// In such a context steps are simply done, and sleeps end at once.
    pub fn stub(
        self,
        tool: impl Into<String>,
        stub: impl Fn(Value) -> Result<Value, ToolError> + Send + Sync + 'static,
    ) -> Self {
        self.with_stubs(|stubs| drop(stubs.tools.insert(tool.into(), Arc::new(stub))))
    }

    /// Answers a body's [waits](Context::wait_for) of this name. Any other expires.
    pub fn answer(self, wait: impl Into<String>, value: impl Into<Value>) -> Self {
        self.with_stubs(|stubs| drop(stubs.answers.insert(wait.into(), value.into())))
    }

    fn with_stubs(self, change: impl FnOnce(&mut Stubs)) -> Self {
        let mut stubs = self.environment().state.get::<Stubs>().cloned().unwrap_or_default();
        change(&mut stubs);
        self.state(stubs)
    }
}

pub(super) fn refused(why: impl Into<String>) -> Hold {
    Hold::known([Given::Error(CallError::new(Status::Invalid, why))])
}

pub(super) fn ask(context: &Context, ask: Ask) -> Hold {
    let environment = context.environment();
    match environment.state.get::<Arc<Channel>>() {
        Some(channel) => channel.ask(ask).unwrap_or_else(refused),
        None if environment.is_made_by_hand => environment.state.get().unwrap_or(&Stubs::default()).answer(ask),
        None => refused(
            "only the body of a tool that is `resumable`, or has `uses(..)`, can call, wait, sleep or take steps",
        ),
    }
}

impl Stubs {
    fn answer(&self, ask: Ask) -> Hold {
        let output = |value: &Value| Given::Output(value.to_string(), None);
        let error = |status, message| Given::Error(CallError::new(status, message));
        match ask {
            Ask::Call { call, .. } => {
                let tool = call.name();
                let Some(stub) = self.tools.get(tool) else {
                    return refused(format!("`{tool}` has no stub: give one to `Context::builder().stub(..)`"));
                };
                let result = stub(serde_json::from_str(call.arguments()).unwrap_or_default());
                Hold::known([result
                    .map_or_else(|why| error(Status::Failed, format!("`{tool}` failed: {why}")), |it| output(&it))])
            }
            Ask::Wait { name, .. } => {
                let ticket = Some(Given::Ticket(format!("ticket-for-{name}")));
                let expired = error(Status::Timeout, format!("`{name}` failed: nobody answered in time"));
                match self.answers.get(&name) {
                    Some(value) => Hold::Known([ticket, Some(output(value))].into()),
                    None => Hold::Known([ticket, None, None, Some(expired)].into()),
                }
            }
            // In a race, an answer beats a sleep, and a sleep a wait that nobody answers.
            Ask::Sleep(_) | Ask::Change(_) => Hold::Known([None, Some(output(&Value::Null))].into()),
            Ask::Step(_) => Hold::known([Given::Go]),
        }
    }
}
