//! A server's tool as one of ours.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Number, Value, json};

use super::endpoint::Draft;
use super::gaps::CurrentGaps;
use super::link::Link;
use super::listener::Audience;
use super::request;
use crate::json::Decimal;
use crate::mcp::content;
use crate::mcp::protocol::take;
use crate::mcp::relay::{Caller, Message};
use crate::record::Exact;
use crate::{Context, Dialect, Effect, Export, ExportOptions, Icon, Output, Retry, Tool, ToolError, ToolSet};

#[derive(Clone)]
pub(super) struct Defined {
    pub tool: Tool,
    /// Its entry in a list for the guest, if there is one.
    pub entry: Option<Arc<Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a tool's definition")]
struct Definition {
    name: String,
    title: Option<String>,
    description: Option<String>,
    input_schema: Value,
    output_schema: Option<Value>,
}

pub(super) fn define(link: &Arc<Link>, gaps: &Arc<CurrentGaps>, written: &Value) -> Result<Defined, String> {
    let endpoint = &link.endpoint;
    let Definition { name, title, description, input_schema, output_schema } =
        serde_path_to_error::deserialize(written).map_err(|error| error.to_string())?;
    if name.is_empty() {
        return Err("its name is empty".to_owned());
    }
    if written["execution"]["taskSupport"] == "required" {
        return Err("it can be called only as a task".to_owned());
    }
    let annotations = &written["annotations"];
    let title = title.or_else(|| annotations["title"].as_str().map(str::to_owned));
    let description = [description, title.clone()].into_iter().flatten().find(|text| !text.trim().is_empty());
    let remote = Arc::new(Remote { link: Arc::clone(link), name: name.clone(), has_secrets: OnceLock::new() });
    let called = Arc::clone(&remote);
    let call = move |arguments, context| Arc::clone(&called).call(arguments, context);
    let icons = written["icons"].as_array().into_iter().flatten().filter_map(|icon| Icon::deserialize(icon).ok());
    let mut draft =
        Tool::builder(format!("{}{name}", endpoint.prefix), description.unwrap_or_else(|| name.clone()), call)
            .tags(["mcp".to_owned(), format!("mcp:{}", endpoint.name())])
            .icons(icons)
            .meta(written["_meta"].as_object().cloned().unwrap_or_default())
            .build()
            .to_builder()
            .input_schema(input_schema);
    if let Some(schema) = output_schema {
        draft = draft.output_schema(schema);
    }
    if endpoint.trusts_hints {
        draft = follow_hints(draft, annotations);
    }
    let settings = draft.settings_mut();
    settings.title = title.map(Into::into);
    settings.former_names.extend((!endpoint.prefix.is_empty()).then(|| name.clone()));
    settings.origin = Some(Arc::clone(gaps) as _);
    if let Some(guest) = &link.listener.guest {
        // A client has limits and checks of its own. Those that the host states still apply.
        (settings.timeout, settings.retry) = (None, Retry::default().with_max_attempts(1));
        (settings.max_output, settings.output_always_fits) = (guest.shown_chars, true);
    }
    let plain = draft.build();
    let tool = match &endpoint.adjustments[..] {
        [] => plain.clone(),
        all => all.iter().fold(plain.to_builder(), |draft, adjust| adjust(&name, draft)).build(),
    };
    let faults: Vec<_> = tool.faults().collect();
    if !faults.is_empty() {
        return Err(faults.join("; "));
    }
    remote.has_secrets.get_or_init(|| tool.schemas().has_secrets() || tool.schemas().output_has_secrets());
    let entry = link.listener.guest.is_some().then(|| Arc::new(entry(written, &plain, &tool)));
    Ok(Defined { tool: endpoint.with_shared_cap(tool), entry })
}

/// A hint that is missing has the protocol's default. With none at all, effects stay undeclared.
fn follow_hints(draft: Draft, annotations: &Value) -> Draft {
    let hints =
        ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"].map(|key| annotations[key].as_bool());
    let [read_only, destructive, idempotent, open_world] = hints;
    if hints.iter().all(Option::is_none) {
        return draft;
    }
    let access = if read_only == Some(true) { Effect::Read } else { Effect::Write };
    let draft = draft.effects([access].into_iter().chain((open_world != Some(false)).then_some(Effect::Network)));
    let draft = destructive.into_iter().fold(draft, Draft::destructive);
    if idempotent == Some(true) { draft.idempotent() } else { draft }
}

/// The definition as the server wrote it, but for what the host has adjusted.
fn entry(written: &Value, plain: &Tool, adjusted: &Tool) -> Value {
    let mut entry = written.clone();
    // It speaks only of tasks.
    take(&mut entry, "execution");
    if adjusted.schemas().output_has_secrets() {
        take(&mut entry, "outputSchema");
    }
    let exported = |tool: &Tool| {
        let export = Export::new(&ToolSet::from([tool.clone()]), ExportOptions::new(Dialect::Mcp).output_schemas(true));
        export.map(|export| export.tools()[0].take()).unwrap_or_default()
    };
    if plain.identity() != adjusted.identity() {
        let (before, after) = (exported(&without_origin(plain)), exported(&without_origin(adjusted)));
        for (key, value) in after.as_object().into_iter().flatten().filter(|(key, value)| before[key] != **value) {
            match (value, &mut entry[key]) {
                (Value::Object(hints), Value::Object(known)) if key == "annotations" => known.extend(hints.clone()),
                (value, place) => *place = value.clone(),
            }
        }
    }
    entry
}

/// An export asks a tool's origin for faults, which are of the whole list.
fn without_origin(tool: &Tool) -> Tool {
    let mut draft = tool.to_builder();
    draft.settings_mut().origin = None;
    draft.build()
}

struct Remote {
    link: Arc<Link>,
    /// The name that the server knows.
    name: String,
    has_secrets: OnceLock<bool>,
}

/// A call's arguments as text, in which numbers still have all their digits.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct Arguments(#[schemars(with = "Value")] Box<RawValue>);

impl Arguments {
    /// The protocol layer takes only a `Value`. A server must not get another amount than was checked and approved.
    fn to_value(&self) -> Result<Value, ToolError> {
        let is_rounded_integer = |literal: &&str| {
            let exact = Decimal::new(literal);
            let sent = literal.parse::<Number>().map(|number| Decimal::new(&number.to_string()).to_string());
            exact.is_whole() && sent.ok() != Some(exact.to_string())
        };
        if Exact(self.0.get()).unholdable_numbers().any(|literal| is_rounded_integer(&literal)) {
            let why = "an integer beyond 64 bits would be rounded on its way to the server: send it as a string";
            return Err(ToolError::permanent(why));
        }
        serde_json::from_str(self.0.get()).map_err(ToolError::permanent)
    }
}

impl Remote {
    async fn call(self: Arc<Self>, arguments: Arguments, context: Context) -> Result<Output, ToolError> {
        let mut params = json!({ "name": self.name });
        params["arguments"] = arguments.to_value()?;
        tracing::Span::current().record("mcp.method.name", "tools/call");
        let caller = context.state::<Arc<Caller>>().ok().filter(|_| self.link.listener.guest.is_some()).cloned();
        // What may quote a secret has to go the way on which the runtime masks it.
        let is_relayed = caller.is_some() && self.has_secrets.get() == Some(&false);
        let attempt = Some(context).filter(|_| !is_relayed);
        let result = request::send(&self.link, Message::new("tools/call", params), Audience { caller, attempt }).await;
        content::outcome_of(result.map_err(|fault| fault.into_failure(&self.link.endpoint))?, is_relayed)
    }
}
