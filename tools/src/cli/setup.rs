//! The options that say which tools there are, and the runtime that comes of them.

use clap::Args;

use super::console::Console;
use super::definitions;
use super::input::Input;
use super::outcome::Stop;
use crate::mcp::{Client, Endpoint};
use crate::printable::printable;
use crate::{BuildError, Limits, Runtime, RuntimeBuilder};

/// For commands that run nothing, so that definitions are enough.
#[derive(Args)]
#[command(next_help_heading = "Tools")]
pub(super) struct Described {
    /// Tool definitions in any dialect: a JSON array, or an object with `tools`
    #[arg(long, value_name = "FILE", conflicts_with = "servers")]
    tools: Option<Input>,
    /// Warn about broken definitions in --tools, and go on with the others
    #[arg(long, requires = "tools")]
    skip_broken: bool,
    #[command(flatten)]
    common: Common,
}

/// For commands that run tools.
#[derive(Args)]
#[command(next_help_heading = "Tools")]
pub(super) struct Runnable {
    /// Accepted only to say why it cannot be used.
    #[arg(long, value_name = "FILE", hide = true)]
    tools: Option<Input>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// Add the tools of the MCP servers in this `mcpServers` file, named SERVER__TOOL
    #[arg(long, value_name = "FILE")]
    servers: Option<Input>,
    /// A JSON policy that allows, denies or asks about tools
    #[arg(long, value_name = "FILE")]
    policy: Option<Input>,
    #[command(flatten)]
    limits: LimitOptions,
}

#[derive(Args)]
pub(super) struct LimitOptions {
    /// Set a limit: response_bytes (also of any file), argument_bytes, nesting, calls_per_turn,
    /// overlapping_calls or output_chars
    #[arg(long, value_name = "NAME=NUMBER", value_parser = limit)]
    max: Vec<(LimitField, usize)>,
}

type LimitField = fn(&mut Limits) -> &mut usize;

fn limit(setting: &str) -> Result<(LimitField, usize), String> {
    let (name, number) = setting.split_once('=').ok_or("write a name and a number, such as nesting=20")?;
    let field: LimitField = match name {
        "response_bytes" => |limits| &mut limits.response_bytes,
        "argument_bytes" => |limits| &mut limits.argument_bytes,
        "nesting" => |limits| &mut limits.nesting,
        "calls_per_turn" => |limits| &mut limits.calls_per_turn,
        "overlapping_calls" => |limits| &mut limits.overlapping_calls,
        "output_chars" => |limits| &mut limits.output_chars,
        _ => return Err(format!("there is no limit `{name}`")),
    };
    Ok((field, number.parse().map_err(|_| format!("`{number}` is not a whole number"))?))
}

impl LimitOptions {
    pub fn over(&self, mut limits: Limits) -> Limits {
        for (field, number) in &self.max {
            *field(&mut limits) = *number;
        }
        limits
    }
}

impl Described {
    /// It has no journal, so looking leaves no trace.
    pub async fn runtime(&self, mut builder: RuntimeBuilder, console: &Console) -> Result<Runtime, Stop> {
        builder.config.journal = None;
        let (mut builder, upstream) = self.common.connect(builder, console).await?;
        if let Some(file) = &self.tools {
            let tools = definitions::load(file, self.skip_broken, console, &builder.config.limits)?;
            builder.tools = tools.into_iter().collect();
            if self.common.policy.is_none() {
                // The compiled policy was written for the tools that these replace.
                builder.config.policy = builder.config.policy.for_later_tools();
            }
        } else if builder.tools.is_empty() && upstream.is_none() {
            return Err("there are no tools: give --tools FILE or --servers FILE".into());
        }
        self.common.check_policy(&builder, upstream.as_ref(), console)?;
        Ok(builder.tools(upstream.iter().flat_map(Client::tools)).build()?)
    }
}

impl Runnable {
    /// With the servers' tools as they are listed now.
    pub async fn add_to(&self, builder: RuntimeBuilder, console: &Console) -> Result<RuntimeBuilder, Stop> {
        let (builder, upstream) = self.connect(builder, console).await?;
        Ok(builder.tools(upstream.iter().flat_map(Client::tools)))
    }

    /// With the servers kept apart, for a command that lasts while their lists change.
    pub async fn connect(&self, builder: RuntimeBuilder, console: &Console) -> Result<Connected, Stop> {
        const REMEDY: &str = "give --servers FILE, or use a binary of your own that calls `toolwright::cli::run`";
        if self.tools.is_some() {
            return Err(format!("--tools holds only definitions, which cannot run: {REMEDY}").into());
        }
        if builder.tools.is_empty() && self.common.servers.is_none() {
            return Err(format!("there are no tools to run: {REMEDY}").into());
        }
        let (builder, upstream) = self.common.connect(builder, console).await?;
        self.common.check_policy(&builder, upstream.as_ref(), console)?;
        Ok((builder, upstream))
    }
}

type Connected = (RuntimeBuilder, Option<Client>);

impl Common {
    async fn connect(&self, builder: RuntimeBuilder, console: &Console) -> Result<Connected, Stop> {
        let limits = self.limits.over(builder.config.limits);
        let mut builder = builder.limits(limits);
        if let Some(file) = &self.policy {
            builder.config.policy = file.json(console, &limits)?;
        }
        let Some(file) = &self.servers else { return Ok((builder, None)) };

        let endpoints = Endpoint::parse_all(&file.json_text(console, &limits)?).map_err(|error| file.fault(error))?;
        let client = Client::connect(endpoints).await;
        let closing = client.clone();
        console.at_exit(async move { closing.close().await });
        let skipped = client.skipped();
        for skipped in &skipped {
            console.warn(printable(&skipped.to_string()));
        }
        let is_any_down = skipped.iter().any(|skipped| skipped.tool().is_none());
        if is_any_down && client.tools().is_empty() && builder.tools.is_empty() {
            return Err(file.fault("no server gave any tools"));
        }
        builder.config.policy = client.vouch_for(builder.config.policy);
        Ok((builder, Some(client)))
    }

    /// The runtime would find the same, but does not know the file, and a guard's has no tools yet.
    fn check_policy(&self, builder: &RuntimeBuilder, upstream: Option<&Client>, console: &Console) -> Result<(), Stop> {
        let Some(file) = &self.policy else { return Ok(()) };
        let tools = builder.tools.iter().cloned().chain(upstream.into_iter().flat_map(Client::tools)).collect();
        for unmatched in builder.config.policy.idle_permissions(&tools) {
            console.warn(format_args!("{file}: {unmatched}"));
        }
        BuildError::unless_none(builder.config.policy.faults(&tools)).map_err(|error| file.fault(error))
    }
}
