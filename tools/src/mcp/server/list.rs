//! The tools as a client is told about them.

use rmcp::ErrorData;
use serde_json::{Map, Value};

use super::request::internal;
use crate::mcp::client::Upstream;
use crate::mcp::protocol::take;
use crate::{Dialect, Export, ExportOptions, RunBuilder, Tool, ToolSet};

/// The runtime's own tools by name, and then the forwarded ones as their servers list them.
pub(super) fn describe(run: &RunBuilder, upstream: Option<&Upstream>) -> Result<Vec<Value>, ErrorData> {
    // A client rejects a result that breaks the schema, as the host's replacement might.
    let output_schemas = !run.may_replace_results();
    // A request cannot wait for a result that someone supplies later.
    let tools = run.offered().filter(|tool| !tool.is_external());
    let mut forwarded = Vec::new();
    let own = tools.filter(|tool| {
        let written = upstream.and_then(|upstream| upstream.entry_of(tool));
        written.map(|(position, entry)| forwarded.push((position, tool.name().to_owned(), entry))).is_none()
    });
    forwarded.sort_by_key(|(position, ..)| *position);
    let forwarded = forwarded.into_iter().map(|(_, name, entry)| {
        let mut entry = Value::clone(&entry);
        entry["name"] = name.into();
        if !output_schemas {
            take(&mut entry, "outputSchema");
        }
        entry
    });
    Ok(exported(&own, output_schemas)?.into_iter().chain(forwarded).collect())
}

fn exported(tools: &ToolSet, output_schemas: bool) -> Result<Vec<Value>, ErrorData> {
    let options = ExportOptions::new(Dialect::Mcp).output_schemas(output_schemas);
    let export = Export::new(tools, options).map_err(|error| internal("the tools could not be listed", error))?;
    let Value::Array(mut entries) = export.tools() else { return Ok(Vec::new()) };
    for entry in &mut entries {
        let found = entry["name"].as_str().and_then(|name| tools.resolve_exactly(name));
        if let Some(schema) = found.and_then(|found| as_written(found.tool)) {
            entry["inputSchema"] = schema.clone().into();
        }
    }
    Ok(entries)
}

/// The protocol wants a schema that names its dialect passed on whole, and the export would flatten
/// it. Only a root for which clients or their models refuse the entire list is still rewritten.
fn as_written(tool: &Tool) -> Option<&Map<String, Value>> {
    let schema = tool.input_schema();
    let mut properties = schema["properties"].as_object().into_iter().flat_map(Map::values);
    let is_listable =
        schema["type"] == "object" && properties.all(Value::is_object) && tool.schemas().aliases().is_none();
    schema.as_object().filter(|_| is_listable && schema["$schema"].is_string())
}

/// Whether the list gives the tool an output schema, which obliges every result to fit it.
pub(super) fn promises_data(tool: &Tool) -> bool {
    exported(&ToolSet::from([tool.clone()]), true)
        .is_ok_and(|entries| entries.iter().any(|entry| entry.get("outputSchema").is_some()))
}
