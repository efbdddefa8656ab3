//! `schema`: a request's tool list, or how it differs from a saved one.

use clap::Args;
use serde_json::Value;

use super::console::Console;
use super::definitions::{compare, read};
use super::input::Input;
use super::outcome::{Outcome, Verdict};
use super::setup::Described;
use super::text::counted;
use crate::printable::printable;
use crate::{Dialect, Export, ExportOptions, Limits, RuntimeBuilder};

#[derive(Args)]
#[command(after_help = "Examples:
  toolwright schema --tools tools.json --dialect anthropic --strict > saved.json
  toolwright schema --tools tools.json --dialect anthropic --strict --check saved.json")]
pub(super) struct Schema {
    /// The API to write for
    #[arg(long, value_parser = super::text::dialects())]
    dialect: Dialect,
    /// Ask the API to hold the model to the schemas, where it can
    #[arg(long)]
    strict: bool,
    /// Include output schemas, where the API has a place for them
    #[arg(long)]
    output_schemas: bool,
    /// Name each change from this saved export as breaking or compatible; exit 1 if there is any
    #[arg(long, value_name = "FILE")]
    check: Option<Input>,
    #[command(flatten)]
    tools: Described,
}

impl Schema {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let runtime = self.tools.runtime(builder, console).await?;
        let options = ExportOptions::new(self.dialect).strict(self.strict).output_schemas(self.output_schemas);
        let export = Export::new(&runtime.offered(), options)?;
        for warning in export.warnings() {
            console.warn(printable(&warning.to_string()));
        }
        match &self.check {
            Some(file) => self.compare(file, &export.tools(), console, runtime.limits()),
            None => console.print_json(&export.tools()).map(|()| Verdict::Fine),
        }
    }

    fn compare(&self, file: &Input, current: &Value, console: &Console, limits: &Limits) -> Outcome {
        let saved: Value = file.json(console, limits)?;
        if let Some(theirs) =
            dialect_of(&saved).filter(|theirs| dialect_of(current).is_some_and(|ours| ours != *theirs))
        {
            return Err(file.fault(format_args!("the export is not {}: it looks like {theirs}", self.dialect)));
        }
        let saved = read::definitions(&saved).map_err(|problem| file.fault(problem))?;
        if let Some(problem) = saved.broken.first() {
            return Err(file.fault(problem));
        }
        let changes = compare::changes(&saved.tools, &read::definitions(current)?.tools, self.dialect);
        if self.dialect == Dialect::Ollama {
            console.warn("an ollama export does not show whether an object is closed: compare an mcp one for that");
        }
        for change in &changes {
            console.print(printable(&change.to_string()))?;
        }
        let breaking = changes.iter().filter(|change| change.breaking).count();
        match changes.len() {
            0 => console.tell(format_args!("{file} is up to date")),
            count => console.tell(format_args!("{} from {file}, {breaking} breaking", counted(count, "change"))),
        }
        Ok(Verdict::fine_if(changes.is_empty()))
    }
}

/// Told by a key that only its entries have. Ollama's entries are those of OpenAI Chat.
fn dialect_of(export: &Value) -> Option<Dialect> {
    let landmarks = [
        ("function", Dialect::OpenAiChat),
        ("toolSpec", Dialect::Bedrock),
        ("functionDeclarations", Dialect::Gemini),
        ("input_schema", Dialect::Anthropic),
        ("inputSchema", Dialect::Mcp),
        ("strict", Dialect::OpenAiResponses),
    ];
    let entry = export.get("tools").unwrap_or(export).get(0)?;
    landmarks.into_iter().find(|(key, _)| entry.get(key).is_some()).map(|(_, dialect)| dialect)
}
