use serde_json::{Map, Value};

use super::state::State;
use crate::Effect;
use crate::grants::Grants;
#[cfg(feature = "sandbox")]
use crate::sandbox::Sandbox;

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
    /// It is a unit test's.
    pub is_made_by_hand: bool,
    #[cfg(feature = "sandbox")]
    pub sandbox: Option<Sandbox>,
}

#[cfg(feature = "sandbox")]
impl Environment {
    /// Why the sandbox does not let the tool start, if it does not.
    #[inline]
    pub fn objection(&self, tool: &str, effects: &[Effect]) -> Option<String> {
        self.sandbox.as_ref()?.objection(tool, effects)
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
    pub fn objection(&self, _: &str, _: &[Effect]) -> Option<String> {
        None
    }

    pub fn grants(&self) -> Option<Grants> {
        None
    }

    pub fn confine(&mut self, _: &Grants) -> Result<(), String> {
        Ok(())
    }
}
