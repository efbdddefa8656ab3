//! Takes a model's calls, checks them, runs them and records them.
//!
//! `call` is the way of one call. `run` puts calls together into turns, and stores and undoes them.

pub(crate) mod builder;
mod call;
pub(crate) mod config;
mod error;
pub(crate) mod guard;
mod halt;
mod resumer;
pub(crate) mod run;

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use self::call::process;
use self::call::progress::Progress;
use self::call::request::{Aim, Request};
use self::call::site::Site;
use self::config::Config;
pub use self::error::{DispatchError, RunError};
pub use self::resumer::{Ready, Resumer};
pub use self::run::event::{Event, Finish};
pub use self::run::events::Events;
pub use self::run::handle::Run;
pub use self::run::open::RunBuilder;
pub use self::run::preview::Preview;
pub use self::run::report::{Rollback, Undo};
pub use self::run::turn::Dispatched;
use crate::cache::Dependency;
use crate::search;
use crate::tool::unique_token;
use crate::wire::{ReadError, Turn};
use crate::{
    Answer, Call, Dialect, Export, ExportError, ExportOptions, Journal, Limits, Record, RunId, Tool, ToolSet, Wait,
};

const LANES: usize = 16;

/// Runs tools for a model. Clones are cheap and share everything.
///
/// [`call`](Self::call) makes a single call; [`run`](Self::run) starts a task of several turns.
/// Build one at start-up, with what all tasks share: the tools, their state, the policy and the journal.
///
/// ```
/// use toolwright::policy::{Policy, Rule};
/// use toolwright::{Effect, Runtime, tool};
///
/// struct Stock(u32);
///
/// /// Count the kettles in stock.
/// #[tool(effects(read))]
/// async fn count(#[state] stock: &Stock) -> u32 {
///     stock.0
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let read_only = Policy::new().rule(Rule::deny().effect(Effect::Write));
/// let runtime = Runtime::builder().tools([count_tool()]).state(Stock(12)).policy(read_only).build()?;
/// assert_eq!(runtime.call("count", "{}").await.text(), "12");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Runtime {
    pub(crate) config: Arc<Config>,
    /// Equal sites for calls outside a run. Each thread keeps to one, so that threads do not
    /// contend for a reference count.
    lanes: Arc<[Arc<Site>; LANES]>,
}

impl Runtime {
    fn new(config: Config) -> Self {
        let config = Arc::new(config);
        Self { lanes: Arc::new(std::array::from_fn(|_| Site::outside_runs(&config))), config }
    }

