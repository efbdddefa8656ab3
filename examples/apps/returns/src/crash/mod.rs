//! Kills each process of a return, lets the return go on to its end, and audits it.

mod audit;
mod case;

use toolwright_harness::{Counts, Program, Stalled, trials};

use self::case::{Case, Sabotage};
use crate::cast::Part::{self, Begin, Decline, Pick, Webhook, Withdraw};
use crate::cast::REFUNDED;

/// The return undoes its own steps.
const DECLINED: &[Part] = &[Begin, Pick, Webhook, Decline];
/// The run is rolled back while it waits for the parcel.
const WITHDRAWN: &[Part] = &[Begin, Pick, Withdraw];

#[derive(clap::Args)]
pub struct Options {
    /// How many returns to kill at a random moment.
    #[arg(long, default_value_t = 100)]
    moments: u32,
    /// Chooses those moments.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// A PostgreSQL URL, at which each return gets a schema. Without it each gets a SQLite file.
    #[arg(long)]
    postgres: Option<String>,
    /// Break a promise after each kill. The harness must then fail.
    #[arg(long)]
    sabotage: Option<Sabotage>,
}

/// The process that is killed, and the story that it is a part of.
#[derive(Debug, Clone, Copy)]
struct Target {
    part: Part,
    story: &'static [Part],
}

pub async fn test(options: Options) -> anyhow::Result<()> {
    let rolling_back = [Target { part: Decline, story: DECLINED }, Target { part: Withdraw, story: WITHDRAWN }];
    let mut targets = Vec::new();
    for target in REFUNDED.iter().map(|&part| Target { part, story: REFUNDED }).chain(rolling_back) {
        let life = options.case(target).await?.play_up_to(target.part).await?.finish().await?;
        let kill_at = async |&boundary: &u32| {
            let case = options.case(target).await?;
            Ok(case.suffer(target.part, async |it| it.kill_at(boundary).await).await?.unwrap_or_default())
        };
        let mut all_counts = vec![trials(1..=life.boundaries, kill_at).await?];
        // Another life may have more boundaries.
        for boundary in life.boundaries + 1.. {
            match trials([boundary], kill_at).await? {
                Counts { orders: 0, .. } => break,
                counts => all_counts.push(counts),
            }
        }
        let counts: Counts = all_counts.into_iter().sum();
        println!("SIGKILL at every boundary of {:?}: {counts}, no answer lost", target.part);
        targets.push((target, life));
    }

    let mut random = fastrand::Rng::with_seed(options.seed);
    // Up to the last write: after it, there is little left to interrupt.
    let boundaries =
        targets.iter().flat_map(|&(target, life)| (1..life.boundaries - 1).map(move |at| (target, at, life)));
    let boundaries: Vec<_> = boundaries.collect();
    let moments = (0..options.moments).map(|_| {
        let (target, boundary, life) = boundaries[random.usize(..boundaries.len())];
        // Up to the time of two writes as this machine makes them, so that it suits any disk.
        let delay = (life.span * 4 / life.boundaries).mul_f64(random.f64());
        (target, boundary, delay, life.boundaries)
    });
    let counts = trials(moments, async |&(target, boundary, delay, last)| {
        for boundary in (1..=boundary).rev() {
            let kill = async |it: Program| it.kill_after(boundary, delay, last).await;
            if let Some(counts) = options.case(target).await?.suffer(target.part, kill).await? {
                return Ok(counts);
            }
        }
        anyhow::bail!(Stalled("it finished before the signal came".into()))
    });
    println!("SIGKILL at random moments: {}, no answer lost", counts.await?);
    Ok(())
}

impl Options {
    async fn case(&self, target: Target) -> anyhow::Result<Case> {
        Case::new(self.postgres.as_deref(), self.sabotage, target.story).await
    }
}
