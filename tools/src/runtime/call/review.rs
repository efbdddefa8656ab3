//! Lets the host replace what the model will see.

use std::time::Duration;

use super::site::Site;
use crate::runtime::guard::{after_grace, catching};
use crate::tool::DEFAULT_TIMEOUT;
use crate::{Record, Tool};

/// Each hook sees what those before it left. If one panics or takes too long, the model sees nothing.
pub(crate) async fn review(site: &Site, record: &mut Record, own_timeout: Option<Duration>) {
    let limit =
        own_timeout.or_else(|| site.tools.get(record.name()).and_then(Tool::timeout)).unwrap_or(DEFAULT_TIMEOUT);
    for hook in &site.config.after_call {
        match after_grace(
            site.cancel(),
            site.config.grace,
            tokio::time::timeout(limit, catching(|| hook(record.clone()))),
        )
        .await
        {
            Some(Ok(Ok(None))) => {}
            Some(Ok(Ok(Some(replacement)))) => record.show_instead(replacement),
            _ => {
                tracing::error!(target: "toolwright", "`after_call` panicked or took too long, so a result is withheld");
                return withhold(record);
            }
        }
    }
}

pub(crate) fn withhold(record: &mut Record) {
    record.show_instead(crate::Output::new().text("Error: the result was withheld"));
}
