use std::fmt;

/// Something that a tool does to the world. Effects drive retry, overlap, the sandbox and MCP hints.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// It looks at something. With neither `Write` nor `Execute` beside it, the tool is read-only.
    Read,
    /// It changes something.
    Write,
    /// It runs a program.
    Execute,
    /// It talks to another machine.
    Network,
}

impl Effect {
    pub(crate) fn are_read_only(effects: &[Self]) -> bool {
        effects.contains(&Self::Read) && !effects.contains(&Self::Write) && !effects.contains(&Self::Execute)
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "execute",
            Self::Network => "network",
        })
    }
}
