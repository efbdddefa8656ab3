//! Holds the runtime to a model of the failure table, with a tool that is honest about its effects.

use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use futures_util::FutureExt;
use proptest::prelude::*;
use tokio::sync::Notify;
use tokio::time::{Instant, advance, sleep};
use toolwright::testing::intercept;
use toolwright::{
    Call, Context, Effect, Journal, Reconciled, Record, Retry, Run, Runtime, Slot, Tool, ToolError, tool,
};

const TIMEOUT: Duration = Duration::from_secs(10);
const SETTLING: Duration = Duration::from_secs(5);
const LEASE: Duration = Duration::from_millis(300);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Declares {
    Nothing,
    Read,
    Write,
    Idempotent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum End {
    Success,
    Permanent,
    Transient,
    Failed,
    Unknown,
    Unclassified,
    Panic,
    Timeout,
    Cancelled,
}

/// When an attempt's effect lands, if the way in which it ends leaves that open.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Lands {
    Never,
    AtOnce,
    /// Just within the settling time or, on a thread that is left running, whenever that returns.
    Late,
}

/// What the host does after the first dispatch.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Host {
    Retry,
    Reopen,
    Wait,
    LetThreadsReturn,
    RollBack,
}

#[derive(Debug, Clone)]
struct Scenario {
    declares: Declares,
    blocks: bool,
    reconciles: bool,
    /// `None` leaves the key out, which allows three.
    max_attempts: Option<u32>,
    script: Vec<(End, Lands)>,
    /// How many journal boundaries the first process passes before it dies.
    survives: Option<u32>,
    then: Vec<Host>,
}

impl Scenario {
    fn act(&self, attempt: usize) -> (End, Lands) {
        let (end, lands) = self.script[attempt.min(self.script.len() - 1)];
        let lands = match end {
            _ if self.declares == Declares::Read => Lands::Never,
            End::Permanent | End::Transient => Lands::Never,
            End::Success => Lands::AtOnce,
            End::Failed if lands == Lands::Late => Lands::AtOnce,
            _ => lands,
        };
        (end, lands)
    }

    /// The table: how many attempts an undisturbed call makes, and what is then said of it.
    fn expected(&self) -> (u32, &'static str) {
        let (is_read, is_repeatable) = (self.declares == Declares::Read, self.declares == Declares::Idempotent);
        let (mut doubt, mut landed) = (false, false);
        for made in 1.. {
            let (end, lands) = self.act(made as usize - 1);
            landed |= lands != Lands::Never;
            let is_lost = !matches!(end, End::Success | End::Permanent | End::Transient | End::Failed);
            doubt |= is_lost && !is_read;
            let retries = matches!(end, End::Transient | End::Unknown | End::Unclassified | End::Timeout);
            let is_last = !retries || made == self.max_attempts.unwrap_or(3);
            if end == End::Success {
                return (made, "success");
            }
            if doubt && self.blocks && matches!(end, End::Timeout | End::Cancelled) {
                return (made, "doubt");
            }
            if doubt && (is_last || !is_repeatable) {
                // A cancelled run does not wait for a late request, so it sees only what has landed.
                let is_seen = end != End::Cancelled || (0..made).any(|at| self.act(at as usize).1 == Lands::AtOnce);
                match (self.reconciles, landed) {
                    (true, true) if is_seen => return (made, "success"),
                    (true, true) if is_repeatable && made > 1 => return (made, "success or doubt"),
                    (true, false) if end != End::Cancelled => doubt = false,
                    _ => return (made, "doubt"),
                }
            }
            if is_last {
                return (made, if end == End::Failed && !is_read { "may stand" } else { "no effect" });
            }
        }
        unreachable!()
    }
}

struct World {
    scenario: Scenario,
    facts: Mutex<Facts>,
    /// An attempt hangs, and only the host can end it.
    stuck: Notify,
    released: Condvar,
}

#[derive(Default)]
struct Facts {
    run: Option<Run>,
    attempts: usize,
    /// The attempt that hangs is to be cancelled.
    cancels: bool,
    /// When each effect lands, which may be yet to come.
    effects: Vec<Instant>,
    undos: usize,
    /// For each thread that is stuck, whether it will make an effect.
    threads: Vec<bool>,
    undone_under_a_thread: bool,
}

