//! Asking the client's user for a yes.

use std::sync::Arc;

use serde_json::{Value, json};

use super::request::Request;
use crate::mcp::relay::{Caller, Message, PATIENCE};
use crate::output::cut;
use crate::printable::{printable, printable_json};
use crate::{Approval, Decision, RunBuilder};

/// Arguments longer than this are shortened, since nobody reads them and a client may not show them.
const MOST_CHARS: usize = 8_000;
const LEAST_CHARS_OF_ONE: usize = 200;

/// Whether the client can show a form. A capability that names no mode means forms.
pub(super) fn can_ask(request: &Request) -> bool {
    let elicitation = request.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// Makes the run put its approvals to the caller.
pub(super) fn asking(run: RunBuilder, caller: Arc<Caller>) -> RunBuilder {
    run.approver(move |approval| {
        let reply = caller.put("approval", form(&approval));
        async move {
            let Ok(reply) = tokio::time::timeout(PATIENCE, reply).await else {
                return Ok(Decision::deny("the user did not answer in time"));
            };
            Ok(match reply.ok().and_then(Result::ok).unwrap_or_default()["action"].as_str() {
                Some("accept") => Decision::Approve,
                Some("decline") => Decision::deny("the user said no"),
                Some("cancel") => Decision::deny("the user dismissed the question"),
                _ => Decision::deny("the user could not be asked"),
            })
        }
    })
}

/// A form without fields, since accepting it is the yes.
fn form(approval: &Approval) -> Message {
    let whole = format!("{:#}", approval.arguments());
    let shortened = approval.arguments().as_object().filter(|_| whole.chars().count() > MOST_CHARS).map(|arguments| {
        // Each gets its share, so that a long one cannot push another out of sight.
        let share = (MOST_CHARS / arguments.len()).max(LEAST_CHARS_OF_ONE);
        let line =
            |(name, value): (&String, &Value)| format!("  {}", cut(format!("{}: {value}", json!(name)).into(), share));
        format!("{{\n{}\n}}", arguments.iter().map(line).collect::<Vec<_>>().join(",\n"))
    });
    let warning = shortened.is_some().then_some("Part of the arguments is not shown. A yes covers all of them.");
    let arguments = printable_json(&shortened.unwrap_or(whole));
    let heading = format!("Allow a call to {} with these arguments?", approval.tool());
    let reason = approval.reason().map(|reason| format!("You are asked because: {reason}"));
    let lines = [heading.as_str()].into_iter().chain(arguments.lines()).chain(warning).chain(reason.as_deref());
    let message = lines.map(printable).collect::<Vec<_>>().join("\n");
    let no_fields = json!({ "type": "object", "properties": {} });
    Message::new("elicitation/create", json!({ "mode": "form", "message": message, "requestedSchema": no_fields }))
}
