//! Places times on the axis. A wait of days beside calls of milliseconds is drawn shortened.

use std::time::{Duration, SystemTime};

use crate::cli::text::between;

/// No shorter gap between two events is ever folded.
const SHORTEST_FOLD: Duration = Duration::from_secs(5);
/// A gap is folded, with all longer ones, if it is this many times all shorter ones together.
const DOMINANCE: u32 = 3;
/// The share of the axis that one fold takes, and that all may take together, in percent.
const FOLD_WIDTH: f64 = 11.0;
const ALL_FOLDS_WIDTH: f64 = 44.0;

pub(super) struct Scale {
    /// Each event in order, with its place in percent.
    points: Vec<(SystemTime, f64)>,
    pub folds: Vec<Fold>,
}

pub(super) struct Fold {
    pub from: SystemTime,
    pub to: SystemTime,
}

impl Scale {
    pub fn new(mut events: Vec<SystemTime>) -> Self {
        events.sort();
        events.dedup();
        let gaps: Vec<_> = events.array_windows().map(|&[from, to]| between(from, to)).collect();
        let (shortest_folded, unfolded) = split(gaps.clone());
        let folded = gaps.iter().filter(|gap| **gap >= shortest_folded).count() as f64;
        let folds_width = (folded * FOLD_WIDTH).min(ALL_FOLDS_WIDTH);

        let mut scale =
            Self { points: events.first().map(|first| (*first, 0.0)).into_iter().collect(), folds: Vec::new() };
        let mut place = 0.0;
        for (&[from, to], gap) in events.array_windows().zip(gaps) {
            if gap >= shortest_folded {
                place += folds_width / folded;
                scale.folds.push(Fold { from, to });
            } else {
                place += (100.0 - folds_width) * gap.div_duration_f64(unfolded);
            }
            scale.points.push((to, place));
        }
        scale
    }

    /// The place of one of the events.
    pub fn place(&self, event: SystemTime) -> f64 {
        let index = self.points.partition_point(|(time, _)| *time < event);
        self.points.get(index).map_or(100.0, |(_, place)| *place)
    }

    /// Events that are far enough from each other, and from the right edge, to be labelled.
    pub fn ticks(&self, spacing: f64) -> impl Iterator<Item = (SystemTime, f64)> {
        let mut next = 0.0;
        self.points.iter().copied().filter(move |(_, place)| {
            let has_room = (next..=100.0 - spacing).contains(place);
            if has_room {
                next = place + spacing;
            }
            has_room
        })
    }
}

/// The length from which gaps are folded, and the sum of those that are not.
fn split(mut gaps: Vec<Duration>) -> (Duration, Duration) {
    gaps.sort();
    let mut shorter = Duration::ZERO;
    for gap in gaps {
        if gap >= SHORTEST_FOLD && !shorter.is_zero() && gap > shorter.saturating_mul(DOMINANCE) {
            return (gap, shorter);
        }
        shorter = shorter.saturating_add(gap);
    }
    (Duration::MAX, shorter)
}
