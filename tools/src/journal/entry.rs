//! The facts that a journal stores. Their JSON is the stored format: a change here needs a new
//! format version, or must read everything written before.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::listing::RunOutcome;
use super::spending::{Budget, Spent};
use crate::grants::Grants;
use crate::record::{Ending, Failure, Question, ResolvedCall, Timestamp};
use crate::{Answer, Call, Effect, Slot, Tool};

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
    /// A body asked for something. It is given the next number under its call.
    Inner {
        slot: Slot,
        call: Call,
        role: Role,
    },
    /// The body was given this one's result, or a wait's ticket. A replay keeps to the order of these.
    Returned {
        slot: Slot,
    },
    /// The body has failed so, and what it did is being undone.
    Undoing {
        slot: Slot,
        failure: Box<Failure>,
    },
    Asked {
        slot: Slot,
        question: Box<Question>,
    },
    Answered {
        slot: Slot,
        answer: StoredAnswer,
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
    /// The budget of the run or, within a call, of that sub-agent. A later one replaces an earlier one.
    Budgeted {
        within: Option<Slot>,
        budget: Budget,
    },
    Spent(Box<Spent>),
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
    /// The name of the loop that makes the run go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumer: Option<String>,
}

/// What a slot holds. Only a body has any but calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Call,
    Wait,
    Sleep,
    Step,
    /// From here on the body follows code that has changed.
    Change,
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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resumable: bool,
}

impl Contract {
    pub fn of(tool: &Tool) -> Self {
        Self {
            version: tool.version().map(str::to_owned),
            effects: tool.effects().to_vec(),
            idempotent: tool.is_idempotent(),
            irreversible: tool.is_irreversible(),
            compensates: tool.can_compensate(),
            resumable: tool.is_resumable(),
        }
    }

    /// Whether a call that began under this may go on with the tool. A body answers for its own path,
    /// and each of its calls has a contract of its own.
    pub fn admits(&self, tool: &Tool) -> bool {
        let today = Self::of(tool);
        *self == today || self.resumable && today.resumable && self.version == today.version
    }

    #[inline]
    pub fn is_read_only(&self) -> bool {
        Effect::are_read_only(&self.effects)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredAnswer {
    #[serde(flatten)]
    pub answer: Answer,
    pub at: Timestamp,
}
