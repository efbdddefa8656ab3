//! `#[tracing::instrument]` beside a secret parameter.

use std::sync::Arc;

use serde_json::json;
use toolwright::tool;
use tracing::instrument;

use crate::output;

/// Log in.
#[tool]
#[tracing::instrument]
async fn bare(user: &str, #[arg(secret)] pin: &str, #[arg(secret)] key: Option<String>) -> bool {
    tracing::info!("checking");
    pin.is_empty() && key.is_none()
}

/// Log in.
#[instrument(skip(pin))]
#[tool]
async fn above(user: &str, #[arg(secret)] pin: &str) -> bool {
    tracing::info!("checking");
    pin.is_empty()
}

struct Door;

#[tool]
impl Door {
    /// Log in.
    #[cfg_attr(test, instrument(level = "info", skip(self)))]
    #[tool]
    async fn method(&self, user: &str, #[arg(secret)] pin: &str) -> bool {
        tracing::info!("checking");
        pin.is_empty()
    }
}

#[tokio::test]
async fn a_secret_is_skipped_and_the_rest_is_logged() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).finish();
    let _guard = tracing::subscriber::set_default(subscriber);
    output(&bare_tool(), json!({ "user": "ada", "pin": "tangerine", "key": "tangerine" })).await;
    for tool in [above_tool(), Arc::new(Door).method_tool()] {
        output(&tool, json!({ "user": "ada", "pin": "tangerine" })).await;
    }
    let logged = std::fs::read_to_string(log.path()).unwrap();
    assert!(logged.matches(r#"user="ada""#).count() == 3 && !logged.contains("tangerine"), "{logged}");
}