impl World {
    fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap()
    }

    /// `None` if the attempt hangs.
    fn attempt(&self, context: &Context) -> Option<Result<(), ToolError>> {
        let mut facts = self.facts();
        let (end, lands) = self.scenario.act(facts.attempts);
        facts.attempts += 1;
        let hangs = matches!(end, End::Timeout | End::Cancelled);
        match lands {
            Lands::Late if hangs && self.scenario.blocks => {}
            Lands::Late => facts.effects.push(context.deadline().unwrap() + SETTLING - Duration::from_millis(1)),
            Lands::AtOnce => facts.effects.push(Instant::now()),
            Lands::Never => {}
        }
        if hangs && self.scenario.blocks {
            facts.threads.push(lands == Lands::Late);
        }
        facts.cancels = end == End::Cancelled;
        if facts.cancels || hangs && self.scenario.blocks {
            self.stuck.notify_one();
        }
        drop(facts);
        Some(Err(match end {
            End::Success => return Some(Ok(())),
            End::Timeout | End::Cancelled => return None,
            End::Permanent => ToolError::permanent("no"),
            End::Transient => ToolError::transient("not yet"),
            End::Failed => ToolError::failed("halfway"),
            End::Unknown => ToolError::unknown("no reply"),
            End::Unclassified => std::io::Error::from(std::io::ErrorKind::ConnectionReset).into(),
            End::Panic => std::panic::resume_unwind(Box::new("a bug")),
        }))
    }

    async fn let_threads_return(&self) {
        {
            let Facts { threads, effects, .. } = &mut *self.facts();
            effects.extend(threads.drain(..).filter(|acts| *acts).map(|_| Instant::now()));
        }
        self.released.notify_all();
        // The paused clock moves by itself only once every thread has returned.
        sleep(Duration::from_millis(1)).await;
    }

    /// Runs the host's `work`, and cancels each attempt that is stuck or moves the clock past its timeout.
    async fn drive<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                () = self.stuck.notified() => {}
                done = &mut work => return done,
            }
            let to_cancel = Some(self.facts()).filter(|facts| facts.cancels).and_then(|facts| facts.run.clone());
            match to_cancel {
                Some(run) => run.cancel(),
                None => advance(TIMEOUT).await,
            }
            let done = (&mut work).now_or_never();
            if self.scenario.declares == Declares::Read {
                self.let_threads_return().await;
            }
            if let Some(done) = done {
                return done;
            }
        }
    }

    fn tool(self: &Arc<Self>) -> Tool {
        let Scenario { declares, blocks, reconciles, max_attempts, .. } = self.scenario;
        let mut tool =
            if blocks { on_a_thread_tool() } else { on_a_task_tool() }.to_builder().name("act").timeout(TIMEOUT);
        if let Some(count) = max_attempts {
            tool = tool.retry(Retry::default().with_max_attempts(count));
        }
        if reconciles {
            tool = tool.reconcile(|_, context| async move {
                let has_landed = context.state::<World>()?.facts().effects.iter().any(|at| *at <= Instant::now());
                Ok(if has_landed { Reconciled::Committed(serde_json::Value::Null) } else { Reconciled::Absent })
            });
        }
        let undo = |_, _, context: Context| async move {
            let mut facts = context.state::<World>()?.facts();
            facts.undos += 1;
            facts.undone_under_a_thread |= !facts.threads.is_empty();
            Ok(())
        };
        match declares {
            Declares::Nothing => tool,
            Declares::Read => tool.effects([Effect::Read]),
            Declares::Write => tool.compensate(undo),
            Declares::Idempotent => tool.compensate(undo).idempotent(),
        }
        .build()
    }

    async fn open(self: &Arc<Self>, journal: Journal) -> Option<Run> {
        let runtime = Runtime::builder().tools([self.tool()]).state(Arc::clone(self)).settling_time(SETTLING);
        let run = runtime.journal(journal).build().unwrap().run("r").open().await.ok();
        self.facts().run.clone_from(&run);
        run
    }

    fn check(&self, records: &[Record]) {
        let facts = self.facts();
        let effects = facts.effects.len() + facts.threads.iter().filter(|acts| **acts).count();
        let is_idempotent = self.scenario.declares == Declares::Idempotent;
        let (undos, undone_under_a_thread) = (facts.undos, facts.undone_under_a_thread);
        drop(facts);
        assert!(effects <= 1 || is_idempotent, "the effect was made {effects} times");
        assert!(effects == 0 || !records.iter().any(Record::had_no_effect), "\"no effect\" was said of an effect");
        assert!((undos <= effects || is_idempotent && effects > 0) && !undone_under_a_thread, "a wrong undo");
    }
}

