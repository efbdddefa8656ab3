//! Two users on one runtime, with a cache and restarts. Neither gets what is the other's.

use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use toolwright::sandbox::Sandbox;
use toolwright::{
    Call, Context, Decision, Dispatched, Effect, Journal, RunBuilder, RunError, Runtime, ToolError, tool,
};

const USERS: [&str; 2] = ["first", "second"];
const NAMES: [&str; 6] = ["whoami", "read_note", "inbox", "confirm", "only_first", "only_second"];

struct User(&'static str);

/// Name the user.
#[tool(cacheable)]
async fn whoami(#[state] user: &User) -> &str {
    user.0
}

/// Read the user's note.
#[tool(cacheable)]
async fn read_note(#[context] context: &Context) -> Result<String, ToolError> {
    Ok(context.sandbox().ok_or("no sandbox")?.workspace()?.read_to_string("note")?)
}

/// Hold the turn up.
#[tool(approval, effects(write))]
async fn confirm(#[state] user: &User) -> &str {
    user.0
}

/// Kept from the second user by the tool set.
#[tool(effects(write))]
async fn only_first() -> &'static str {
    "first"
}

/// Kept from the first user by the sandbox.
#[tool(cacheable)]
async fn only_second() -> &'static str {
    "second"
}

struct Mailbox(&'static str);

#[tool]
impl Mailbox {
    /// Read the mail.
    #[tool(cacheable)]
    async fn inbox(&self) -> &str {
        self.0
    }
}

/// Which of state, sandbox and tools an opening remembers to bring.
type Brings = (bool, bool, bool);

#[derive(Debug, Clone)]
enum Step {
    Restart,
    Open { user: usize, run: u8, brings: Brings, calls: Vec<&'static str>, approves: bool },
}

fn start(journal: &Journal, folder: &Path) -> Runtime {
    let tools = [whoami_tool(), read_note_tool(), confirm_tool(), only_first_tool(), only_second_tool()];
    let runtime = Runtime::builder().tools(tools).tools(Arc::new(Mailbox("host")).tools()).state(User("host"));
    runtime.sandbox(sandbox(folder, "host", &NAMES)).journal(journal.clone()).build().unwrap()
}

fn sandbox(folder: &Path, owner: &str, tools: &[&str]) -> Sandbox {
    Sandbox::builder()
        .tools(tools)
        .effects([Effect::Read, Effect::Write])
        .workspace(folder.join(owner))
        .build()
        .unwrap()
}

fn equip(runtime: &Runtime, folder: &Path, user: &'static str, mut run: RunBuilder, brings: Brings) -> RunBuilder {
    if brings.0 {
        run = run.state(User(user));
    }
    if brings.1 {
        run = run.sandbox(sandbox(folder, user, if user == "first" { &NAMES[..5] } else { &NAMES }));
    }
    if brings.2 {
        let shared =
            runtime.tools().filter(|tool| tool.name() != "inbox" && (user == "first" || tool.name() != "only_first"));
        run = run.tools(shared.with(Arc::new(Mailbox(user)).tools()));
    }
    run
}

async fn play(folder: &Path, steps: Vec<Step>) {
    let journal = Journal::memory();
    let mut runtime = start(&journal, folder);
    for step in steps {
        let Step::Open { user, run, brings, calls, approves } = step else {
            runtime = start(&journal, folder);
            continue;
        };
        let (user, id) = (USERS[user], format!("{user}-{run}"));
        let brings = if journal.report(&id).await.is_ok() { brings } else { (true, true, true) };
        let run = equip(&runtime, folder, user, runtime.run(&id), brings).open().await.unwrap();
        let outcome = match run.resume().await {
            Ok(Dispatched::Done(_)) => run.dispatch(crate::shop::calls(&calls) as Vec<Call>).await,
            other => other,
        };
        match outcome {
            Ok(Dispatched::Waiting(asked)) if approves => runtime.decide(&asked[0], Decision::Approve).await.unwrap(),
            Ok(_) => {}
            Err(failed) => {
                assert!(matches!(failed.error(), RunError::Missing(..)) && brings != (true, true, true), "{failed}")
            }
        }
        for record in run.records() {
            let is_forbidden = record.name().strip_prefix("only_").is_some_and(|owner| owner != user);
            assert_eq!(record.output(), (!is_forbidden).then(|| user.into()), "{user} got {record:?}");
        }
        run.close().await.unwrap();
    }
}

fn step() -> impl Strategy<Value = Step> {
    let mostly = || prop::bool::weighted(0.8);
    let calls = prop::collection::vec(prop::sample::select(NAMES.to_vec()), 1..5);
    let open = (0..2usize, 0..2u8, (mostly(), mostly(), mostly()), calls, mostly());
    let open = open.prop_map(|(user, run, brings, calls, approves)| Step::Open { user, run, brings, calls, approves });
    prop_oneof![1 => Just(Step::Restart), 6 => open]
}

proptest! {
    #![proptest_config(toolwright_tests::seeded(100))]

    #[test]
    fn neither_user_gets_the_others_result_or_tool(steps in prop::collection::vec(step(), 1..16)) {
        let folder = tempfile::tempdir()?;
        for owner in USERS.into_iter().chain(["host"]) {
            std::fs::create_dir(folder.path().join(owner))?;
            std::fs::write(folder.path().join(owner).join("note"), owner)?;
        }
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?.block_on(play(folder.path(), steps));
    }
}
