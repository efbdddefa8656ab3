//! The facts that a journal stores. Their JSON is the stored format: a change here needs a new
//! format version, or must read everything written before.

use serde::{Deserialize, Serialize};

use crate::record::{Ending, Failure, Question, ResolvedCall, Timestamp};
use crate::{Call, Decision, Effect, Slot, Tool};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub at: Timestamp,
    pub fact: Fact,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fact {
    /// The first entry of a run, with the fingerprint of its request.
    Opened {
        request: Option<String>,
    },
    Turn {
        calls: Vec<Call>,
    },
    Step {
        key: String,
        json: String,
    },
    /// The name and arguments were looked at. There is no contract if the call was refused for them.
    Screened {
        slot: Slot,
        #[serde(rename = "subject")]
        resolved: ResolvedCall,
        contract: Option<Contract>,
    },
    Asked {
        slot: Slot,
        question: Question,
    },
    Answered {
        slot: Slot,
        answer: Answer,
    },
    Started {
        slot: Slot,
        phase: Phase,
        attempt: u32,
        deadline: Option<Timestamp>,
    },
    /// The attempt failed and another will follow.
    Retrying {
        slot: Slot,
        phase: Phase,
        failure: Box<Failure>,
        in_doubt: bool,
    },
    /// A later ending replaces an earlier one, as when doubt is cleared.
    Ended {
        slot: Slot,
        phase: Phase,
        ending: Ending,
    },
    /// The host asked for an ended call or undo to be made again.
    Reopened {
        slot: Slot,
        phase: Phase,
    },
    RollbackBegun,
    RollbackEnded,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Call,
    Undo,
}

/// The settings on which it was decided whether a call is safe to repeat or undo.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contract {
    pub version: Option<String>,
    pub effects: Vec<Effect>,
    pub idempotent: bool,
    pub irreversible: bool,
    pub compensates: bool,
}

impl Contract {
    pub fn of(tool: &Tool) -> Self {
        Self {
            version: tool.version().map(str::to_owned),
            effects: tool.effects().to_vec(),
            idempotent: tool.is_idempotent(),
            irreversible: tool.is_irreversible(),
            compensates: tool.can_compensate(),
        }
    }

    pub fn is_read_only(&self) -> bool {
        Effect::are_read_only(&self.effects)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub decision: Decision,
    pub at: Timestamp,
    /// Tells this answer from an equal one that someone else gave first.
    pub token: String,
}

impl Answer {
    pub fn new(decision: Decision, at: Timestamp) -> Self {
        Self { decision, at, token: crate::tool::unique_token(16) }
    }
}
