//! Journaled writes and inner calls beside the steps of the Python library dbos.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::ensure;
use toolwright::Runtime;

use super::{begin_saga, folder_on_disk, runtime, write};
use crate::timing::{least_of, one_thread};

const WRITES: u32 = 300;

pub fn report() -> anyhow::Result<()> {
    let fresh = |sample: fn(&Path) -> anyhow::Result<f64>| sample(&folder_on_disk()?.path().join("bench.db"));
    let writes = || fresh(|path| time(path, async |runtime| write(runtime, "bench".into(), WRITES).await));
    let inner =
        || fresh(|path| time(path, async |runtime| begin_saga(runtime, "bench".into(), WRITES).await.map(drop)));
    let [writes, inner, dbos] = least_of(7, [&writes, &inner, &|| fresh(dbos_step)])?.map(f64::recip);
    for (name, ours) in [("writes", writes), ("inner calls", inner)] {
        println!("{ours:.0} {name} a second, against {dbos:.0} dbos steps: {:.1} times", ours / dbos);
    }
    Ok(())
}

fn time(path: &Path, work: impl AsyncFnOnce(&Runtime) -> anyhow::Result<()>) -> anyhow::Result<f64> {
    one_thread()?.block_on(async {
        let runtime = runtime(path).await?;
        let began = Instant::now();
        work(&runtime).await?;
        Ok(began.elapsed().as_secs_f64() / f64::from(WRITES))
    })
}

fn dbos_step(path: &Path) -> anyhow::Result<f64> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/dbos_steps.py");
    let output = Command::new("python3").arg(script).arg(path).arg(WRITES.to_string()).output()?;
    ensure!(output.status.success(), "dbos failed (is it installed?): {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
