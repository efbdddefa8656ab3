//! Tools made from a file of definitions. They can be exported and checked against, and not run.

pub(super) mod compare;
mod described;
mod openapi;
pub(super) mod read;
mod unread;

use serde_json::Value;

use self::read::Definition;
use super::console::Console;
use super::input::Input;
use super::outcome::Stop;
use super::text::counted;
use crate::{Effect, Freeform, Limits, Output, Tool, ToolError, ToolSet};

/// Every fault is reported at once: as an error or, with `skip_broken`, as warnings.
pub(super) fn load(file: &Input, skip_broken: bool, console: &Console, limits: &Limits) -> Result<Vec<Tool>, Stop> {
    let found = read::file(&file.json_list(console, limits)?).map_err(|problem| file.fault(problem))?;
    for skipped in &found.skipped {
        console.warn(format_args!("{file}: skipped {skipped}"));
    }
    let mut faults: Vec<_> = found.broken.iter().map(ToString::to_string).collect();
    let all: ToolSet = found.tools.into_iter().map(tool).collect();
    faults.extend(all.check().err().iter().flat_map(|error| error.faults().to_vec()));
    if !skip_broken && !faults.is_empty() {
        let (count, list) = (counted(faults.len(), "fault"), faults.join("\n- "));
        return Err(file.fault(format_args!("{count} (--skip-broken goes on with the other tools):\n- {list}")));
    }
    for fault in faults {
        console.warn(format_args!("{file}: skipped {fault}"));
    }
    let mut names = std::collections::BTreeSet::new();
    Ok(all.into_iter().filter(|tool| tool.faults().next().is_none() && names.insert(tool.name().to_owned())).collect())
}

fn tool(definition: Definition) -> Tool {
    let Definition { name, description, input_schema, output_schema, is_freeform, fields } = definition;
    let refuse = |_: Value, _| async { Err::<Output, _>(ToolError::permanent("a definition has no code to run")) };
    let mut tool = Tool::builder(name, description, refuse).input_schema(input_schema);
    if let Some(schema) = output_schema {
        tool = tool.output_schema(schema);
    }
    if is_freeform {
        tool = tool.freeform(Freeform::new(read::TEXT));
    }
    // MCP's hints can be taken at their word here, as nothing runs.
    let hint = |name: &str| fields["annotations"][name].as_bool();
    if let Some(is_read_only) = hint("readOnlyHint") {
        let access = if is_read_only { Effect::Read } else { Effect::Write };
        let network = hint("openWorldHint").unwrap_or(true).then_some(Effect::Network);
        tool = tool.effects([access].into_iter().chain(network));
    }
    if hint("idempotentHint") == Some(true) {
        tool = tool.idempotent();
    }
    tool.build()
}
