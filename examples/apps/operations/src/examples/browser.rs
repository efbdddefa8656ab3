//! A browser export: Chromium, kept to one origin, fills in a form and downloads a CSV file.

use std::path::Path;
use std::time::Duration;

use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::{Context, ToolError, tool};

use crate::support::{Artifact, agreed, workspace};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --disable-dev-shm-usage --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync";

#[derive(Debug)]
pub struct Browser {
    /// Where ChromeDriver listens.
    pub webdriver: String,
    /// The page with the form. No other origin can be reached.
    pub page: Url,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Exported {
    pub file: Artifact,
    pub screenshot: Artifact,
}

/// Export an order as a CSV file from the shop's web page.
#[tool(timeout = "60s", effects(write, network), idempotent, validate = asked_for, verify = holds_the_order)]
pub async fn browser_export(
    /// The order's id.
    #[arg(rename = "orderId", pattern = "^[A-Za-z0-9-]+$")]
    order_id: &str,
    #[state] browser: &Browser,
    #[context] ctx: &Context,
) -> Result<Exported, ToolError> {
    let (workspace, downloads) = (workspace(ctx)?, tempfile::tempdir()?);
    if let Some(sandbox) = ctx.sandbox() {
        sandbox.check_url(browser.page.as_str())?;
    }
    // Dropping the session, as an error or a timeout does, closes the browser too.
    let session = browser.open(downloads.path()).await?;
    session.goto(browser.page.as_str()).await?;
    session.find(Locator::Id("order")).await?.send_keys(order_id).await?;
    let screenshot = session.screenshot().await?;
    session.find(Locator::Id("export")).await?.click().await?;
    // Chromium puts the content under its name only when it is complete.
    let download = downloads.path().join("order.csv");
    while !download.metadata().is_ok_and(|file| file.len() > 0) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    session.close().await?;
    Ok(Exported {
        file: Artifact::create(workspace, "order.csv", &std::fs::read(download)?)?,
        screenshot: Artifact::replace(workspace, "browser.png", &screenshot)?,
    })
}

impl Browser {
    async fn open(&self, downloads: &Path) -> Result<Client, ToolError> {
        let (host, port) = self.page.host_str().zip(self.page.port_or_known_default()).ok_or("the page has no host")?;
        let mut flags: Vec<_> = FLAGS.split(' ').map(str::to_owned).collect();
        // Every other origin goes to a proxy whose name does not resolve.
        flags.push("--proxy-server=blocked.invalid".into());
        flags.push(format!("--proxy-bypass-list=<-loopback>;{}://{host}:{port}", self.page.scheme()));
        flags.push(format!("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {host}"));
        if rustix::process::geteuid().is_root() {
            flags.push("--no-sandbox".into());
        }
        let options = json!({ "args": flags, "prefs": { "download.default_directory": downloads.to_str() } });
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities([("goog:chromeOptions".to_owned(), options)].into_iter().collect());
        let session = builder.connect(&self.webdriver).await;
        session.map_err(|error| ToolError::transient("the browser did not start").with_cause(error))
    }
}

async fn asked_for(args: &BrowserExportArgs, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "orderId", &args.order_id)
}

async fn holds_the_order(_: &BrowserExportArgs, exported: &Exported, ctx: &Context) -> Result<(), ToolError> {
    let workspace = workspace(ctx)?;
    exported.screenshot.check_screenshot(workspace)?;
    agreed(ctx, "csv", String::from_utf8(exported.file.read(workspace)?)?)
}
