use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Where a call stands in its run, which is what identifies it. Written `2.0` for the first call of the
/// second turn, and `2.0/1` for the first thing that this call's own body asks for.
///
/// A call sorts before its inner calls, and these before the next call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Slot {
    iteration: u32,
    position: u32,
    /// Counted from 1, so zeros fill the rest.
    inner: [u16; Self::DEEPEST],
}

#[derive(Serialize, Deserialize)]
struct Written {
    iteration: u32,
    position: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    inner: Vec<u16>,
}

impl Slot {
    pub(crate) const FIRST: Self = Self::new(1, 0);
    pub(crate) const DEEPEST: usize = 8;

    /// A call of a turn. Turns are counted from 1, and positions from 0.
    pub const fn new(iteration: u32, position: u32) -> Self {
        Self { iteration, position, inner: [0; Self::DEEPEST] }
    }

    /// The turn, counted from 1.
    pub fn iteration(self) -> u32 {
        self.iteration
    }

    /// The place in the turn, counted from 0, of this call or of the one that it is inside.
    pub fn position(self) -> u32 {
        self.position
    }

    /// How many calls it is inside.
    pub fn depth(self) -> usize {
        self.inner.iter().take_while(|number| **number > 0).count()
    }

    /// The call whose body made this one.
    pub fn parent(mut self) -> Option<Self> {
        let last = self.depth().checked_sub(1)?;
        self.inner[last] = 0;
        Some(self)
    }

    #[inline]
    pub(crate) fn is_inner(self) -> bool {
        self.inner[0] > 0
    }

    pub(crate) fn root(self) -> Self {
        Self::new(self.iteration, self.position)
    }

    pub(crate) fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |slot| slot.parent())
    }

    /// `None` past the deepest level, and for number zero.
    pub(crate) fn child(mut self, number: u16) -> Option<Self> {
        let depth = self.depth();
        *self.inner.get_mut(depth).filter(|_| number > 0)? = number;
        Some(self)
    }

    /// Its number among those of its parent.
    pub(crate) fn number(self) -> u16 {
        self.depth().checked_sub(1).map_or(0, |last| self.inner[last])
    }

    /// Whether `other` is inside this call, at any depth.
    pub(crate) fn holds(self, other: Self) -> bool {
        let depth = self.depth();
        self != other && self.root() == other.root() && self.inner[..depth] == other.inner[..depth]
    }
}

impl From<Slot> for Written {
    fn from(slot: Slot) -> Self {
        Self { iteration: slot.iteration, position: slot.position, inner: slot.inner[..slot.depth()].to_vec() }
    }
}

impl TryFrom<Written> for Slot {
    type Error = &'static str;

    fn try_from(Written { iteration, position, inner }: Written) -> Result<Self, Self::Error> {
        inner.into_iter().try_fold(Self::new(iteration, position), Self::child).ok_or("there is no such inner call")
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.iteration, self.position)?;
        self.inner[..self.depth()].iter().try_for_each(|number| write!(f, "/{number}"))
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Text that is not a [`Slot`].
#[derive(Debug, Clone, thiserror::Error)]
#[error("a call is written as turn and position, such as `2.0`, and an inner one as `2.0/1`, not {0:?}")]
pub struct ParseSlotError(String);

impl FromStr for Slot {
    type Err = ParseSlotError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let mut levels = text.split('/');
            let (iteration, position) = levels.next()?.split_once('.')?;
            let root = Self::new(iteration.parse().ok()?, position.parse().ok()?);
            levels.try_fold(root, |slot, number| slot.child(number.parse().ok()?))
        };
        parse().ok_or_else(|| ParseSlotError(text.to_owned()))
    }
}
