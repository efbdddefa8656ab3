//! Running many trials, and what each is held to.

use std::fmt;

use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use toolwright::Record;

/// Trials spend most of their time waiting for a lease to expire.
const AT_ONCE: usize = 12;

/// Tries each case, and tries it again if it has [`Stalled`].
pub async fn trials<C: fmt::Debug>(
    cases: impl IntoIterator<Item = C>,
    trial: impl AsyncFn(&C) -> anyhow::Result<Counts>,
) -> anyhow::Result<Counts> {
    let all_counts = stream::iter(cases).map(async |case| {
        let mut chances = 0..20;
        loop {
            match trial(&case).await {
                Err(error) if error.is::<Stalled>() && chances.next().is_some() => {}
                outcome => return outcome.with_context(|| format!("the trial at {case:?} failed")),
            }
        }
    });
    Ok(all_counts.buffer_unordered(AT_ONCE).try_collect::<Vec<_>>().await?.into_iter().sum())
}

/// The machine held a doomed process up until it renewed or lost its short lease, so it did not get to
/// its signal as planned.
#[derive(Debug)]
pub struct Stalled(pub String);

impl fmt::Display for Stalled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the process keeps stalling: {}", self.0)
    }
}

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

impl Counts {
    /// Of one order.
    pub fn of(calls: &[Record], undos: &[Record]) -> Self {
        Self {
            orders: 1,
            made: calls.iter().filter(|call| call.is_success()).count(),
            undone: undos.iter().filter(|undo| undo.is_success()).count(),
            in_doubt: calls.iter().chain(undos).filter(|record| record.is_in_doubt()).count(),
            refused: 0,
        }
    }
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

pub fn none_twice<'a>(actions: impl Iterator<Item = &'a String> + Clone) -> anyhow::Result<()> {
    for action in actions.clone() {
        let count = actions.clone().filter(|other| *other == action).count();
        ensure!(count == 1, "`{action}` happened {count} times");
    }
    Ok(())
}

/// An action must have happened just when its record is a success, unless that is in doubt.
pub fn agree(action: &str, count: usize, record: Option<&Record>) -> anyhow::Result<()> {
    let recorded = usize::from(record.is_some_and(Record::is_success));
    ensure!(
        count == recorded || record.is_some_and(Record::is_in_doubt),
        "`{action}` happened {count} times: {record:?}"
    );
    Ok(())
}
