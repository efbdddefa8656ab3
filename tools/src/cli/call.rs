//! `call` and `dispatch`: one turn of a run.

use clap::Args;
use serde::Serialize;

use super::console::Console;
use super::input::Input;
use super::interrupt::cancellable;
use super::journal::JournalOption;
use super::outcome::{Outcome, Stop, Verdict};
use super::setup::Runnable;
use super::text::counted;
use crate::printable::printable;
use crate::tool::unique_token;
use crate::{Call, Dialect, DispatchError, Dispatched, Record, Run, RunError, Runtime, RuntimeBuilder, WaitKind};

#[derive(Args)]
#[command(after_help = r#"Exits 1 unless the call succeeds.

Example:
  toolwright call --servers servers.json files__read '{"path": "notes.txt"}'"#)]
pub(super) struct CallTool {
    /// The tool
    name: String,
    /// A JSON object, or `-` to read one from stdin
    #[arg(default_value = "{}")]
    arguments: String,
    #[command(flatten)]
    turn: TurnOptions,
}

#[derive(Args)]
#[command(after_help = "Prints the assistant's message and the results, to append to the conversation.
Exits 1 unless every call succeeds.

Example:
  toolwright dispatch --servers servers.json --dialect anthropic response.json")]
pub(super) struct Dispatch {
    /// The API that the response came from, and that the reply is for
    #[arg(long, value_parser = super::text::dialects())]
    dialect: Dialect,
    /// A file with a response's body or a saved stream, or `-`
    response: Input,
    #[command(flatten)]
    turn: TurnOptions,
}

#[derive(Args)]
struct TurnOptions {
    /// The run's id. With a journal, the same command again replays what has ended [default: a new one]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// The run's scope, such as a tenant
    #[arg(long, default_value = "", hide_default_value = true)]
    scope: String,
    /// Finish the run's stored turns, then add this one after them
    #[arg(long, requires = "run")]
    append: bool,
    /// Ask for approvals on the terminal
    #[arg(long)]
    ask: bool,
    #[command(flatten)]
    journal: JournalOption,
    #[command(flatten)]
    tools: Runnable,
}

impl CallTool {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let runtime = self.turn.runtime(builder, console).await?;
        let arguments = match self.arguments.as_str() {
            "-" => Input::Stdin.arguments(console, runtime.limits())?,
            _ => self.arguments,
        };
        let calls = [Call::new(self.name, arguments)];
        self.turn.dispatch(&runtime, &calls, console, |records| records.first().cloned()).await
    }
}

impl Dispatch {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let runtime = self.turn.runtime(builder, console).await?;
        let turn = self.response.turn(self.dialect, console, &runtime)?;
        let verdict = self.turn.dispatch(&runtime, &turn.calls(), console, |records| turn.reply(records)).await?;
        Ok(verdict.max(Verdict::fine_if(!turn.lost_a_call())))
    }
}

impl TurnOptions {
    async fn runtime(&self, builder: RuntimeBuilder, console: &Console) -> Result<Runtime, Stop> {
        let mut builder = self.tools.add_to(builder, console).await?;
        if self.ask {
            console.take_stdin().map_err(|_| "--ask reads answers from standard input, so no file can be `-`")?;
            builder = builder.approver(crate::policy::ask_on_terminal);
        }
        Ok(self.journal.add_to(builder).await?.build()?)
    }

    async fn dispatch<T: Serialize>(
        &self,
        runtime: &Runtime,
        calls: &[Call],
        console: &Console,
        answer: impl FnOnce(&[Record]) -> T,
    ) -> Outcome {
        let id = self.run.clone().unwrap_or_else(|| format!("call-{}", unique_token(16)));
        let run = runtime.run(id).scope(&self.scope).open().await?;
        if self.run.is_none() && runtime.journal().is_some() {
            console.tell(format_args!("this is run `{}`", run.id()));
        }
        let turn = async {
            if self.append
                && let waiting @ Dispatched::Waiting(_) = run.resume().await?
            {
                console.tell("the new turn was not added, as the one before it has not ended");
                return Ok(waiting);
            }
            run.dispatch(calls).await
        };
        conclude(&run, turn, console, answer).await
    }
}

/// Runs a turn, closes its run, and prints the answer or else what the turn waits for.
pub(super) async fn conclude<T: Serialize>(
    run: &Run,
    turn: impl Future<Output = Result<Dispatched, DispatchError>>,
    console: &Console,
    answer: impl FnOnce(&[Record]) -> T,
) -> Outcome {
    let dispatched = cancellable(turn, || run.cancel(), console).await?;
    let closed = run.clone().close().await;
    let (records, stop) = match dispatched {
        Ok(Dispatched::Done(records)) => (records, closed.err().map(Stop::from)),
        Ok(Dispatched::Waiting(waits)) => {
            closed?;
            console.print_json(&serde_json::json!({ "waiting": waits }))?;
            let kinds = [
                (WaitKind::Approval, "approval", " (`runs approve` or `runs deny`)"),
                (WaitKind::Value, "value", " (`runs answer`)"),
                (WaitKind::Timer, "timer", ""),
            ];
            let needs = kinds.into_iter().filter_map(|(kind, noun, how)| {
                let count = waits.iter().filter(|wait| wait.kind() == kind).count();
                (count > 0).then(|| counted(count, noun) + how)
            });
            let (id, needs) = (run.id(), needs.collect::<Vec<_>>().join(" and "));
            console.tell(format_args!("run `{id}` waits for {needs}, and then for `runs resume`"));
            return Ok(Verdict::FoundFault);
        }
        Err(failed) => match failed.error() {
            RunError::CallChanged(slot) => {
                let id = run.id();
                return Err(format!("run `{id}` has another call at {slot}: give a new id, or --append").into());
            }
            aborted @ RunError::Aborted(_) => (failed.records().to_vec(), Some(Stop::refused(aborted))),
            error => (failed.records().to_vec(), Some(error.into())),
        },
    };
    console.print_json(&answer(&records))?;
    for record in records.iter().filter(|record| !record.is_success()) {
        let words: Vec<_> = record.error().into_iter().chain(record.causes().iter().map(String::as_str)).collect();
        let lines: Vec<_> = words.iter().flat_map(|words| words.lines()).map(printable).collect();
        console.tell(format_args!("{} ({}): {}", printable(record.name()), record.status(), lines.join("\n  ")));
    }
    stop.map_or(Ok(Verdict::fine_if(records.iter().all(Record::is_success))), Err)
}
