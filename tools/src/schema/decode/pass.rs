//! One pass of a type over the arguments, and how they are altered for it to see what the type does.

use std::cell::Cell;
use std::ops::Range;

use foldhash::HashMap;

use super::plan::Hint;
use crate::json::{Item, Kind};

pub(super) struct Pass<'a> {
    pub hints: &'a HashMap<u32, Hint>,
    /// Formatted text outside these positions is replaced by its format's example.
    pub genuine: Range<u32>,
    /// The value that is changed and all that enclose it, innermost first. Each is read last among its siblings.
    pub focus: Vec<Item<'a>>,
    pub change: Change,
    /// Collections outside this value are cut down to one member, so that a pass costs little more than the value.
    pub subject: Option<Item<'a>>,
    /// How the type read the poison.
    pub seen: Cell<Seen>,
    pub steps: Cell<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    None,
    /// The value is replaced by one that next to no type takes.
    Poison,
    /// The decimal is replaced by a huge one.
    Enlarge,
    /// The member comes twice, which a struct that has this field refuses.
    Repeat,
    /// The same, after poison under this key.
    RepeatAfter(&'static str),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    /// It was refused at once. Otherwise serde put it in a buffer, or never came to it.
    pub refused: bool,
    /// How many `Option`s it was read through, and the name of the first.
    pub options: u8,
    pub outer_option: &'static str,
    /// The field is an `Option` and nothing more, so it has no third state for `null`.
    pub is_bare_option: bool,
}

impl<'a> Pass<'a> {
    pub fn new(hints: &'a HashMap<u32, Hint>) -> Self {
        let (focus, subject, seen, steps) = Default::default();
        Self { hints, genuine: 0..u32::MAX, focus, change: Change::None, subject, seen, steps }
    }

    /// Changes `item`, which is the subject or lies within it.
    pub fn focused(self, subject: Item<'a>, item: Item<'a>, change: Change) -> Self {
        let focus = std::iter::successors(Some(item), |item| item.parent()).collect();
        Self { focus, change, subject: Some(subject), ..self }
    }

    pub fn change_of(&self, item: Item<'_>) -> Change {
        if self.focus.first().is_some_and(|changed| changed.at() == item.at()) { self.change } else { Change::None }
    }

    /// The items of an array or the values of an object, as they are shown.
    pub fn members(&self, item: Item<'a>) -> Vec<Item<'a>> {
        let is_object = item.kind() == Kind::Object;
        let all = item.children().skip(usize::from(is_object)).step_by(1 + usize::from(is_object));
        let in_focus = self.focus.windows(2).find(|pair| pair[1].at() == item.at()).map(|pair| pair[0]);
        let is_outside = |subject: Item<'_>| !(subject.at()..subject.at() + subject.size() as u32).contains(&item.at());
        let is_cut =
            matches!(self.hints.get(&item.at()), Some(Hint::Collection)) && self.subject.is_some_and(is_outside);
        let shown: Vec<_> = match in_focus {
            _ if is_cut => in_focus.into_iter().chain(all).take(1).collect(),
            Some(last) if is_object => {
                let times = 1 + usize::from(matches!(self.change_of(last), Change::Repeat | Change::RepeatAfter(_)));
                all.filter(|value| value.at() != last.at()).chain(std::iter::repeat_n(last, times)).collect()
            }
            _ => all.collect(),
        };
        self.steps.set(self.steps.get() + shown.len());
        shown
    }
}
