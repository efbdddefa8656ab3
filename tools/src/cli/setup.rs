//! The options that say which tools there are, and the runtime that comes of them.

use std::path::PathBuf;

use clap::Args;

use super::console::Console;
use super::definitions;
use super::input::Input;
use super::outcome::Stop;
use crate::mcp::{Client, Endpoint, Pins, without_comments};
use crate::policy::Policy;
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
    /// Add the tools of the MCP servers in this file of a client's, named SERVER__TOOL
    #[arg(long, value_name = "FILE")]
    servers: Option<Input>,
    /// Pin the servers' tool definitions in this file, and withhold a tool that is new or has changed
    #[arg(long, value_name = "FILE", requires = "servers")]
    pins: Option<PathBuf>,
    /// A JSON policy that allows, denies or asks about tools
    #[arg(long, value_name = "FILE")]
    policy: Option<Input>,
    #[command(flatten)]
    limits: LimitOptions,
}

#[derive(Args)]
pub(super) struct LimitOptions {
    /// Set a limit: response_bytes (also of any file), response_values, argument_bytes, nesting,
    /// calls_per_turn, overlapping_calls, output_chars, inner_calls or call_depth
    #[arg(long, value_name = "NAME=NUMBER", value_parser = limit)]
    max: Vec<(LimitField, usize)>,
}

type LimitField = fn(&mut Limits) -> &mut usize;

fn limit(setting: &str) -> Result<(LimitField, usize), String> {
    let (name, number) = setting.split_once('=').ok_or("write a name and a number, such as nesting=20")?;
    let field: LimitField = match name {
        "response_bytes" => |limits| &mut limits.response_bytes,
        "response_values" => |limits| &mut limits.response_values,
        "argument_bytes" => |limits| &mut limits.argument_bytes,
        "nesting" => |limits| &mut limits.nesting,
        "calls_per_turn" => |limits| &mut limits.calls_per_turn,
        "overlapping_calls" => |limits| &mut limits.overlapping_calls,
        "output_chars" => |limits| &mut limits.output_chars,
        "inner_calls" => |limits| &mut limits.inner_calls,
        "call_depth" => |limits| &mut limits.call_depth,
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
    /// Its journal is in memory, so looking leaves no trace.
    pub async fn runtime(&self, mut builder: RuntimeBuilder, console: &Console) -> Result<Runtime, Stop> {
        builder.config.journal = Some(crate::Journal::memory());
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
        self.check(&builder)?;
        let (builder, upstream) = self.common.connect(builder, console).await?;
        self.common.check_policy(&builder, upstream.as_ref(), console)?;
        Ok(builder.tools(upstream.iter().flat_map(Client::tools)))
    }

    /// With the servers kept apart and not yet started, for a command that connects each of its clients to them.
    pub fn for_serving(&self, builder: RuntimeBuilder, console: &Console) -> Result<Connected, Stop> {
        self.check(&builder)?;
        let (builder, endpoints) = self.common.read(builder, console)?;
        let Some(endpoints) = endpoints else {
            self.common.check_policy(&builder, None, console)?;
            return Ok((builder, None));
        };
        let servers = Client::unconnected(endpoints.into_iter().map(Endpoint::logging_to_stderr));
        let closing = servers.clone();
        console.at_exit(async move { closing.close().await });
        Ok((builder, Some(servers)))
    }

    pub fn policy_file(&self) -> Option<&Input> {
        self.common.policy.as_ref()
    }

    fn check(&self, builder: &RuntimeBuilder) -> Result<(), Stop> {
        const REMEDY: &str = "give --servers FILE, or use a binary of your own that calls `toolwright::cli::run`";
        if self.tools.is_some() {
            return Err(format!("--tools holds only definitions, which cannot run: {REMEDY}").into());
        }
        if builder.tools.is_empty() && self.common.servers.is_none() {
            return Err(format!("there are no tools to run: {REMEDY}").into());
        }
        Ok(())
    }
}

type Connected = (RuntimeBuilder, Option<Client>);

pub(super) fn read_policy(file: &Input, console: &Console, limits: &Limits) -> Result<Policy, Stop> {
    let text = file.validated(without_comments(&file.text(console, limits)?))?;
    serde_json::from_str(&text).map_err(|error| file.fault(error))
}

impl Common {
    fn read(
        &self,
        builder: RuntimeBuilder,
        console: &Console,
    ) -> Result<(RuntimeBuilder, Option<Vec<Endpoint>>), Stop> {
        let limits = self.limits.over(builder.config.limits);
        let mut builder = builder.limits(limits);
        if let Some(file) = &self.policy {
            builder.config.policy = read_policy(file, console, &limits)?;
        }
        let Some(file) = &self.servers else { return Ok((builder, None)) };
        let path = if let Input::File(path) = file { Some(path.as_path()) } else { None };
        let endpoints = Endpoint::parse_file(&file.text(console, &limits)?, path).map_err(|error| file.fault(error))?;
        for endpoint in endpoints.iter().filter(|endpoint| !endpoint.ignored_keys.is_empty()) {
            console.warn(format_args!(
                "{file}: these keys of {:?} are ignored: {:?}",
                endpoint.name(),
                endpoint.ignored_keys
            ));
        }
        let pins = self.pins.as_ref().map(Pins::at);
        pins.as_ref().map(Pins::changes).transpose()?;
        let set_up = |endpoint: Endpoint| {
            pins.iter().cloned().fold(endpoint.response_bytes(limits.response_bytes), Endpoint::pins)
        };
        Ok((builder, Some(endpoints.into_iter().map(set_up).collect())))
    }

    async fn connect(&self, builder: RuntimeBuilder, console: &Console) -> Result<Connected, Stop> {
        let (mut builder, endpoints) = self.read(builder, console)?;
        let Some((file, endpoints)) = self.servers.as_ref().zip(endpoints) else { return Ok((builder, None)) };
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

    /// The runtime would find the same, but does not know the file.
    fn check_policy(&self, builder: &RuntimeBuilder, upstream: Option<&Client>, console: &Console) -> Result<(), Stop> {
        let Some(file) = &self.policy else { return Ok(()) };
        let tools = builder.tools.iter().cloned().chain(upstream.into_iter().flat_map(Client::tools)).collect();
        for unmatched in builder.config.policy.idle_permissions(&tools) {
            console.warn(format_args!("{file}: {unmatched}"));
        }
        BuildError::unless_none(builder.config.policy.faults(&tools)).map_err(|error| file.fault(error))
    }
}
