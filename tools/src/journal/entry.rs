//! The facts that a journal stores. Their JSON is the stored format: a change here needs a new
//! format version, or must read everything written before.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::listing::RunOutcome;
use crate::grants::Grants;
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
        /// Not so in format 1, where the lack of a `Given` proves nothing.
        #[serde(default)]
        stores_given: bool,
    },
    /// A later one replaces an earlier one.
    Given(Box<Given>),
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
        resolved: Box<ResolvedCall>,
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
        /// There are sinks, and until `Delivered` follows they may not have had it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        undelivered: bool,
    },
    Delivered {
        slot: Slot,
        phase: Phase,
    },
    /// The host asked for an ended call or undo to be made again.
    Reopened {
        slot: Slot,
        phase: Phase,
    },
    /// A function of this call gave a fatal error.
    Aborted {
        slot: Slot,
        reason: String,
    },
    RollbackBegun,
    RollbackEnded,
    /// An agent or an operation is at work on the run or, with an outcome, has stopped.
    Driven {
        outcome: Option<RunOutcome>,
    },
}

/// What a run was given beyond its runtime's settings, so that reopening it never grants more.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Given {
    pub labels: BTreeMap<String, String>,
    /// The names of the tools that it may offer. `None` means the runtime's.
    pub tools: Option<BTreeSet<String>>,
    /// The tools that it brought itself, for which the runtime's of the same name must not stand in.
    pub own_tools: BTreeSet<String>,
    pub sandbox: Option<Grants>,
    /// The types of its own state. Names change with the code, so only their number is relied on.
    pub state: Vec<String>,
    /// How many of those hid a value of the runtime.
    pub hiding_state: usize,
    pub approver: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Call,
    Undo,
}

impl Phase {
    pub fn of(is_undo: bool) -> Self {
        if is_undo { Self::Undo } else { Self::Call }
    }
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

    #[inline]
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
