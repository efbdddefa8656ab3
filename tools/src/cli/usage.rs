//! `usage`: the sequence, patterns and score of a log or a run.

use clap::{ArgGroup, Args};

use super::console::Console;
use super::input::Input;
use super::journal::JournalOption;
use super::outcome::{Outcome, Stop, Verdict};
use super::setup::LimitOptions;
use crate::usage::{Activity, Scoring, UsageLog};
use crate::{RunId, RuntimeBuilder};

#[derive(Args)]
#[command(group = ArgGroup::new("log").required(true))]
#[command(
    after_help = r#"Prints {"tool_usage","tool_sequence","patterns","confidence"}. The confidence is a heuristic.

Examples:
  toolwright usage --tool-usage '[{"name":"read_file"},{"name":"edit_file"}]' --file-changes 1
  toolwright usage --journal runs.db --run order-1042 --means read=cat,view"#
)]
pub(super) struct Usage {
    /// A JSON array of {"name", "args"}
    #[arg(long, value_name = "JSON", group = "log", conflicts_with = "journal")]
    tool_usage: Option<String>,
    /// A file with such an array or with JSON Lines, or `-`
    #[arg(long, value_name = "FILE", group = "log", conflicts_with = "journal")]
    tool_usage_file: Option<Input>,
    /// A run of the journal
    #[arg(long, value_name = "ID", group = "log")]
    run: Option<String>,
    /// The run's scope
    #[arg(long, requires = "run")]
    scope: Option<String>,
    #[command(flatten)]
    journal: JournalOption,
    /// How many files the task changed
    #[arg(long, value_name = "N", default_value_t = 0)]
    file_changes: usize,
    /// The length of the assistant's answer, in characters
    #[arg(long, value_name = "N", default_value_t = 0)]
    response_length: usize,
    /// The tools that mean read, search, edit, reapply or execute, in place of the usual names
    #[arg(long, value_name = "ACTIVITY=TOOL,...", value_parser = meaning)]
    means: Vec<(Activity, Vec<String>)>,
    #[command(flatten)]
    limits: LimitOptions,
}

fn meaning(setting: &str) -> Result<(Activity, Vec<String>), String> {
    let (activity, names) = setting.split_once('=').ok_or("write an activity and its tools, such as read=cat,view")?;
    let activity = activity.parse::<Activity>().map_err(|error| error.to_string())?;
    Ok((activity, names.split(',').map(|name| name.trim().to_owned()).collect()))
}

impl Usage {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let log = self.log(&builder, console).await?;
        for warning in log.warnings() {
            console.warn(warning);
        }
        let mut scoring = Scoring::new().tagged(&builder.tools);
        for (activity, _) in &self.means {
            let settings = self.means.iter().filter(|(other, _)| other == activity);
            scoring = scoring.names(*activity, settings.flat_map(|(_, names)| names));
        }
        let scoring = scoring.file_changes(self.file_changes).response_length(self.response_length);
        console.print_json_line(&log.summarize(&scoring))?;
        Ok(Verdict::Fine)
    }

    async fn log(&self, builder: &RuntimeBuilder, console: &Console) -> Result<UsageLog, Stop> {
        if let Some(id) = &self.run {
            let run = RunId::new(id).in_scope(self.scope.as_deref().unwrap_or_default());
            let report = self.journal.inspect(builder).await?.report(run).await?;
            return Ok(UsageLog::from_records(&report.records()));
        }
        let file = match (&self.tool_usage_file, self.tool_usage.as_deref()) {
            (Some(file), _) => file,
            (None, Some("-")) => &Input::Stdin,
            (None, json) => return Ok(UsageLog::parse(json.unwrap_or_default())?),
        };
        let text = file.json_list(console, &self.limits.over(builder.config.limits))?;
        UsageLog::parse(&text).map_err(|error| file.fault(error))
    }
}
