//! Argument completion: the model fills in three typed arguments from a description of the parcel.

use anyhow::ensure;
use reqwest::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::{Context, ToolError, tool};

use crate::support::{Api, agreed};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Standard,
    Express,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    pub cents: u32,
}

/// Get the price of shipping a parcel.
#[tool(effects(read, network), validate = describes_the_parcel, verify = follows_the_tariff)]
pub async fn shipping_quote(
    /// The destination's two-letter country code.
    #[arg(pattern = "^[A-Z]{2}$")]
    country: &str,
    /// The weight in kilograms.
    #[arg(range(min = 1, max = 1000))]
    weight: u32,
    /// The delivery service.
    service: Service,
    #[state] carrier: &Api,
    #[context] ctx: &Context,
) -> Result<Quote, ToolError> {
    let request = carrier.request(Method::POST, carrier.url(&["quotes"], &[]), ctx)?;
    Api::send(request.json(&json!({ "country": country, "weight": weight, "service": service }))).await
}

async fn describes_the_parcel(args: &ShippingQuoteArgs, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "country", &args.country)?;
    agreed(ctx, "weight", args.weight)?;
    agreed(ctx, "service", &args.service)
}

async fn follows_the_tariff(args: &ShippingQuoteArgs, quote: &Quote, _: &Context) -> anyhow::Result<()> {
    let surcharge = match args.service {
        Service::Standard => 0,
        Service::Express => 400,
    };
    let tariff = 125 * args.weight + surcharge;
    ensure!(quote.cents == tariff, "the quote is {} cents and the tariff says {tariff}", quote.cents);
    Ok(())
}
