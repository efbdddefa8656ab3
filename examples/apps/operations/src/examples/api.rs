//! An HTTP API. The tool only reads, so the runtime retries whatever fails for a passing reason.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{Context, ToolError, tool};

use crate::support::{Api, agreed};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    pub currency: String,
    pub rate: f64,
}

/// Get the exchange rate of a currency.
#[tool(effects(read, network), validate = asked_for, verify = is_the_contract_rate)]
pub async fn exchange_rate(
    /// The currency's three-letter code.
    #[arg(pattern = "^[A-Z]{3}$")]
    currency: &str,
    #[state] bank: &Api,
    #[context] ctx: &Context,
) -> Result<Rate, ToolError> {
    bank.get(bank.url(&["rates", currency], &[]), ctx).await
}

async fn asked_for(args: &ExchangeRateArgs, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "currency", &args.currency)
}

async fn is_the_contract_rate(_: &ExchangeRateArgs, rate: &Rate, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "currency", &rate.currency)?;
    agreed(ctx, "rate", rate.rate)
}
