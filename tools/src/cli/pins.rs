//! `pins`: the tools that are withheld because their definitions are new or have changed.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::console::Console;
use super::outcome::{Outcome, Stop, Verdict};
use crate::json::{canonical, fingerprint};
use crate::mcp::{Change, Pins};
use crate::printable::{printable, printable_json};

#[derive(Args)]
#[command(
    after_help = "Exits with 1 while any tool is withheld. A running guard offers an accepted tool within seconds."
)]
pub(super) struct Review {
    /// The file that was given to --pins
    file: PathBuf,
    /// Accept the difference that is shown under this id, or `all`
    #[arg(long, value_name = "ID", num_args = 1..)]
    accept: Vec<String>,
    /// Print the differences as JSON
    #[arg(long)]
    json: bool,
}

/// Names the definition too, so that a yes does not cover one that came after it was shown.
fn id(change: &Change) -> String {
    fingerprint(&[&change.server, &change.tool, &canonical(&change.listed)])[..16].to_owned()
}

impl Review {
    pub fn run(self, console: &Console) -> Outcome {
        std::fs::metadata(&self.file).map_err(|error| format!("{}: {error}", self.file.display()))?;
        let pins = Pins::at(&self.file);
        let changes = pins.changes()?;
        if let Some(unknown) =
            self.accept.iter().find(|it| *it != "all" && !changes.iter().any(|change| id(change) == **it))
        {
            return Err(Stop::refused(format_args!(
                "no difference has the id {unknown:?}: the tool may have changed again"
            )));
        }
        let is_accepted = |change: &Change| self.accept.iter().any(|it| it == "all" || *it == id(change));
        let (accepted, open): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_accepted);
        for change in &accepted {
            pins.accept(change)?;
            console.tell(format_args!(
                "accepted `{}` of `{}`",
                change.tool.escape_debug(),
                change.server.escape_debug()
            ));
        }
        if self.json {
            let with_id = |change: &Change| {
                let mut entry = json!(change);
                entry["id"] = id(change).into();
                entry
            };
            console.print_json(&Vec::from_iter(open.iter().map(with_id)))?;
        } else {
            open.iter().try_for_each(|change| show(change, console))?;
        }
        Ok(Verdict::fine_if(open.is_empty()))
    }
}

fn show(change: &Change, console: &Console) -> Result<(), Stop> {
    let how = if change.pinned.is_some() { "has changed" } else { "is new" };
    console.print(format_args!(
        "{}  `{}` of `{}` {how}",
        id(change),
        printable(&change.tool),
        printable(&change.server)
    ))?;
    let mut lines = Vec::new();
    differences(String::new(), change.pinned.as_ref().or(Some(&json!({}))), Some(&change.listed), &mut lines);
    lines.iter().try_for_each(|line| console.print(format_args!("  {}", printable_json(line))))
}

fn differences(pointer: String, before: Option<&Value>, after: Option<&Value>, lines: &mut Vec<String>) {
    match (before, after) {
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                differences(format!("{pointer}/{}", key.escape_debug()), before.get(key), after.get(key), lines);
            }
        }
        _ if before == after => {}
        _ => lines.extend(
            [("-", before), ("+", after)]
                .into_iter()
                .filter_map(|(sign, it)| Some(format!("{sign} {pointer}: {}", it?))),
        ),
    }
}
