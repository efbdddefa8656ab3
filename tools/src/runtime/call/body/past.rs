//! What a body asked for in earlier runs, and where it has asked for each again.
//!
//! What it asked for between two results is one burst. A burst may come in any order, since `select!` polls its
//! branches at random.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use crate::Slot;
use crate::journal::{History, Role};

/// A place is a stored number less one. An index counts what the body asks for in this run.
#[derive(Default)]
pub(super) struct Past {
    /// For each place, how many results the body had been given. That is equal within a burst.
    asked_after: Vec<usize>,
    indexes: Vec<Option<usize>>,
    /// The places of the results that it has yet to be given again.
    to_replay: VecDeque<usize>,
    /// The place after the last that was taken.
    next: usize,
    /// The changes that it came to, each with its burst.
    pub changes: BTreeMap<String, Range<usize>>,
}

impl Past {
    pub fn of(history: &History, slot: Slot) -> Self {
        let body = history.call(slot).and_then(|log| log.body.clone()).unwrap_or_default();
        let mut past = Self {
            indexes: vec![None; body.asked_after.len()],
            to_replay: body.returned.iter().map(|number| usize::from(*number) - 1).collect(),
            asked_after: body.asked_after,
            ..Self::default()
        };
        for place in 0..past.len() {
            if let Some(log) = slot_at(slot, place).and_then(|it| history.call(it)).filter(|it| it.role == Role::Change)
            {
                past.changes.insert(log.call.name().to_owned(), past.burst(place));
            }
        }
        past
    }

    pub fn len(&self) -> usize {
        self.asked_after.len()
    }

    fn burst(&self, place: usize) -> Range<usize> {
        let results = self.asked_after[place];
        self.asked_after.partition_point(|it| *it < results)..self.asked_after.partition_point(|it| *it <= results)
    }

    /// The places of this index's burst that are not taken. Those after the last come first, as a branch keeps its order.
    pub fn free(&self, index: usize) -> impl Iterator<Item = usize> {
        let burst = if index < self.len() { self.burst(index) } else { 0..0 };
        let next = self.next.clamp(burst.start, burst.end);
        (next..burst.end).chain(burst.start..next).filter(|place| self.indexes[*place].is_none())
    }

    pub fn take(&mut self, place: usize, index: usize) {
        self.indexes[place] = Some(index);
        self.next = place + 1;
    }

    pub fn results_left(&self) -> usize {
        self.to_replay.len()
    }

    /// The index of the next stored result, if the body has asked for it again.
    pub fn next_result(&self) -> Option<usize> {
        self.indexes[*self.to_replay.front()?]
    }

    /// Says whether there was one.
    pub fn pass_result(&mut self) -> bool {
        self.to_replay.pop_front().is_some()
    }

    /// The first place that a body has not come to, if it has asked for this many things.
    pub fn left_over(&self, asked: usize) -> Option<usize> {
        self.to_replay.front().copied().or_else(|| self.free(asked).min())
    }
}

pub(super) fn slot_at(outer: Slot, place: usize) -> Option<Slot> {
    outer.child(u16::try_from(place + 1).ok()?)
}
