//! Journaled writes beside the steps of the Python library dbos.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::ensure;

use super::{folder_on_disk, runtime, write};
use crate::timing::{least_of, one_thread};

const WRITES: u32 = 300;

pub fn report() -> anyhow::Result<()> {
    let fresh = |sample: fn(&Path) -> anyhow::Result<f64>| sample(&folder_on_disk()?.path().join("bench.db"));
    let [ours, dbos] = least_of(7, [&|| fresh(journaled_write), &|| fresh(dbos_step)])?.map(f64::recip);
    println!("{ours:.0} writes a second, against {dbos:.0} dbos steps: {:.1} times", ours / dbos);
    Ok(())
}

fn journaled_write(path: &Path) -> anyhow::Result<f64> {
    one_thread()?.block_on(async {
        let runtime = runtime(path).await?;
        let began = Instant::now();
        write(&runtime, "bench".into(), WRITES).await?;
        Ok(began.elapsed().as_secs_f64() / f64::from(WRITES))
    })
}

fn dbos_step(path: &Path) -> anyhow::Result<f64> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/dbos_steps.py");
    let output = Command::new("python3").arg(script).arg(path).arg(WRITES.to_string()).output()?;
    ensure!(output.status.success(), "dbos failed (is it installed?): {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
