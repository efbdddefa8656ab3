use std::hint::black_box;
use std::time::Instant;

use tokio::runtime::Runtime;

use crate::contenders::Contender;
use crate::workload::Workload;

pub fn one_thread() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_time().build()
}

/// Nanoseconds for each of `calls` calls in a row.
pub fn time_calls(tokio: &Runtime, contender: &impl Contender, workload: &Workload, calls: u32) -> anyhow::Result<f64> {
    tokio.block_on(async {
        let began = Instant::now();
        for _ in 0..calls {
            contender
                .call(black_box(workload.tool), black_box(workload.arguments), |text| black_box(text).len())
                .await?;
        }
        Ok(began.elapsed().as_secs_f64() * 1e9 / f64::from(calls))
    })
}

/// Takes samples in turns, so that other load hits all alike, and keeps the least of each:
/// noise only ever adds.
pub fn least_of<const N: usize>(
    rounds: u32,
    samplers: [&dyn Fn() -> anyhow::Result<f64>; N],
) -> anyhow::Result<[f64; N]> {
    let mut least = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (least, sample) in least.iter_mut().zip(samplers) {
            *least = least.min(sample()?);
        }
    }
    Ok(least)
}
