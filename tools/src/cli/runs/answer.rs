//! `runs approve`, `deny` and `answer`: an operator's word on a wait.

use clap::Args;
use serde_json::json;

use super::target::{Target, explain};
use crate::cli::console::Console;
use crate::cli::input::json_argument;
use crate::cli::outcome::{Outcome, Stop, Verdict};
use crate::cli::text::excerpt;
use crate::journal::{JournalError, RunReport, WaitState};
use crate::printable::printable;
use crate::record::Reply;
use crate::{ErrorKind, RuntimeBuilder, Slot, Wait, WaitId, WaitKind};

#[derive(Args)]
struct Answerer {
    #[command(flatten)]
    target: Target,
    /// Who answers. It is stored and shown as given
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    by: Option<String>,
}

#[derive(Args)]
struct Which {
    /// The call, such as 2.0, or the approval's id. Not needed if only one waits
    #[arg(conflicts_with = "all")]
    call: Option<String>,
    /// Every call that waits for approval
    #[arg(long)]
    all: bool,
}

#[derive(Args)]
#[command(after_help = r#"The first answer wins. The call goes on when its run is resumed.

Examples:
  toolwright runs approve --journal runs.db order-1042 2.0
  toolwright runs approve --journal runs.db order-1042 --arguments '{"cents":3000}' --by finance"#)]
pub(in crate::cli) struct Approve {
    #[command(flatten)]
    answerer: Answerer,
    #[command(flatten)]
    which: Which,
    /// Run it with these in place of all the model's arguments: JSON, or `-`. A secret left as "[secret]" keeps its value
    #[arg(long, value_name = "JSON", conflicts_with = "all")]
    arguments: Option<String>,
}

impl Approve {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let edit = self.arguments.map(|json| json_argument("--arguments", json, console, &builder.config.limits));
        let reply = edit.transpose()?.map_or(Reply::Approve, Reply::ApproveWith);
        self.answerer.give(reply, &self.which, builder, console).await
    }
}

#[derive(Args)]
#[command(after_help = "The first answer wins. The model is told when the run is resumed.

Example:
  toolwright runs deny --journal runs.db order-1042 2.0 --reason 'over budget'")]
pub(in crate::cli) struct Deny {
    #[command(flatten)]
    answerer: Answerer,
    #[command(flatten)]
    which: Which,
    /// What the model is told
    #[arg(long, default_value = "an operator said no")]
    reason: String,
    /// Also stop every other call of the run that has not started
    #[arg(long)]
    abort: bool,
}

impl Deny {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let reply = if self.abort { Reply::Abort(self.reason) } else { Reply::Deny(self.reason) };
        self.answerer.give(reply, &self.which, builder, console).await
    }
}

#[derive(Args)]
#[command(override_usage = "toolwright runs answer [OPTIONS] <RUN> [WAIT] <VALUE|--error <TEXT>|--cancel <REASON>>")]
#[command(after_help = r#"The first answer wins. The call goes on when its run is resumed.

Examples:
  toolwright runs answer --journal runs.db return-7 '"Friday"' --by customer
  toolwright runs answer --journal runs.db return-7 1.0/2 '{"cents":8000}'"#)]
pub(in crate::cli) struct Answer {
    #[command(flatten)]
    answerer: Answerer,
    /// The wait, such as 2.0/1 or its id, if several are open; then the value, as JSON or `-`
    #[arg(value_names = ["WAIT", "VALUE"], num_args = 1..=2, allow_negative_numbers = true)]
    words: Vec<String>,
    /// In place of a value: it failed, and had no effect
    #[arg(long, value_name = "TEXT", conflicts_with = "cancel")]
    error: Option<String>,
    /// In place of a value: end this one wait, of any kind
    #[arg(long, value_name = "REASON")]
    cancel: Option<String>,
}

impl Answer {
    pub async fn run(mut self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let reply = match (self.error, self.cancel) {
            (Some(message), _) => Reply::Error { kind: ErrorKind::Permanent, message },
            (_, Some(reason)) => Reply::Cancel(reason),
            (None, None) => {
                let value = self.words.pop().ok_or("give the value as JSON, or else --error or --cancel")?;
                Reply::Value(json_argument("the value", value, console, &builder.config.limits)?)
            }
        };
        let which = Which { call: self.words.pop(), all: false };
        if !self.words.is_empty() {
            return Err("there are too many arguments: an answer is one value, --error or --cancel".into());
        }
        // A slot such as 2.0 is JSON too.
        if let (Reply::Value(json), None) = (&reply, &which.call) {
            let waits = self.answerer.target.report(builder).await?.1.waits();
            if waits.iter().any(|wait| wait.slot().to_string() == *json) {
                return Err(format!("{json} names a wait: give both the wait and its value").into());
            }
        }
        self.answerer.give(reply, &which, builder, console).await
    }
}

