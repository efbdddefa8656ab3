//! `runs show`.

use clap::Args;

use super::target::{Target, explain};
use super::{list, page, waiting};
use crate::cli::console::Console;
use crate::cli::outcome::{Outcome, Verdict};
use crate::cli::text::{self, excerpt, one_line};
use crate::journal::{CallDetails, Execution, RunDetails, RunOutcome, StepDetails};
use crate::printable::{printable, printable_json, shortened};
use crate::{RuntimeBuilder, Wait, WaitKind};

#[derive(Args)]
#[command(after_help = "Example:\n  toolwright runs show --journal runs.db order-1042 --html > timeline.html")]
pub(in crate::cli) struct Show {
    #[command(flatten)]
    target: Target,
    /// Print one self-contained page with a timeline
    #[arg(long, conflicts_with = "json")]
    html: bool,
    /// Add step results and each call's argument text as it was sent. Both may hold secrets
    #[arg(long)]
    unmasked: bool,
}

impl Show {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let journal = self.target.journal.inspect(builder).await?;
        let report = journal.report(self.target.id()).await.map_err(explain)?;
        let run = if self.unmasked { report.unmasked_details() } else { report.details() };
        if self.html {
            console.print(page::render(&run))?;
        } else if self.target.json {
            console.print_json(&run)?;
        } else {
            let heading = list::table(std::slice::from_ref(report.summary()));
            console.print([heading].into_iter().chain(sections(&run)).collect::<Vec<_>>().join("\n\n"))?;
        }
        Ok(Verdict::Fine)
    }
}

fn sections(run: &RunDetails) -> impl Iterator<Item = String> {
    let headings = ["CALL", "TOOL", "STATE", "ATTEMPTS", "TOOK", "WAIT", "UNDO", "INPUT", "RESULT"];
    let calls = (!run.calls.is_empty()).then(|| text::table(headings, run.calls.iter().map(row)));
    let step = |step: &StepDetails| [step.key.clone(), humantime::format_rfc3339_millis(step.stored_at).to_string()];
    let steps = (!run.steps.is_empty()).then(|| text::table(["STEP", "STORED"], run.steps.iter().map(step)));

    let open = run.waits.iter().map(question);
    let edits = run.calls.iter().filter_map(|call| {
        let (asked, edited) = waiting::edit(call)?;
        let [asked, edited] = [asked, edited].map(|arguments| printable_json(&arguments.to_string()));
        Some(format!("The arguments of call {} were edited:\nfrom {asked}\nto   {edited}", call.slot))
    });
    let late = run.calls.iter().flat_map(|call| {
        let answers = waiting::of(call).flat_map(|wait| &wait.late);
        answers.map(|answer| printable(&format!("Too late for call {}: {}", call.slot, waiting::verdict(answer))))
    });
    let failed_undos = run.calls.iter().filter_map(|call| {
        let error = call.undo.as_ref()?.record.as_ref()?.error()?;
        Some(printable(&format!("The undo of call {}: {error}", call.slot)))
    });
    let sent = run.calls.iter().filter_map(|call| {
        Some(format!("Call {} was sent as:\n{}", call.slot, printable(call.unmasked_arguments.as_ref()?)))
    });
    let results = run.steps.iter().filter_map(|step| {
        let result = printable_json(&step.unmasked_result.as_ref()?.to_string());
        Some(format!("Step {} stored:\n{result}", printable(&step.key)))
    });
    let labels = run.labels.iter().map(|(key, value)| [key.clone(), value.clone()]);
    let labels = (!run.labels.is_empty()).then(|| text::table(["LABEL", "VALUE"], labels));
    let failure = match &run.outcome {
        Some(RunOutcome::Failed(error)) => Some(printable(&format!("The run failed: {error}"))),
        _ => None,
    };
    let summary = labels.into_iter().chain(failure);
    summary
        .chain(calls)
        .chain(steps)
        .chain(open)
        .chain(edits)
        .chain(late)
        .chain(failed_undos)
        .chain(sent)
        .chain(results)
}

/// Whoever answers must see all that they answer for, so nothing here is shortened.
fn question(wait: &Wait) -> String {
    let (need, schema) = match wait.kind() {
        WaitKind::Approval => ("approval", None),
        WaitKind::Value => ("a value", wait.schema()),
        WaitKind::Timer => ("its time", None),
    };
    let reason = wait.reason().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let until = wait.expires_at().map(|at| format!(", until {}", humantime::format_rfc3339_seconds(at)));
    let heading =
        format!("Call {} of {} waits for {need}{reason}{}", wait.slot(), wait.tool(), until.unwrap_or_default());
    let arguments = (!wait.arguments().is_null()).then(|| format!(":\n{:#}", wait.arguments()));
    let schema = schema.map(|schema| format!("\nThe value must fit {schema}"));
    printable(&heading) + &printable_json(&arguments.into_iter().chain(schema).collect::<String>())
}

fn row(call: &CallDetails) -> [String; 9] {
    let Execution { state, attempts, record, .. } = &call.execution;
    let undo = call.undo.as_ref().map(|undo| undo.state.as_str()).or(call.not_undone.map(|_| "skipped"));
    let result = record.as_ref().map(|record| record.error().map_or_else(|| record.result_text(), Into::into));
    let of_a_call = |cell: String| if call.is_call { cell } else { String::new() };
    [
        call.slot.to_string(),
        "  ".repeat(call.slot.depth()) + &shortened(&call.tool, 64),
        state.as_str().to_owned(),
        of_a_call(attempts.len().to_string()),
        of_a_call(record.as_ref().map(|record| text::duration(record.duration())).unwrap_or_default()),
        waiting::of(call).map(|wait| shortened(&waiting::verdict(&wait.standing), 60)).collect::<Vec<_>>().join(", "),
        undo.unwrap_or_default().to_owned(),
        excerpt(&call.arguments, 40),
        shortened(&one_line(&result.unwrap_or_default()), 60),
    ]
}
