//! Four steps, each safe to a different degree.

use std::io;
use std::time::Duration;

use toolwright::{Context, Reconciled, Tool, ToolError, tool};

use crate::services::Services;

/// After a crash, the bank's "no such charge" counts only once `charge_timeout` is over.
pub fn all(charge_timeout: Duration) -> Vec<Tool> {
    let charge = charge_tool().to_builder().timeout(charge_timeout).build();
    vec![reserve_tool(), charge, ship_tool(), send_mail_tool()]
}

// The warehouse ignores a key that it has seen, so after a crash the call is simply made again.
/// Hold the order's stock.
#[tool(idempotent, compensate = release, retry(base_delay = "10ms"))]
async fn reserve(order: &str, #[state] services: &Services, #[context] context: &Context) -> io::Result<String> {
    services.act(order, "reserve", context.idempotency_key()).await
}

async fn release(arguments: &ReserveArgs, _receipt: &str, context: &Context) -> Result<(), ToolError> {
    undo(&arguments.order, "release", context).await
}

// The bank would charge twice, but it can be asked what became of a key.
/// Charge the customer's card.
#[tool(reconcile = find_charge, compensate = refund, retry(base_delay = "10ms"))]
async fn charge(order: &str, #[state] services: &Services, #[context] context: &Context) -> io::Result<String> {
    services.act(order, "charge", context.idempotency_key()).await
}

async fn find_charge(arguments: &ChargeArgs, context: &Context) -> Result<Reconciled<String>, ToolError> {
    let receipt = context.state::<Services>()?.find(&arguments.order, context.idempotency_key()).await?;
    Ok(receipt.map_or(Reconciled::Absent, Reconciled::Committed))
}

async fn refund(arguments: &ChargeArgs, _receipt: &str, context: &Context) -> Result<(), ToolError> {
    undo(&arguments.order, "refund", context).await
}

// The carrier offers neither, so a crash in mid-call leaves it in doubt, for a person to settle.
/// Hand the parcel to the carrier.
#[tool(compensate = recall)]
async fn ship(order: &str, #[state] services: &Services, #[context] context: &Context) -> io::Result<String> {
    services.act(order, "ship", context.idempotency_key()).await
}

async fn recall(arguments: &ShipArgs, _receipt: &str, context: &Context) -> Result<(), ToolError> {
    undo(&arguments.order, "recall", context).await
}

/// Tell the customer that the parcel is on its way.
#[tool(irreversible)]
async fn send_mail(order: &str, #[state] services: &Services, #[context] context: &Context) -> io::Result<String> {
    services.act(order, "send_mail", context.idempotency_key()).await
}

// What not to do. A read-only tool runs without a stored "started", which the harness must catch.
/// Tell the customer that the parcel is on its way.
#[tool(name = "send_mail", effects(read))]
pub async fn mislabelled_mail(
    order: &str,
    #[state] services: &Services,
    #[context] context: &Context,
) -> io::Result<String> {
    send_mail(order, services, context).await
}

async fn undo(order: &str, action: &str, context: &Context) -> Result<(), ToolError> {
    context.state::<Services>()?.act(order, action, context.idempotency_key()).await?;
    Ok(())
}
