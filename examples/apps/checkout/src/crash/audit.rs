//! Holds what the journal says against what the services counted.

use anyhow::ensure;
use toolwright::Record;
use toolwright::journal::{RunReport, RunStatus};
use toolwright_harness::{Counts, agree, none_twice};

use crate::order::STEPS;
use crate::services::Effect;

const UNDOS: [(&str, &str); 3] = [("reserve", "release"), ("charge", "refund"), ("ship", "recall")];

pub fn audit(report: &RunReport, effects: &[Effect], is_rolled_back: bool) -> anyhow::Result<Counts> {
    none_twice(effects.iter().map(|effect| &effect.action))?;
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

    let counts = Counts::of(&calls, &undos);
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

fn named<'a>(records: &'a [Record], tool: &str) -> Option<&'a Record> {
    records.iter().find(|record| record.name() == tool)
}
