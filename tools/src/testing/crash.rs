//! Find out what a crash does to your own tools, without killing a process.

use std::error::Error;
use std::fmt;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;

use crate::journal::intercept::Boundary;
use crate::journal::intercept::Interruption;
use crate::journal::{Journal, JournalError, MemoryStore};
use crate::sync::{Signal, unless};

/// How far the journal's clock jumps at a crash: past the lease, and past any usual deadline.
const DOWNTIME: Duration = Duration::from_secs(3600);
/// How long writes that were under way at the crash may take to land.
const LANDING_TIME: Duration = Duration::from_secs(60);

/// Runs `test` again and again, with a crash before each journal write in turn and after each,
/// and a last time with none. Returns the places where it crashed.
///
/// In `test`, make a fresh world for your tools to act on, [run](Trial::run) the scenario, and
/// assert what must be true of that world.
///
/// ```
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
/// use toolwright::testing::crash_test;
/// use toolwright::{Call, RunError, Runtime, tool};
///
/// /// Charge the card.
/// #[tool(effects(write))]
/// async fn charge(#[state] charges: &Arc<AtomicU32>) -> u32 {
///     charges.fetch_add(1, SeqCst)
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// crash_test(async |trial| {
///     let charges = Arc::new(AtomicU32::new(0));
///     let records = trial.run(async |journal| {
///         let runtime = Runtime::builder().tools([charge_tool()]).state(charges.clone()).journal(journal).build()?;
///         let run = runtime.run("order-1").open().await?;
///         run.dispatch([Call::new("charge", "{}")]).await?.into_records()
///     });
///     let record = &records.await.unwrap()[0];
///     let charges = charges.load(SeqCst);
///     assert!(charges == 1 || (charges == 0 && record.is_in_doubt()));
/// })
/// .await;
/// # }
/// ```
///
/// # Panics
///
/// When `test` does, with the place of the crash added to the message. Also when the scenario
/// writes nothing to the journal that it is given, since nothing would have been tested.
pub async fn crash_test(mut test: impl AsyncFnMut(Trial)) -> Vec<Boundary> {
    let mut crashes = Vec::new();
    for write in 1..=u32::MAX {
        let earlier = crashes.len();
        for is_committed in [false, true] {
            let crash = Arc::new(Crash { write, is_committed, ..Crash::default() });
            let store = Arc::new(MemoryStore::new());
            let trial = Trial { journal: Journal::sharing(store.clone()), store, crash: Arc::clone(&crash) };
            let outcome = AssertUnwindSafe(test(trial)).catch_unwind().await;
            match (outcome, crash.place.get()) {
                (Ok(()), place) => crashes.extend(place.cloned()),
                (Err(panic), None) => resume_unwind(panic),
                (Err(panic), Some(place)) => {
                    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                    panic!("with a crash {place}: {}", text.unwrap_or("the test panicked"));
                }
            }
            if crashes.len() == earlier {
                assert!(earlier > 0, "the scenario wrote nothing: give its journal to `RuntimeBuilder::journal`");
                return crashes;
            }
        }
    }
    crashes
}

/// One round of a [`crash_test`], with an empty journal and one place to crash.
pub struct Trial {
    journal: Journal,
    store: Arc<MemoryStore>,
    crash: Arc<Crash>,
}

#[derive(Default)]
struct Crash {
    write: u32,
    is_committed: bool,
    place: OnceLock<Boundary>,
    struck: Signal,
    scenario_dropped: Signal,
    journal_dropped: Signal,
}

impl Trial {
    /// Runs `scenario` up to the crash, drops it there, and runs it again from the top, as a
    /// restarted process would. Returns the result of the run that reached the end.
    ///
    /// Build the runtime inside `scenario`. Writes that other calls had under way at the crash
    /// land first, unrecorded. Then the journal's clock jumps an hour, so that the lease has
    /// expired and `reconcile` is believed at once.
    pub async fn run<T>(&self, mut scenario: impl AsyncFnMut(Journal) -> T) -> T {
        let crash = &self.crash;
        if crash.place.get().is_none() {
            let doomed = Doomed(Arc::clone(crash));
            let journal = self.journal.intercepted(move |boundary| doomed.strike(boundary));
            let finished = unless(Some(&crash.struck), scenario(journal)).await;
            if let Some(result) = finished.filter(|_| crash.place.get().is_none()) {
                return result;
            }
            crash.scenario_dropped.raise();
            tokio::time::timeout(LANDING_TIME, crash.journal_dropped.raised()).await.ok();
            self.store.skip(DOWNTIME);
        }
        scenario(self.journal.clone()).await
    }

    /// The journal, to prepare or to look at. Writes through this handle never crash.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Where the scenario crashed, once it has.
    pub fn crashed_at(&self) -> Option<&Boundary> {
        self.crash.place.get()
    }
}

impl fmt::Debug for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trial").field("crashed_at", &self.crashed_at()).finish_non_exhaustive()
    }
}

/// Lives as long as anything of the crashed scenario holds its journal.
struct Doomed(Arc<Crash>);

impl Doomed {
    fn strike(&self, boundary: &Boundary) -> Option<Interruption> {
        if (boundary.write(), boundary.is_committed()) == (self.0.write, self.0.is_committed) {
            self.0.place.get_or_init(|| boundary.clone());
            self.0.struck.raise();
        }
        self.0.place.get()?;
        let crash = Arc::clone(&self.0);
        Some(Box::pin(async move {
            // A dead process handles no errors, so the scenario must not see this one.
            crash.scenario_dropped.raised().await;
            JournalError::storage("the process has crashed")
        }))
    }
}

impl Drop for Doomed {
    fn drop(&mut self) {
        self.0.journal_dropped.raise();
    }
}

/// The same journal, with `hook` called before each write and after each commit. Lease renewals
/// are not shown.
///
/// An error from the hook is what the write returns: before the commit it stands for a database
/// that is down, after it for a reply that was lost. A hook may also kill the process.
pub fn intercept<F>(journal: &Journal, hook: F) -> Journal
where
    F: Fn(&Boundary) -> Result<(), Box<dyn Error + Send + Sync>> + Send + Sync + 'static,
{
    journal.intercepted(move |boundary| Some(std::future::ready(JournalError::storage(hook(boundary).err()?)).boxed()))
}