    #[inline]
    fn lane(&self) -> &Arc<Site> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static LANE: usize = THREADS.fetch_add(1, Ordering::Relaxed) % LANES);
        &self.lanes[LANE.with(|lane| *lane)]
    }

    /// Makes one call, outside any run. Whatever goes wrong is in the record.
    ///
    /// With a journal, a tool that is not read-only gets a run of its own, named `call-…`. A call
    /// that needs approval is denied unless there is an approver, since nobody could resume it.
    pub async fn call(&self, name: &str, arguments: impl AsRef<str>) -> Record {
        let site = self.lane();
        let refusal;
        let mut request = Request::outside_runs(name, arguments.as_ref());
        let is_stored = self.journal().is_some();
        let needs_run = |tool: &Tool| is_stored && !tool.is_read_only() || tool.is_resumable();
        if (is_stored || self.config.has_resumable) && request.planned(site).is_some_and(needs_run) {
            match Box::pin(self.call_in_own_run(Call::new(name, request.arguments))).await {
                Ok(record) => return record,
                Err(error) => {
                    tracing::error!(target: "toolwright", %error, "a call was not made, since its run could not be opened");
                    refusal = error.to_failure();
                    request.aim = Aim::Refuse(&refusal);
                }
            }
        }
        match process(site, &request).await {
            Progress::Ended(record) => record,
            Progress::Paused(_) => unreachable!("only a run with a journal lets a call wait"),
        }
    }

    /// Fails only if the run cannot be opened.
    async fn call_in_own_run(&self, call: Call) -> Result<Record, RunError> {
        let run = self.run(format!("call-{}", unique_token(24))).never_waiting().open_unchecked().await?;
        let (records, is_stored) = match run.dispatch([call]).await {
            Ok(dispatched) => (dispatched.into_records().unwrap_or_default(), true),
            Err(failed) => (failed.records, !matches!(failed.error, RunError::Journal(_))),
        };
        let mut record = records
            .into_iter()
            .next()
            .unwrap_or_else(|| unreachable!("a run that never waits gives a record per call"));
        if !is_stored {
            record.mark_unstored();
        }
        Ok(record)
    }

    /// Starts describing a run: one task, or one user message. With a journal, an id that was used
    /// before reopens that run.
    pub fn run(&self, id: impl Into<RunId>) -> RunBuilder {
        RunBuilder::new(Arc::clone(&self.config), id.into())
    }

    /// The loop that makes the runs go on which were [given this name](RunBuilder::resumed_by), when an answer
    /// has come, a timer is due or their owner has died. Any number of processes may run it.
    ///
    /// `go_on` opens the run with its state and resumes it. If it fails, the run is tried less and less often.
    ///
    /// ```no_run
    /// # async fn serve(runtime: toolwright::Runtime) -> Result<(), toolwright::RunError> {
    /// let resumer = runtime.resumer("returns", |ready| async move {
    ///     let run = ready.run().open().await?;
    ///     let _done_or_waiting = run.resume().await?;
    ///     Ok(run.close().await?)
    /// });
    /// resumer.run().await
    /// # }
    /// ```
    pub fn resumer<F>(&self, name: impl Into<String>, go_on: impl Fn(Ready) -> F + Send + Sync + 'static) -> Resumer
    where
        F: Future<Output = Result<(), Box<dyn Error + Send + Sync>>> + Send + 'static,
    {
        Resumer::new(Arc::clone(&self.config), name.into(), Arc::new(move |ready| Box::pin(go_on(ready))))
    }

    /// Answers an approval, from any process that has the same journal. The first answer wins.
    /// The call goes on when its run is [resumed](Run::resume).
    pub async fn decide(&self, approval: &Wait, decision: impl Into<Answer>) -> Result<(), RunError> {
        let journal = self.journal().ok_or(RunError::NoJournal)?;
        Ok(journal.answer(approval, decision).await?)
    }

    /// All tools, also those that the policy or the sandbox disables.
    pub fn tools(&self) -> &ToolSet {
        &self.config.tools
    }

    /// The tools that a model may call.
    pub fn offered(&self) -> ToolSet {
        self.config.offered(&self.config.tools, &self.config.environment)
    }

    /// The [offered](Self::offered) tools as a request's tool list. The search tool stands in for those that are
    /// on demand, and a [run's export](Run::export) adds what it finds.
    pub fn export(&self, options: impl Into<ExportOptions>) -> Result<Export, ExportError> {
        Export::new(&search::shown(self.tools(), self.offered(), Vec::new), options)
    }

    /// Reads a model's response, whole or a saved stream, under this runtime's limits.
    /// See [`Turn::read`].
    pub fn read(&self, dialect: Dialect, body: impl AsRef<[u8]>) -> Result<Turn, ReadError> {
        Ok(Turn::read(dialect, body.as_ref(), self.limits())?.among(&self.config.tools))
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.config.limits
    }

    /// The journal, if there is one.
    pub fn journal(&self) -> Option<&Journal> {
        self.config.journal.as_ref()
    }

    /// Forgets the cached results of a tool, in every scope.
    pub fn invalidate_tool(&self, name: &str) {
        self.config.cache.invalidate(&Dependency::Tool(name));
    }

    /// Forgets the cached results of all tools with this tag, in every scope.
    pub fn invalidate_tag(&self, tag: &str) {
        self.config.cache.invalidate(&Dependency::Tag(tag));
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").field("tools", self.tools()).field("journal", &self.journal()).finish_non_exhaustive()
    }
}
