use std::fmt;
use std::sync::Arc;

use crate::{RunBuilder, Wait, WaitKind};

type Prepare = Arc<dyn Fn(RunBuilder) -> RunBuilder + Send + Sync>;

/// Who has sent a request, and what they may do. The host vouches for all of it.
#[derive(Clone)]
#[must_use]
pub struct Visitor {
    pub(super) user: String,
    pub(super) scope: String,
    prepare: Vec<Prepare>,
    may_answer: Arc<dyn Fn(&Wait) -> bool + Send + Sync>,
}

impl Visitor {
    /// A user, by an id that is never given to another. They reach only their own chats, and may answer no wait.
    pub fn new(user: impl Into<String>) -> Self {
        let user = user.into();
        Self { scope: user.clone(), user, prepare: Vec::new(), may_answer: Arc::new(|_| false) }
    }

    /// Sets the [scope](RunBuilder::scope), which is otherwise the user's id. Users of one scope still have their own chats.
    pub fn scope(self, scope: impl Into<String>) -> Self {
        Self { scope: scope.into(), ..self }
    }

    /// Gives their runs this [state](RunBuilder::state).
    pub fn state<T: Clone + Send + Sync + 'static>(self, value: T) -> Self {
        self.run(move |run| run.state(value.clone()))
    }

    /// Gives their runs anything else, such as tools, a sandbox or a resumer.
    pub fn run(mut self, prepare: impl Fn(RunBuilder) -> RunBuilder + Send + Sync + 'static) -> Self {
        self.prepare.push(Arc::new(prepare));
        self
    }

    /// Chooses the approvals and `external` calls that are put to their browser. The others wait for someone else.
    pub fn may_answer(self, may_answer: impl Fn(&Wait) -> bool + Send + Sync + 'static) -> Self {
        Self { may_answer: Arc::new(may_answer), ..self }
    }

    pub(super) fn answers(&self, wait: &Wait) -> bool {
        // What a body waits for is answered by its ticket, whatever the host says.
        (wait.kind() == WaitKind::Approval || wait.idempotency_key().is_some()) && (self.may_answer)(wait)
    }

    pub(super) fn prepared(&self, run: RunBuilder) -> RunBuilder {
        self.prepare.iter().fold(run, |run, prepare| prepare(run)).scope(&self.scope).label("user", &self.user)
    }
}

impl fmt::Debug for Visitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Visitor").field("user", &self.user).field("scope", &self.scope).finish_non_exhaustive()
    }
}