/// Act.
#[tool]
async fn on_a_task(#[state] world: &World, #[context] context: &Context) -> Result<(), ToolError> {
    match world.attempt(context) {
        Some(result) => result,
        None => std::future::pending().await,
    }
}

/// Act.
#[tool]
fn on_a_thread(#[state] world: &World, #[context] context: &Context) -> Result<(), ToolError> {
    world.attempt(context).unwrap_or_else(|| {
        drop(world.released.wait_while(world.facts(), |facts| !facts.threads.is_empty()));
        Ok(())
    })
}

fn said(record: &Record) -> &'static str {
    match (record.is_success(), record.is_in_doubt(), record.had_no_effect()) {
        (true, ..) => "success",
        (_, true, _) => "doubt",
        (.., true) => "no effect",
        _ => "may stand",
    }
}

/// Lets stuck threads go when a check fails, or the runtime would wait for them for ever.
struct Releases(Arc<World>);

impl Drop for Releases {
    fn drop(&mut self) {
        let mut facts = self.0.facts();
        (facts.run, facts.threads) = (None, Vec::new());
        self.0.released.notify_all();
    }
}

async fn play(scenario: Scenario) {
    let (facts, stuck, released) = Default::default();
    let world = Arc::new(World { scenario: scenario.clone(), facts, stuck, released });
    let _releases = Releases(Arc::clone(&world));
    let (journal, passed) = (Journal::memory().with_lease(LEASE), AtomicU32::new(0));
    let mortal = intercept(&journal, move |_| match scenario.survives {
        Some(count) if passed.fetch_add(1, SeqCst) >= count => Err("the process has died".into()),
        _ => Ok(()),
    });
    let dispatch = async |run: &Run| world.drive(run.dispatch([Call::new("act", "{}")])).await.is_ok();

    let mut run = world.open(mortal).await;
    if let Some(run) = &run {
        dispatch(run).await;
    }
    if scenario.survives.is_some() {
        // Its threads die with it, and may have acted until then.
        (world.facts().run, run) = (None, None);
        world.let_threads_return().await;
        sleep(2 * LEASE).await;
    }
    let mut run = match run {
        Some(run) => {
            let ((attempts, outcome), record) = (scenario.expected(), &run.records()[0]);
            assert!(
                record.attempts() == attempts && outcome.contains(said(record)),
                "{attempts} {outcome}: {record:?}"
            );
            run
        }
        None => {
            let run = world.open(journal.clone()).await.unwrap();
            assert!(dispatch(&run).await);
            run
        }
    };
    world.check(&run.records());

    for action in scenario.then {
        match action {
            Host::Retry => drop(world.drive(run.retry(Slot::new(1, 0))).await),
            Host::Wait => advance(TIMEOUT + SETTLING).await,
            Host::LetThreadsReturn => world.let_threads_return().await,
            Host::Reopen => {
                run.close().await.unwrap();
                run = world.open(journal.clone()).await.unwrap();
            }
            Host::RollBack => {
                let is_complete = run.rollback().await.unwrap().is_complete();
                let (effects, undos) = {
                    let facts = world.facts();
                    (facts.effects.len(), facts.undos)
                };
                assert!(!is_complete || undos == effects.min(1), "a complete rollback left an effect");
            }
        }
        world.check(&run.records());
    }
}

fn scenario() -> impl Strategy<Value = Scenario> {
    use prop::sample::select;
    use {End::*, Host::*};
    let declares = select(vec![Declares::Nothing, Declares::Read, Declares::Write, Declares::Idempotent]);
    let end = select(vec![Success, Permanent, Transient, Failed, Unknown, Unclassified, Panic, Timeout, Cancelled]);
    let script = prop::collection::vec((end, select(vec![Lands::Never, Lands::AtOnce, Lands::Late])), 1..5);
    let then = prop::collection::vec(select(vec![Retry, Reopen, Wait, LetThreadsReturn, RollBack]), 0..5);
    let (max_attempts, survives) = (prop::option::of(1..4u32), prop::option::of(0..10u32));
    (declares, any::<(bool, bool)>(), max_attempts, script, survives, then).prop_map(
        |(declares, (blocks, reconciles), max_attempts, script, survives, then)| Scenario {
            declares,
            blocks,
            reconciles,
            max_attempts,
            script,
            survives,
            then,
        },
    )
}

proptest! {
    #![proptest_config(toolwright_tests::seeded(800))]

    #[test]
    fn no_effect_is_repeated_or_denied_whatever_fails(scenario in scenario()) {
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?.block_on(play(scenario));
    }
}
