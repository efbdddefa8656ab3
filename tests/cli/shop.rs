//! A user's binary, with compiled tools and state. Each effect is a line of `effects.log`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Context, Runtime, ToolError, tool};

struct Effects(PathBuf);

/// Takes long enough to have a bar on a timeline.
async fn make(effect: &str, ctx: &Context) -> Result<(), ToolError> {
    tokio::time::sleep(Duration::from_millis(60)).await;
    let mut log = std::fs::File::options().create(true).append(true).open(&ctx.state::<Effects>()?.0)?;
    Ok(writeln!(log, "{effect}")?)
}

/// Add two numbers.
#[tool(effects(read), tags("search"))]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Repeat a text.
#[tool(cacheable(ttl = "90s"), version = "2")]
async fn echo(text: String) -> String {
    text
}

/// Hold stock.
#[tool(timeout = "5s", idempotent, compensate = release, tags("edit"))]
async fn reserve(
    sku: &str,
    #[arg(range(min = 1, max = 50), default = 1)] quantity: u32,
    #[context] ctx: &Context,
) -> Result<Value, ToolError> {
    make(&format!("reserve {quantity} {sku}"), ctx).await?;
    Ok(json!({ "hold": format!("h_{sku}") }))
}

async fn release(args: &ReserveArgs, _: &Value, ctx: &Context) -> Result<(), ToolError> {
    if args.sku == "glued" {
        return Err(ToolError::permanent("the hold cannot be released"));
    }
    if args.sku == "slow" {
        eprintln!("releasing once the input ends");
        tokio::task::spawn_blocking(|| std::io::stdin().read_line(&mut String::new())).await??;
    }
    make(&format!("release {}", args.sku), ctx).await
}

/// Charge a card. The bank is busy twice, and quotes the card when it says so.
#[tool(approval, compensate = refund, retry(base_delay = "60ms"))]
async fn charge(cents: u32, #[arg(secret)] card: &str, #[context] ctx: &Context) -> Result<Value, ToolError> {
    if ctx.attempt() < 3 {
        tokio::time::sleep(Duration::from_millis(30)).await;
        let busy = ToolError::transient(format!("the bank is busy, card {card} was not charged"));
        return Err(busy.with_cause(format!("503 from /cards/{card}")));
    }
    make(&format!("charge {cents}"), ctx).await?;
    Ok(json!({ "charge": "ch_81", "card": card }))
}

async fn refund(args: &ChargeArgs, _: &Value, ctx: &Context) -> Result<(), ToolError> {
    make(&format!("refund {}", args.cents), ctx).await
}

/// Book a courier, whose answer is always lost.
#[tool(compensate = recall)]
async fn ship(to: &str, #[context] ctx: &Context) -> Result<String, ToolError> {
    make(&format!("ship {to}"), ctx).await?;
    Err(ToolError::unknown("the connection was lost"))
}

async fn recall(_: &ShipArgs, parcel: &str, ctx: &Context) -> Result<(), ToolError> {
    make(&format!("recall {parcel}"), ctx).await
}

/// Send a mail.
#[tool(irreversible)]
async fn mail(to: &str, #[context] ctx: &Context) -> Result<(), ToolError> {
    make(&format!("mail {to}"), ctx).await
}

/// Wait until the call is cancelled.
#[tool(effects(read), timeout = false)]
async fn linger(#[context] ctx: &Context) -> Result<(), ToolError> {
    eprintln!("lingering in attempt {}", ctx.attempt());
    std::future::pending().await
}

/// Let the customer pick a day.
#[tool(external(expires = "1d"), effects(read))]
async fn pick_day(options: Vec<String>) -> String;

/// Give money back.
#[tool(effects(write), approval)]
async fn pay_back(cents: u32, #[arg(secret)] card: &str, #[context] ctx: &Context) -> Result<u32, ToolError> {
    make(&format!("pay back {cents} to {card}"), ctx).await.map(|()| cents)
}

/// Take an order back.
#[tool(uses(pick_day_tool(), mail_tool(), pay_back_tool()))]
async fn take_back(order: u64, #[arg(secret)] card: String, #[context] ctx: &Context) -> Result<u32, ToolError> {
    let label: String = ctx.step("label", || async { Ok::<_, ToolError>(format!("R-{order}")) }).await?;
    let day = ctx.call(PickDayArgs { options: vec!["Monday".into(), "Friday".into()] }).await?;
    ctx.call(MailArgs { to: format!("courier, {label} on {day}") }).await?;
    let cents = ctx.wait_for::<u32>("parcel").expires("14d").await?.arrival().await?;
    Ok(ctx.call(PayBackArgs { cents, card }).await?)
}

#[tokio::main]
async fn main() -> ExitCode {
    if std::env::var_os("SHOP_IS_VAULT").is_some() {
        return toolwright::cli::run(toolwright_tests::vault::builder()).await;
    }
    let tools = [add_tool(), echo_tool(), reserve_tool(), charge_tool(), ship_tool(), mail_tool(), linger_tool()];
    let mut builder = Runtime::builder().tools(tools).state(Effects("effects.log".into()));
    if std::env::var_os("SHOP_TAKES_RETURNS").is_some() {
        builder = builder.tools([take_back_tool(), pick_day_tool()]);
    }
    if let Ok(Ok(millis)) = std::env::var("SHOP_EXPIRY_MILLIS").map(|text| text.parse()) {
        builder = builder.approval_expiry(Duration::from_millis(millis));
    }
    toolwright::cli::run(builder).await
}
