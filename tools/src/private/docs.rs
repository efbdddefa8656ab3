//! Gives a function's doc comment to its tool and its parameters.

use crate::ToolBuilder;
use crate::schema::prose::for_a_model;
use serde_json::Value;

/// The tool's description.
pub fn doc(attributes: &[&str]) -> String {
    for_a_model(&unindented(attributes)).text
}

/// Adds the entries of `# Arguments` to the parameters. `renamed` pairs a name in Rust with the one that a model sees.
pub fn document<A, O>(
    mut builder: ToolBuilder<A, O>,
    attributes: &[&str],
    renamed: &[(&str, &str)],
) -> ToolBuilder<A, O> {
    describe_parameters(builder.input_schema_mut(), attributes, renamed);
    builder
}

fn describe_parameters(schema: &mut Value, attributes: &[&str], renamed: &[(&str, &str)]) {
    // The fields of an `#[args]` struct may be under `rename_all`.
    let letters = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    for (name, text) in for_a_model(&unindented(attributes)).arguments {
        let name = renamed.iter().find(|(own, _)| *own == name).map_or(&*name, |(_, shown)| shown);
        let fields = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
        let alike = fields.filter(|(shown, _)| letters(shown) == letters(name));
        let Some((_, field)) = alike.max_by_key(|(shown, _)| *shown == name) else { continue };
        if *field == true {
            *field = serde_json::json!({});
        }
        if let Value::Object(field) = field {
            let before = field.get("description").and_then(Value::as_str).filter(|before| *before != text);
            let description = before.map_or_else(|| text.clone(), |before| format!("{text}\n{before}"));
            field.insert("description".into(), description.into());
        }
    }
}

/// The text of a doc comment, without the indentation that its lines share.
pub(super) fn unindented(attributes: &[&str]) -> String {
    let mut lines = Vec::new();
    for attribute in attributes {
        let attribute = crate::encoding::unmarked(attribute);
        // The lines of a `/** */` comment may each begin with a star.
        let mut inner = attribute.lines().skip(1).map(str::trim).filter(|line| !line.is_empty());
        let starred = attribute.starts_with(['\n', '\r', ' ']) && inner.all(|line| line.starts_with('*'));
        lines.extend(attribute.split('\n').enumerate().map(|(index, line)| {
            let unstarred = line.trim_start().strip_prefix('*').filter(|_| starred && index > 0);
            unstarred.unwrap_or(line).trim_end()
        }));
    }
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let shared = lines.iter().filter(|line| !line.is_empty()).map(indent).min().unwrap_or(0);
    let lines: Vec<_> = lines.iter().map(|line| line.get(shared..).unwrap_or_default()).collect();
    lines.join("\n").trim().to_owned()
}
