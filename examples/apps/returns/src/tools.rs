use toolwright::{Context, Reconciled, ToolError, tool};

use crate::world::{Day, World};

/// Take an order back and refund it. Gives the cents that were paid.
#[tool(
    uses(pick_day_tool(), hold_van_tool(), book_pickup_tool(), mail_label_tool(), refund_tool()),
    rollback_on_failure
)]
pub async fn return_order(#[context] context: &Context) -> Result<u32, ToolError> {
    let day = context.call(PickDayArgs {}).await?; // waits for the customer
    let van_of = |courier: &str| context.call(HoldVanArgs { courier: courier.into() });
    let courier = tokio::select! { held = van_of("post") => held?, held = van_of("express") => held? };

    let parcel = context.wait_for::<u32>("parcel").await?; // stored before the courier can answer
    let pickup = BookPickupArgs { courier, day, callback: parcel.ticket() };
    tokio::try_join!(context.call(pickup), context.call(MailLabelArgs {}))?;
    let cents = tokio::select! {
        worth = parcel.arrival() => worth?, // waits for the webhook
        _ = context.sleep("14d") => return Err(ToolError::permanent("no parcel came")),
    };
    Ok(context.call(RefundArgs { cents }).await?) // waits for approval
}

/// Ask the customer when to come.
#[tool(external(expires = "3d"), effects(read))]
async fn pick_day() -> Day;

/// Have a courier hold a van. A hold that is not booked lapses.
#[tool(idempotent, compensate = release_van, retry(base_delay = "10ms"))]
async fn hold_van(courier: String, #[context] context: &Context) -> Result<String, ToolError> {
    World::act_once(context, format!("hold_van {courier}")).await.map(|()| courier)
}

async fn release_van(_: &HoldVanArgs, courier: &str, context: &Context) -> Result<(), ToolError> {
    World::act_once(context, format!("release_van {courier}")).await
}

/// Book the pickup. The courier calls back with what the parcel is worth.
#[tool(compensate = cancel_pickup)]
async fn book_pickup(courier: &str, day: Day, callback: &str, #[context] context: &Context) -> Result<(), ToolError> {
    World::act(context, "book_pickup", format!("{courier} {day:?} {callback}")).await
}

async fn cancel_pickup(booking: &BookPickupArgs, _: &(), context: &Context) -> Result<(), ToolError> {
    World::act(context, "cancel_pickup", &booking.courier).await
}

/// Send the customer a label.
#[tool(irreversible)]
async fn mail_label(#[context] context: &Context) -> Result<(), ToolError> {
    World::act(context, "mail_label", "").await
}

/// Pay the customer back.
#[tool(approval, irreversible, reconcile = find_refund, timeout = "5s", retry(base_delay = "10ms"))]
async fn refund(cents: u32, #[context] context: &Context) -> Result<u32, ToolError> {
    World::act(context, "refund", cents).await.map(|()| cents)
}

async fn find_refund(refund: &RefundArgs, context: &Context) -> Result<Reconciled<u32>, ToolError> {
    Ok(if World::knows(context)? { Reconciled::Committed(refund.cents) } else { Reconciled::Absent })
}
