//! The tools as a client is told about them.

use std::sync::Arc;

use rmcp::ErrorData;
use serde_json::{Map, Value};

use super::handler::internal;
use crate::{Dialect, Export, ExportOptions, Tool, ToolSet};

pub(super) fn describe(tools: &ToolSet, output_schemas: bool) -> Result<Vec<rmcp::model::Tool>, ErrorData> {
    let unlistable = "the tools could not be listed";
    let options = ExportOptions::new(Dialect::Mcp).output_schemas(output_schemas);
    let export = Export::new(tools, options).map_err(|error| internal(unlistable, error))?;
    let mut entries: Vec<rmcp::model::Tool> =
        serde_json::from_value(export.tools()).map_err(|error| internal(unlistable, error))?;
    for entry in &mut entries {
        if let Some(schema) = tools.resolve_exactly(&entry.name).and_then(|found| as_written(found.tool)) {
            entry.input_schema = Arc::new(schema.clone());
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
    describe(&ToolSet::from([tool.clone()]), true)
        .is_ok_and(|entries| entries.iter().any(|entry| entry.output_schema.is_some()))
}
