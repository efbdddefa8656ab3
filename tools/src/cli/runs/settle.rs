//! `runs settle`: what an operator has found out about a call in doubt.

use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use super::target::{Target, explain};
use crate::cli::console::Console;
use crate::cli::input::Input;
use crate::cli::outcome::{Outcome, Verdict};
use crate::journal::Settlement;
use crate::{RuntimeBuilder, Slot};

#[derive(Args)]
#[command(group = ArgGroup::new("finding").required(true))]
#[command(after_help = r#"It records what an operator has found, and runs nothing.

Example:
  toolwright runs settle --journal runs.db order-1042 2.0 --happened --output '{"id":"ch_1"}'"#)]
pub(in crate::cli) struct Settle {
    #[command(flatten)]
    target: Target,
    /// The call, such as 2.0
    call: Slot,
    /// It took effect
    #[arg(long, group = "finding")]
    happened: bool,
    /// It had no effect
    #[arg(long, group = "finding")]
    did_not_happen: bool,
    /// Speak of the call's undo, which has failed or is in doubt
    #[arg(long, conflicts_with = "output")]
    undo: bool,
    /// What the tool would have returned, as JSON or `-`. Needed if it has an undo, which gets this
    #[arg(long, value_name = "JSON", conflicts_with = "did_not_happen")]
    output: Option<String>,
}

impl Settle {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let (run, call) = (self.target.id(), self.call);
        let (journal, report) = self.target.report(builder).await?;
        let has_undo_to_come =
            report.needs_output_to_settle(call).ok_or_else(|| format!("run `{run}` has no call {call}"))?;
        let settlement = match self.output.as_deref() {
            _ if self.did_not_happen => Settlement::DidNotHappen,
            Some("-") => Settlement::Happened(Input::Stdin.json(console, &builder.config.limits)?),
            Some(json) => Settlement::Happened(
                serde_json::from_str(json).map_err(|error| format!("--output is not valid JSON: {error}"))?,
            ),
            None if has_undo_to_come && !self.undo => {
                return Err(format!("the undo of call {call} would need its output: give --output JSON").into());
            }
            None => Settlement::Happened(Value::Null),
        };
        let (subject, settled) = if self.undo {
            ("the undo of call", journal.settle_undo(&run, call, settlement).await)
        } else {
            ("call", journal.settle(&run, call, settlement).await)
        };
        settled.map_err(explain)?;
        let status = journal.report(&run).await?.status();
        if self.target.json {
            let settled = json!({ "run": run, "call": call.to_string(), "happened": self.happened, "status": status });
            console.print_json(&settled)?;
        } else {
            console.print(format_args!("settled {subject} {call}; run `{run}` is now {status}"))?;
        }
        Ok(Verdict::Fine)
    }
}
