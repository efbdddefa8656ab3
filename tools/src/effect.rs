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

/// A set of effects, a bit for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Effects(u8);

impl Effects {
    #[inline]
    pub fn of(effects: &[Effect]) -> Self {
        Self(effects.iter().fold(0, |bits, effect| bits | 1 << *effect as u8))
    }

    /// Each set that has some of these effects, and not all.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        (1..self.0).filter(move |bits| bits & !self.0 == 0).map(Self)
    }

    pub fn to_vec(self) -> Vec<Effect> {
        Effect::ALL.into_iter().filter(|effect| self.0 & 1 << *effect as u8 != 0).collect()
    }
}

impl Effect {
    pub(crate) const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Execute, Self::Network];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "execute",
            Self::Network => "network",
        }
    }

    pub(crate) fn are_read_only(effects: &[Self]) -> bool {
        effects.contains(&Self::Read) && !effects.contains(&Self::Write) && !effects.contains(&Self::Execute)
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
