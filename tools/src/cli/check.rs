//! `check`: what would become of the calls in a response.

use std::borrow::Cow;

use clap::Args;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::console::Console;
use super::input::Input;
use super::outcome::{Outcome, Verdict};
use super::setup::Described;
use crate::json::{Tape, lexemes};
use crate::schema::{Problem, Repair};
use crate::{Call, Dialect, Preview, Runtime, RuntimeBuilder, Tool};

#[derive(Args)]
#[command(after_help = r#"Prints a line for each call, and exits 1 if any is not ok:
  {"id","name","ok","arguments","repairs":[],"problems":[{"pointer","message"}]}

Example:
  toolwright check --tools tools.json --dialect openai-chat response.json"#)]
pub(super) struct Check {
    /// The API that the response came from
    #[arg(long, value_parser = super::text::dialects())]
    dialect: Dialect,
    /// A file with a response's body or a saved stream, or `-`
    response: Input,
    /// Refuse names and arguments that are nearly right, rather than repair them
    #[arg(long)]
    no_repair: bool,
    #[command(flatten)]
    tools: Described,
}

#[derive(Serialize)]
struct Line<'a> {
    id: Option<&'a str>,
    name: &'a str,
    ok: bool,
    arguments: Option<Box<RawValue>>,
    repairs: &'a [Repair],
    problems: Vec<Problem>,
}

impl Check {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let builder = if self.no_repair { builder.repair(false) } else { builder };
        let runtime = self.tools.runtime(builder, console).await?;
        let turn = self.response.turn(self.dialect, console, &runtime)?;
        let calls = turn.calls();
        if calls.is_empty() {
            console.warn(format_args!("{}: the response has no tool calls", self.response));
        }
        let run = runtime.run("check").open().await?;
        let mut verdict = Verdict::fine_if(!turn.lost_a_call());
        for call in &calls {
            let preview = run.preview(call).await;
            let line = Line {
                id: call.id(),
                name: preview.name(),
                ok: preview.refusal().is_none(),
                arguments: arguments(call, &preview, &runtime),
                repairs: preview.repairs(),
                problems: problems(&preview),
            };
            console.print_json_line(&line)?;
            verdict = verdict.max(Verdict::fine_if(line.ok));
        }
        Ok(verdict)
    }
}

/// What the tool would get or, where no schema looked at it, what was sent. It goes from text to
/// text, so that numbers keep every digit.
fn arguments(call: &Call, preview: &Preview, runtime: &Runtime) -> Option<Box<RawValue>> {
    let has_secrets = |tool: &Tool| tool.schemas().has_secrets();
    // A misspelt name may have been meant for any tool.
    let tools = runtime.tools();
    let may_hold_secret = tools.get(preview.name()).map_or_else(|| tools.iter().any(has_secrets), has_secrets);
    let sent = Some(call.arguments()).filter(|sent| !may_hold_secret && sent.len() <= runtime.limits().argument_bytes);
    let text = preview.arguments_text().or(sent).filter(|text| Tape::validate(text).is_ok())?;
    let plainly = |lexeme: &str| serde_json::from_str::<String>(lexeme).map(|text| Value::from(text).to_string());
    let compact = lexemes(text).map(|(_, lexeme)| match lexeme.contains('\\') {
        true => plainly(lexeme).map_or(Cow::from(lexeme), Cow::from),
        false => Cow::from(lexeme),
    });
    RawValue::from_string(compact.collect()).ok()
}

/// A refusal that is about no place in the arguments is a problem with the call as a whole.
fn problems(preview: &Preview) -> Vec<Problem> {
    match (preview.problems(), preview.refusal().and_then(|record| record.error())) {
        ([], Some(reason)) => vec![Problem::new("", reason)],
        (problems, _) => problems.to_vec(),
    }
}