impl Answerer {
    async fn give(&self, reply: Reply, which: &Which, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let (journal, report) = self.target.report(builder).await?;
        let answer = crate::Answer { reply, by: self.by.clone() };
        let mut chosen = which.among(report.waits(), &answer.reply)?;
        if chosen.is_empty() {
            // The journal knows whether this is the same answer again, and keeps one that is late.
            let id = which.closed(&report, &answer.reply)?;
            journal.answer(WaitId::new(self.target.id(), id), answer.clone()).await.map_err(explain)?;
            console.tell("the wait had this answer already");
        }
        if matches!(answer.reply, Reply::Abort(_)) {
            // It voids the run's other approvals.
            chosen.truncate(1);
        }
        let (mut answered, mut verdict) = (Vec::new(), Verdict::Fine);
        for wait in chosen {
            match journal.answer(&wait, answer.clone()).await {
                Ok(()) => answered.push(wait),
                Err(error) => verdict = verdict.max(console.report(explain(error))),
            }
        }
        let verb = WaitState::after(&answer.reply).as_str();
        let line = |wait: &Wait| match answer.reply {
            Reply::ApproveWith(_) => format!("{verb} {} {} with other arguments", wait.slot(), printable(wait.tool())),
            _ => format!("{verb} {}", describe(wait)),
        };
        if self.target.json {
            console.print_json(&json!({ verb: answered }))?;
        } else {
            answered.iter().try_for_each(|wait| console.print(line(wait)))?;
        }
        Ok(verdict)
    }
}

impl Which {
    fn names(&self, id: &str, slot: Slot) -> bool {
        self.call.as_ref().is_some_and(|call| call == id || *call == slot.to_string())
    }

    /// One that is named is taken whatever its kind, so that the journal says why the reply does not fit.
    fn among(&self, mut open: Vec<Wait>, reply: &Reply) -> Result<Vec<Wait>, Stop> {
        if self.call.is_some() {
            open.retain(|wait| self.names(wait.id(), wait.slot()));
            return Ok(open);
        }
        let (fitting, others): (Vec<_>, Vec<_>) = open.into_iter().partition(|wait| reply.suits(wait.kind()));
        match (fitting.len(), others.iter().find(|wait| wait.kind() != WaitKind::Timer)) {
            (0, Some(other)) => {
                let (need, command) = match other.kind() {
                    WaitKind::Approval => ("a decision", "`runs approve` or `runs deny`"),
                    _ => ("a value", "`runs answer`"),
                };
                Err(Stop::refused(format_args!("call {} waits for {need}: use {command}", other.slot())))
            }
            (count @ 2.., _) if !self.all => {
                let list: Vec<_> = fitting.iter().map(describe).collect();
                let takes_all = matches!(reply, Reply::Approve | Reply::Deny(_) | Reply::Abort(_));
                let or_all = if takes_all { ", or give --all" } else { "" };
                Err(format!("{count} calls wait; name one{or_all}:\n- {}", list.join("\n- ")).into())
            }
            _ => Ok(fitting),
        }
    }

    /// The id of the wait that is named and no longer open.
    fn closed(&self, report: &RunReport, reply: &Reply) -> Result<String, Stop> {
        let run = report.summary().id();
        let name = self.call.as_ref().ok_or_else(|| Stop::refused(format_args!("run `{run}` waits for no answer")))?;
        let calls = report.details().calls.into_iter();
        let all =
            calls.flat_map(|call| [call.approval, call.wait].into_iter().flatten().map(move |it| (call.slot, it)));
        let meant =
            all.filter(|(slot, wait)| self.names(&wait.id, *slot)).max_by_key(|(_, wait)| reply.suits(wait.kind));
        meant.map(|(_, wait)| wait.id).ok_or_else(|| explain(JournalError::NoSuchApproval(run.clone(), name.clone())))
    }
}

fn describe(wait: &Wait) -> String {
    printable(format!("{} {} {}", wait.slot(), wait.tool(), excerpt(wait.arguments(), 200)).trim_end())
}
