//! Holds what the journal says against what the services counted.

use std::fmt;

use anyhow::ensure;
use toolwright::Record;
use toolwright::journal::{RunReport, RunStatus};

use crate::order::STEPS;
use crate::services::Effect;

const UNDOS: [(&str, &str); 3] = [("reserve", "release"), ("charge", "refund"), ("ship", "recall")];

/// What the journal has for the calls of some orders.
#[derive(Default)]
pub struct Counts {
    pub orders: usize,
    pub made: usize,
    pub undone: usize,
    pub in_doubt: usize,
    /// The orders whose journal was refused. Their calls are not counted.
    pub refused: usize,
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all_counts: I) -> Self {
        all_counts.fold(Self::default(), |a, b| Self {
            orders: a.orders + b.orders,
            made: a.made + b.made,
            undone: a.undone + b.undone,
            in_doubt: a.in_doubt + b.in_doubt,
            refused: a.refused + b.refused,
        })
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { orders, made, undone, in_doubt, refused } = self;
        let refused = if *refused > 0 { format!("{refused} refused, ") } else { String::new() };
        write!(f, "{orders} orders, {refused}{made} calls made, {undone} undone, {in_doubt} in doubt, none twice")
    }
}

pub fn audit(report: &RunReport, effects: &[Effect], is_rolled_back: bool) -> anyhow::Result<Counts> {
    none_twice(effects)?;
    let (calls, undos) = (report.records(), report.undos());
    let count = |action: &str| effects.iter().filter(|effect| effect.action == action).count();
    for step in STEPS {
        agree(step, count(step), named(&calls, step))?;
    }
    for (step, undo) in UNDOS {
        agree(undo, count(undo), named(&undos, step))?;
        let is_due = is_rolled_back && named(&calls, step).is_some_and(Record::is_success);
        ensure!(
            named(&undos, step).is_some() == is_due,
            "`{undo}` must be tried just when `{step}` is known to be made"
        );
    }

    let counts = Counts {
        orders: 1,
        made: calls.iter().filter(|call| call.is_success()).count(),
        undone: undos.iter().filter(|undo| undo.is_success()).count(),
        in_doubt: calls.iter().chain(&undos).filter(|record| record.is_in_doubt()).count(),
        refused: 0,
    };
    // Calling everything doubtful, or doing nothing, must not pass.
    ensure!(!named(&calls, "charge").is_some_and(Record::is_in_doubt), "`charge` is in doubt despite `reconcile`");
    if !is_rolled_back {
        ensure!(named(&calls, "reserve").is_some_and(Record::is_success), "the idempotent `reserve` did not succeed");
        ensure!(counts.made == STEPS.len() || counts.in_doubt == 1, "the order stopped short for no reason");
    }
    let ended = match (is_rolled_back, counts.made > counts.undone) {
        (false, _) => RunStatus::Settled,
        (true, true) => RunStatus::EffectsStand,
        (true, false) => RunStatus::RolledBack,
    };
    let expected = if counts.in_doubt > 0 { RunStatus::InDoubt } else { ended };
    ensure!(report.status() == expected, "the run is {}, not {expected}", report.status());
    Ok(counts)
}

pub fn none_twice(effects: &[Effect]) -> anyhow::Result<()> {
    for Effect { action, .. } in effects {
        let count = effects.iter().filter(|effect| effect.action == *action).count();
        ensure!(count == 1, "`{action}` happened {count} times");
    }
    Ok(())
}

fn named<'a>(records: &'a [Record], tool: &str) -> Option<&'a Record> {
    records.iter().find(|record| record.name() == tool)
}

fn agree(action: &str, count: usize, record: Option<&Record>) -> anyhow::Result<()> {
    let recorded = usize::from(record.is_some_and(Record::is_success));
    ensure!(
        count == recorded || record.is_some_and(Record::is_in_doubt),
        "`{action}` happened {count} times: {record:?}"
    );
    Ok(())
}
