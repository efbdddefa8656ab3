//! Where the loop stores its turns and makes its calls: in a run or, for a sub-agent, in the body of a call.

use futures_util::future::try_join_all;

use super::{AgentError, AgentErrorKind, ModelError, steps};
use crate::wire::Turn;
use crate::{Call, Context, Dispatched, ErrorKind, Run, Slot, ToolError, ToolSet};

#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub run: &'a Run,
    pub body: Option<Body<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Body<'a> {
    pub slot: Slot,
    pub context: &'a Context,
    pub tools: &'a ToolSet,
}

impl Place<'_> {
    pub fn within(self) -> Option<Slot> {
        self.body.map(|body| body.slot)
    }

    /// Also those that the policy or the sandbox disables.
    pub fn tools(self) -> ToolSet {
        self.body.map_or_else(|| self.run.tools(), |body| body.tools.clone())
    }

    /// The stored turn with this number, or else that of `ask`, once it is stored.
    pub async fn turn(
        self,
        number: u32,
        ask: impl Future<Output = Result<Turn, AgentError>>,
    ) -> Result<Turn, AgentError> {
        let key = steps::turn(number);
        let Some(body) = self.body else { return self.run.step(&key, || ask).await };
        // A body's step stores its error too, of which only the words and the kind come back.
        let stored = body.context.step(&key, || async { ask.await.map_err(for_the_parent) }).await;
        stored.map_err(|error| {
            ModelError::new(error.message()).with_rate_limit(error.kind() == ErrorKind::Transient, None).into()
        })
    }

    /// The slots of the calls of the turn that is being asked for, by their position.
    pub fn next_slots(self) -> Slots {
        let Some(Body { slot, .. }) = self.body else { return Slots::Turn(self.run.next_iteration()) };
        let asked = self.run.state().ledger.read(|history| Some(history.call(slot)?.body.as_ref()?.asked_after.len()));
        Slots::Body(slot, asked.unwrap_or(0))
    }

    /// A body is dropped when it has to wait, so only a run's turn comes to `Waiting`.
    pub async fn dispatch(self, calls: Vec<Call>) -> Result<Dispatched, AgentError> {
        let Some(body) = self.body else { return Ok(self.run.dispatch(calls).await?) };
        let repair = self.run.state().config.repair;
        // All are asked for now, which numbers them, and each starts when it is awaited.
        let asked = calls.into_iter().map(|call| match body.tools.resolve(call.name(), repair) {
            Some(found) => (found.tool.is_concurrent(), body.context.dispatch(call.with_name(found.tool.name()))),
            // A body could call the run's own tools, and a sub-agent must not.
            None if call.refusal().is_some() => (true, body.context.dispatch(call)),
            None => {
                let (name, nearest) = (call.name(), body.tools.nearest(call.name(), 20).join(", "));
                let refusal = format!("there is no tool named {name:.256?}. The nearest names: {nearest}");
                (true, body.context.dispatch(call.refused(refusal)))
            }
        });
        let (mut rest, mut records) = (Vec::from_iter(asked).into_iter().peekable(), Vec::new());
        while let Some((overlaps, first)) = rest.next() {
            let beside = std::iter::from_fn(|| rest.next_if(|(too, _)| overlaps && *too).map(|(_, call)| call));
            let group = try_join_all(Vec::from_iter([first].into_iter().chain(beside)));
            records.extend(group.await.map_err(|error| AgentError::caused_by(AgentErrorKind::Tools, error))?);
        }
        Ok(Dispatched::Done(records))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Slots {
    Turn(u32),
    /// With the number of the turn's own step.
    Body(Slot, usize),
}

impl Slots {
    pub fn at(self, position: usize) -> Option<Slot> {
        match self {
            Self::Turn(iteration) => Some(Slot::new(iteration, position.try_into().ok()?)),
            Self::Body(call, step) => call.child((step + 1 + position).try_into().ok()?),
        }
    }
}

/// The parent's model reads this, so what a server said goes only to the log.
fn for_the_parent(error: AgentError) -> ToolError {
    if error.kind() != AgentErrorKind::Model {
        return ToolError::failed(error);
    }
    tracing::warn!(target: "toolwright", %error, "a sub-agent's model gave no turn");
    if error.is_rate_limit() {
        ToolError::transient("its model is busy")
    } else {
        ToolError::failed("its model failed")
    }
}
