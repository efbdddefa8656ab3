//! `runs approve`, `deny` and `settle`: an operator's word about a call.

use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use super::{Target, explain};
use crate::cli::console::Console;
use crate::cli::input::Input;
use crate::cli::outcome::{Outcome, Stop, Verdict};
use crate::cli::text::shortened;
use crate::journal::{JournalError, RunReport, Settlement, WaitState};
use crate::printable::printable;
use crate::{Approval, Decision, RuntimeBuilder, Slot};

#[derive(Args)]
#[command(after_help = "The first answer wins. The call goes on when its run is resumed.

Example:
  toolwright runs approve --journal runs.db order-1042 2.0")]
pub(in crate::cli) struct Approve {
    #[command(flatten)]
    target: Target,
    /// The call, such as 2.0, or the approval's id. Not needed if only one waits
    #[arg(group = "which")]
    call: Option<String>,
    /// Every call that waits
    #[arg(long, group = "which")]
    all: bool,
}

#[derive(Args)]
#[command(after_help = "The first answer wins. The model is told when the run is resumed.

Example:
  toolwright runs deny --journal runs.db order-1042 2.0 --reason 'over budget'")]
pub(in crate::cli) struct Deny {
    #[command(flatten)]
    calls: Approve,
    /// What the model is told
    #[arg(long, default_value = "an operator said no")]
    reason: String,
    /// Also stop every other call of the run that has not started
    #[arg(long)]
    abort: bool,
}

impl Deny {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let decision = if self.abort { Decision::abort(self.reason) } else { Decision::deny(self.reason) };
        self.calls.answer(decision, builder, console).await
    }
}

impl Approve {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        self.answer(Decision::Approve, builder, console).await
    }

    async fn answer(&self, decision: Decision, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let journal = self.target.journal.existing(builder).await?;
        let mut chosen = self.choose(&journal.report(self.target.id()).await.map_err(explain)?)?;
        if matches!(decision, Decision::Abort(_)) {
            // It voids the run's other approvals.
            chosen.truncate(1);
        }
        let verb = WaitState::after(&crate::Answer::from(decision.clone()).reply).as_str();
        let (mut answered, mut verdict) = (Vec::new(), Verdict::Fine);
        for approval in chosen {
            match journal.decide(approval.run_id(), approval.id(), decision.clone()).await {
                Ok(()) => answered.push(approval),
                Err(error) => verdict = verdict.max(console.report(explain(error))),
            }
        }
        if self.target.json {
            console.print_json(&json!({ verb: answered }))?;
        } else {
            answered.iter().try_for_each(|approval| console.print(format_args!("{verb} {}", describe(approval))))?;
        }
        Ok(verdict)
    }

    fn choose(&self, report: &RunReport) -> Result<Vec<Approval>, Stop> {
        let run = report.summary().id();
        let mut open = report.approvals();
        if let Some(call) = &self.call {
            let is_meant = |id: &str, slot: Slot| call == id || *call == slot.to_string();
            open.retain(|approval| is_meant(approval.id(), approval.slot()));
            if open.is_empty() {
                let mut calls = report.details().calls.into_iter();
                let meant = calls.find_map(|call| call.approval.filter(|asked| is_meant(&asked.id, call.slot)));
                return Err(match meant.map(|asked| asked.standing.state) {
                    None | Some(WaitState::Open | WaitState::Expired | WaitState::Void) => {
                        explain(JournalError::NoSuchApproval(run.clone(), call.clone()))
                    }
                    Some(answer) => Stop::refused(format_args!("call {call} was already {}", answer.as_str())),
                });
            }
        }
        match open.len() {
            0 => Err(Stop::refused(format_args!("run `{run}` waits for no answer"))),
            count if count > 1 && !self.all => {
                let list: Vec<_> = open.iter().map(describe).collect();
                Err(format!("{count} calls wait; name one, or give --all:\n- {}", list.join("\n- ")).into())
            }
            _ => Ok(open),
        }
    }
}

fn describe(approval: &Approval) -> String {
    let arguments = shortened(&approval.arguments().to_string(), 200);
    printable(&format!("{} {} {arguments}", approval.slot(), approval.tool()))
}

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
        let journal = self.target.journal.existing(builder).await?;
        let report = journal.report(&run).await.map_err(explain)?;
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
