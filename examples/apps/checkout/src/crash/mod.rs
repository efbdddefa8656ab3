//! Real signals against real processes. Every trial ends with an audit.

mod audit;
mod harm;
mod order;

use std::cell::Cell;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, ensure};
use toolwright::Journal;
use toolwright_harness::{Counts, Process, connect, trials};

use self::harm::{Plan, Victim};
use self::order::Direction::{self, Back, Forward};
use self::order::Order;
use crate::order::STEPS;
use crate::services::Services;

/// What is killed, and which way the next process then goes.
const ROUTES: [(Direction, Direction); 3] = [(Forward, Forward), (Forward, Back), (Back, Back)];

#[derive(clap::Args)]
pub struct Options {
    /// A file, or a PostgreSQL URL. The orders stay in it.
    #[arg(long)]
    journal: String,
    /// How many orders to kill at a random moment.
    #[arg(long, default_value_t = 100)]
    moments: u32,
    /// Chooses those moments.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Do not store "started" before the mail is sent. The harness must then fail.
    #[arg(long)]
    without_started: bool,
    /// The `toolwright` program. With it, as many more orders get a SQLite journal whose files are harmed.
    #[arg(long)]
    command_line: Option<PathBuf>,
    /// Accept every loss before it can be refused. The harness must then fail.
    #[arg(long, requires = "command_line")]
    without_refusals: bool,
}

struct Harness {
    options: Options,
    services: Services,
    last_order: Cell<u128>,
}

pub async fn test(options: Options) -> anyhow::Result<()> {
    let mut counter = Process::start(["services"])?;
    let services = Services(counter.line().await?.context("the services did not start")?.parse()?);
    // Orders are numbered from the time, so that a journal can be used again.
    let last_order = Cell::new(SystemTime::UNIX_EPOCH.elapsed()?.as_micros());
    let harness = Harness { options, services, last_order };

    // First, so that the processes also race to create the journal.
    let journal = &harness.races().await?;
    let undisturbed = harness.order();
    let (forward, back) = (undisturbed.finish(Forward).await?, undisturbed.finish(Back).await?);
    let boundaries = |direction| if direction == Forward { forward.boundaries } else { back.boundaries };

    if let Some(command_line) = &harness.options.command_line {
        let (mut random, command_line) = (fastrand::Rng::with_seed(harness.options.seed), command_line.canonicalize()?);
        let plans = (0..harness.options.moments).map(|_| Plan::new(&mut random, forward.boundaries));
        let counts = harness.trials(plans, async |order, plan| {
            Victim::new(order, &command_line)?.suffer(plan, harness.options.without_refusals).await
        });
        println!("Harm to the files before and after a SIGKILL: {}", counts.await?);
    }

    for (killed, then) in ROUTES {
        let counts = harness.trials(1..=boundaries(killed), async |order, &boundary| {
            if killed == Back {
                order.finish(Forward).await?;
            }
            order.program(killed).kill_at(boundary).await?;
            order.finish(then).await?;
            order.audit(journal, then).await
        });
        println!("SIGKILL at every boundary going {killed:?}, then {then:?}: {}", counts.await?);
    }

    let mut random = fastrand::Rng::with_seed(harness.options.seed);
    // Delays last up to one step as this machine makes it, so that they suit any disk.
    let step = forward.span.min(back.span).div_f64(STEPS.len() as f64);
    let moments = (0..harness.options.moments).map(|_| {
        let (killed, then) = ROUTES[random.usize(..ROUTES.len())];
        // Up to the last entry's write: after it, there is little left to interrupt.
        (killed, then, random.u32(1..boundaries(killed) - 2), step.mul_f64(random.f64()))
    });
    let counts = harness.trials(moments, async |order, &(killed, then, boundary, delay)| {
        if killed == Back {
            order.finish(Forward).await?;
        }
        let hit = order.program(killed).kill_after(boundary, delay, boundaries(killed)).await;
        order.finish(then).await?;
        let counts = order.audit(journal, then).await?;
        hit.map(|_| counts)
    });
    println!("SIGKILL at random moments: {}", counts.await?);

    // From holding the lease up to the last entry. One at a time: a process that is paused inside
    // a SQLite transaction would lock the others out.
    let mut all_counts = Vec::new();
    for boundary in 2..boundaries(Forward) - 2 {
        let pause = async |order: Order<'_>, &boundary: &u32| {
            order.pause_at(journal, boundary).await?;
            order.audit(journal, Forward).await
        };
        all_counts.push(harness.trials([boundary], pause).await?);
    }
    println!("SIGSTOP past the lease, then woken: {}", all_counts.into_iter().sum::<Counts>());
    Ok(())
}

impl Harness {
    fn order(&self) -> Order<'_> {
        self.last_order.update(|number| number + 1);
        Order { harness: self, id: self.last_order.get().to_string(), journal: self.options.journal.clone() }
    }

    async fn races(&self) -> anyhow::Result<Journal> {
        let orders: Vec<_> = (0..5).map(|_| self.order()).collect();
        for order in &orders {
            order.race().await?;
        }
        let (journal, mut all_counts) = (connect(&self.options.journal).await?, Vec::new());
        for order in &orders {
            let records = journal.report(&order.id).await?.records();
            let once = records.iter().filter(|record| record.is_success() && record.attempts() == 1).count();
            ensure!(once == STEPS.len(), "racing processes did not make each call once: {records:?}");
            all_counts.push(order.audit(&journal, Forward).await?);
        }
        println!("Eight processes racing for each order: {}", all_counts.into_iter().sum::<Counts>());
        Ok(journal)
    }

    /// Gives each case an order of its own, and another one if the machine stalled it.
    async fn trials<C: std::fmt::Debug>(
        &self,
        cases: impl IntoIterator<Item = C>,
        trial: impl AsyncFn(Order<'_>, &C) -> anyhow::Result<Counts>,
    ) -> anyhow::Result<Counts> {
        trials(cases, async |case| trial(self.order(), case).await).await
    }
}
