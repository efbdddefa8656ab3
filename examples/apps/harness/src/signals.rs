//! The side of the process that is killed.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rustix::process::{Signal, getpid, kill_process};
use toolwright::Journal;
use toolwright::testing::intercept;

/// Options that make a program die or pause at a journal boundary.
#[derive(clap::Args)]
#[command(next_help_heading = "Crashes", about = None)]
pub struct Signals {
    /// How long a run stays busy after this process has died.
    #[arg(long, global = true, default_value_t = 30_000)]
    lease_ms: u64,
    /// Print each journal boundary with its number.
    #[arg(long, global = true)]
    narrate: bool,
    /// Die by SIGKILL at this journal boundary, counted from 1.
    #[arg(long, global = true)]
    kill_at: Option<u32>,
    /// Pause by SIGSTOP at this journal boundary. It can be given several times.
    #[arg(long, global = true)]
    stop_at: Vec<u32>,
    /// Read every file in the journal's folder at each boundary, as a tool that searches it would.
    #[arg(long, global = true)]
    read_the_files: bool,
}

impl Signals {
    pub fn lease(&self) -> Duration {
        Duration::from_millis(self.lease_ms)
    }

    /// Opens a journal that sends this process the signals that were asked for.
    pub async fn connect(&self, journal: &str) -> anyhow::Result<Journal> {
        let (narrate, kill_at, stop_at) = (self.narrate, self.kill_at, self.stop_at.clone());
        let folder = Path::new(journal).parent().filter(|_| self.read_the_files).map(Path::to_owned);
        let passed = AtomicU32::new(0);
        Ok(intercept(&connect(journal).await?.with_lease(self.lease()), move |boundary| {
            let number = passed.fetch_add(1, Ordering::Relaxed) + 1;
            if narrate {
                println!("  #{number} {boundary}");
            }
            for file in folder.iter().flat_map(std::fs::read_dir).flatten().flatten() {
                drop(std::fs::read(file.path()));
            }
            for (is_due, signal) in [(kill_at == Some(number), Signal::KILL), (stop_at.contains(&number), Signal::STOP)]
            {
                if is_due {
                    kill_process(getpid(), signal)?;
                }
            }
            Ok(())
        }))
    }
}

pub fn is_url(journal: &str) -> bool {
    journal.starts_with("postgres://") || journal.starts_with("postgresql://")
}

/// Opens a file, or a PostgreSQL URL.
pub async fn connect(journal: &str) -> anyhow::Result<Journal> {
    if is_url(journal) {
        #[cfg(feature = "postgres")]
        return Ok(Journal::postgres(journal).await?);
        #[cfg(not(feature = "postgres"))]
        anyhow::bail!("a PostgreSQL journal needs the feature `postgres`");
    }
    Ok(Journal::sqlite(journal).await?)
}
