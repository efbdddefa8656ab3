//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

pub(super) type Outcome = Result<Verdict, Stop>;

/// The exit codes, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Fine = 0,
    FoundFault = 1,
    CouldNotRun = 2,
}

impl Verdict {
    pub fn fine_if(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::FoundFault }
    }
}

impl From<Verdict> for ExitCode {
    fn from(verdict: Verdict) -> Self {
        Self::from(verdict as u8)
    }
}

/// Why a command ended early. Any error or text converts into one that could not run.
#[derive(Debug)]
pub(super) struct Stop {
    pub message: String,
    pub verdict: Verdict,
}

impl Stop {
    /// The command ran, and the answer was no.
    pub fn refused(reason: impl Display) -> Self {
        Self { message: reason.to_string(), verdict: Verdict::FoundFault }
    }
}

impl<E: Display> From<E> for Stop {
    fn from(error: E) -> Self {
        Self { message: error.to_string(), verdict: Verdict::CouldNotRun }
    }
}
