//! A CRM write. The service stores the idempotency key in the same transaction as the change, so
//! `reconcile` can ask it what became of a request whose answer was lost.

use reqwest::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::{Context, Reconciled, ToolError, tool};

use crate::support::{Api, agreed};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Open,
    Resolved,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ticket {
    pub id: String,
    pub status: Status,
    pub note: String,
    pub version: u32,
}

/// Set the status of a support ticket and add a note.
#[tool(effects(write, network), validate = as_approved, reconcile = look_up, verify = changed_once)]
pub async fn crm_update(
    /// The ticket's id.
    #[arg(rename = "ticketId", pattern = "^[A-Za-z0-9-]+$")]
    ticket_id: &str,
    /// The new status.
    status: Status,
    /// The note to add.
    note: &str,
    #[state] crm: &Api,
    #[context] ctx: &Context,
) -> Result<Ticket, ToolError> {
    let request = crm.request(Method::PATCH, crm.url(&["tickets", ticket_id], &[]), ctx)?;
    let change = json!({ "status": status, "note": note });
    Api::send(request.header("Idempotency-Key", ctx.idempotency_key()).json(&change)).await
}

async fn look_up(_: &CrmUpdateArgs, ctx: &Context) -> Result<Reconciled<Ticket>, ToolError> {
    let crm = ctx.state::<Api>()?;
    let ticket = crm.find(crm.url(&["operations", ctx.idempotency_key()], &[]), ctx).await?;
    Ok(ticket.map_or(Reconciled::Absent, Reconciled::Committed))
}

async fn as_approved(args: &CrmUpdateArgs, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "ticketId", &args.ticket_id)?;
    agreed(ctx, "status", &args.status)?;
    agreed(ctx, "note", &args.note)
}

async fn changed_once(args: &CrmUpdateArgs, receipt: &Ticket, ctx: &Context) -> Result<(), ToolError> {
    let crm = ctx.state::<Api>()?;
    let ticket: Ticket = crm.get(crm.url(&["tickets", &args.ticket_id], &[]), ctx).await?;
    if ticket != *receipt || ticket.status != args.status || ticket.note != args.note {
        return Err("the ticket does not show the change".into());
    }
    agreed(ctx, "version", ticket.version)
}
