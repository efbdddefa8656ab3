//! A yes covers what the approver saw, and the same arguments may mean more under another schema.

use std::collections::BTreeMap;

use serde_json::Value;

use super::job::Job;
use crate::json::pointer_step;
use crate::record::Question;

/// Whether the arguments would now be filled in with other defaults than when the question was asked.
pub(super) fn means_something_else(job: &Job, question: &Question) -> bool {
    let (Some(then), now) = (&question.schema, job.tool().input_schema()) else { return false };
    let sent: Value = serde_json::from_str(job.input()).unwrap_or_default();
    let defaults = |schema| {
        let mut found = BTreeMap::new();
        collect_defaults(schema, Some(&sent), String::new(), &mut found);
        found
    };
    then != now && defaults(then) != defaults(now)
}

/// Each optional property by its place in the schema, with its default. One that may be null and has no default adds nothing.
fn collect_defaults<'a>(
    schema: &'a Value,
    sent: Option<&Value>,
    place: String,
    found: &mut BTreeMap<String, &'a Value>,
) {
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_sent = sent.is_some_and(|sent| sent.get(name).is_some());
        let means_nothing = property["default"].is_null() && allows_null(property);
        if !(is_sent || is_required(name) || means_nothing) {
            found.insert(format!("{place}{}", pointer_step(name)), &property["default"]);
        }
    }
    let members = schema.as_object().into_iter().flatten().map(|(key, member)| (pointer_step(key), member));
    let items = schema.as_array().into_iter().flatten().zip(0..).map(|(item, at)| (format!("/{at}"), item));
    members.chain(items).for_each(|(step, below)| collect_defaults(below, None, format!("{place}{step}"), found));
}

fn allows_null(schema: &Value) -> bool {
    let listed = |key| schema[key].as_array().into_iter().flatten();
    schema["type"] == "null"
        || listed("type").any(|it| it == "null")
        || listed("anyOf").chain(listed("oneOf")).any(allows_null)
}
