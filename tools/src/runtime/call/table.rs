//! What each way of failing says about the world, and whether another attempt may follow.

use crate::record::Impact;
use crate::tool::FunctionError;
use crate::{ErrorKind, Tool};

/// A cell of the table.
pub(super) struct Verdict {
    pub impact: Impact,
    pub retry: Retry,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retry {
    No,
    Yes,
    /// Only once `reconcile` has shown that the attempt had no effect.
    IfAbsent,
}

/// A tool that declares no effects may write, so it is judged as one that does.
pub(super) fn judge(tool: &Tool, error: &FunctionError, retry_undeclared: bool) -> Verdict {
    let if_harmless = if tool.is_read_only() || tool.is_idempotent() { Retry::Yes } else { Retry::IfAbsent };
    let (impact, retry) = match error {
        FunctionError::Overruled(..) if !tool.is_read_only() => (Impact::Made, Retry::No),
        FunctionError::Error(error) | FunctionError::Overruled(error, _) => match error.kind() {
            ErrorKind::Permanent => (Impact::None, Retry::No),
            ErrorKind::Transient => (Impact::None, Retry::Yes),
            ErrorKind::Failed => (Impact::MayStand, Retry::No),
            ErrorKind::Unclassified if error.is_incurable() => (Impact::InDoubt, Retry::No),
            // The host has taken the risk. The doubt remains, so "no effect" is still not said.
            ErrorKind::Unclassified if retry_undeclared && tool.effects().is_empty() && !tool.can_reconcile() => {
                (Impact::InDoubt, Retry::Yes)
            }
            ErrorKind::Unclassified | ErrorKind::Unknown => (Impact::InDoubt, if_harmless),
        },
        FunctionError::Timeout(_) | FunctionError::ProcessDied => (Impact::InDoubt, if_harmless),
        FunctionError::Panic(_) | FunctionError::Cancelled => (Impact::InDoubt, Retry::No),
        FunctionError::Unencodable(_) | FunctionError::Undeliverable(_) => (Impact::Made, Retry::No),
        FunctionError::Undecodable(_) => (Impact::None, Retry::No),
    };
    Verdict {
        impact: if tool.is_read_only() { Impact::None } else { impact },
        retry: if error.is_fatal() { Retry::No } else { retry },
    }
}

/// For an attempt that was given up while its work was still queued.
pub(super) fn judge_unstarted(error: &FunctionError) -> Verdict {
    Verdict {
        impact: Impact::None,
        retry: if matches!(error, FunctionError::Cancelled) { Retry::No } else { Retry::Yes },
    }
}
