//! `list`: the tools with their resolved settings.

use clap::Args;
use serde_json::{Value, json};

use super::console::Console;
use super::outcome::{Outcome, Verdict};
use super::setup::Described;
use super::text::{self, duration};
use crate::policy::Permission;
use crate::printable::shortened;
use crate::{Runtime, RuntimeBuilder, Tool};

#[derive(Args)]
#[command(after_help = "Example:\n  toolwright list --tools tools.json")]
pub(super) struct List {
    /// Print every setting as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tools: Described,
}

impl List {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let runtime = self.tools.runtime(builder, console).await?;
        let offered = runtime.offered();
        let permission = |tool: &Tool| match offered.get(tool.name()) {
            Some(_) => runtime.config.policy.permission(tool),
            None => Permission::Deny,
        };
        let tools = runtime.tools().iter().filter(|tool| !tool.searches());
        if self.json {
            console.print_json(&tools.map(|tool| settings(tool, permission(tool), &runtime)).collect::<Vec<_>>())?;
        } else {
            let headings = ["NAME", "EFFECTS", "TIMEOUT", "ATTEMPTS", "SETTINGS", "DESCRIPTION"];
            console.print(text::table(headings, tools.map(|tool| row(tool, permission(tool)))))?;
        }
        Ok(Verdict::Fine)
    }
}

fn row(tool: &Tool, permission: Permission) -> [String; 6] {
    let effects: Vec<_> = tool.effects().iter().map(ToString::to_string).collect();
    let switches = [
        (permission == Permission::Deny, "disabled"),
        (permission == Permission::Ask || tool.asks_approval(), "approval"),
        (tool.is_idempotent(), "idempotent"),
        (tool.can_compensate(), "compensate"),
        (tool.is_irreversible(), "irreversible"),
        (tool.can_reconcile(), "reconcile"),
        (tool.settings().concurrent, "concurrent"),
        (tool.ends_run(), "ends_run"),
        (tool.is_on_demand(), "on_demand"),
    ];
    let values = [
        tool.cache_ttl().map(|ttl| format!("cacheable={}", duration(ttl).replace(' ', ""))),
        tool.max_concurrency().map(|cap| format!("max_concurrency={cap}")),
        tool.max_output().map(|characters| format!("max_output={characters}")),
        tool.version().map(|version| format!("version={version}")),
        (!tool.tags().is_empty()).then(|| format!("tags={}", tool.tags().join(","))),
    ];
    let switched_on = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, name)| name.to_owned());
    [
        tool.name().to_owned(),
        if effects.is_empty() { "undeclared".into() } else { effects.join(",") },
        tool.timeout().map_or("none".into(), duration),
        tool.retry().max_attempts.to_string(),
        switched_on.chain(values.into_iter().flatten()).collect::<Vec<_>>().join(" "),
        shortened(tool.description().trim().lines().next().unwrap_or_default(), 60),
    ]
}

fn settings(tool: &Tool, permission: Permission, runtime: &Runtime) -> Value {
    let millis = |duration: std::time::Duration| u64::try_from(duration.as_millis()).unwrap_or(u64::MAX);
    let retry = tool.retry();
    json!({
        "name": tool.name(),
        "wireName": runtime.tools().wire_name(tool),
        "description": tool.description(),
        "version": tool.version(),
        "tags": tool.tags(),
        "permission": match permission {
            Permission::Allow => "allow",
            Permission::Ask => "ask",
            Permission::Deny => "deny",
        },
        "effects": tool.effects(),
        "timeoutMs": tool.timeout().map(millis),
        "retry": {
            "maxAttempts": retry.max_attempts,
            "backoff": retry.backoff,
            "baseDelayMs": millis(retry.base_delay),
            "maxDelayMs": millis(retry.max_delay),
            "jitter": retry.jitter,
        },
        "approval": tool.asks_approval(),
        "idempotent": tool.is_idempotent(),
        "compensate": tool.can_compensate(),
        "irreversible": tool.is_irreversible(),
        "reconcile": tool.can_reconcile(),
        "cacheTtlMs": tool.cache_ttl().map(millis),
        "endsRun": tool.ends_run(),
        "onDemand": tool.is_on_demand(),
        "concurrent": tool.is_concurrent(),
        "maxConcurrency": tool.max_concurrency(),
        "maxOutput": tool.max_output().unwrap_or(runtime.limits().output_chars),
    })
}
