//! A `tools/call` request, served by a run of its own.

use std::pin::pin;
use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use serde_json::{Value, json};
use tracing::Instrument;

use super::intake::WrittenArguments;
use super::order::{Place, Ticket};
use super::request::{Request, internal};
use super::running::{GivenUp, Running};
use super::settings::Settings;
use super::shared::Shared;
use super::suspended::Identity;
use super::visit::Visit;
use super::{approval, list};
use crate::json::canonical_text;
use crate::mcp::failure;
use crate::mcp::log::Log;
use crate::mcp::protocol::{Reply, leave_connection};
use crate::mcp::relay::Caller;
use crate::provider::mcp::result::result_of;
use crate::runtime::run::state::InQueue;
use crate::{Call, Record, Run, RunError, Status};

pub(super) async fn answer(
    settings: &Settings,
    shared: &Arc<Shared>,
    visit: Visit,
    ticket: Option<Ticket>,
    sent: CallToolRequestParams,
    request: &Request,
) -> Reply {
    settings.check_capabilities(&visit.run, &sent.name, request)?;
    let parsed = || Value::Object(sent.arguments.unwrap_or_default()).to_string();
    let arguments = WrittenArguments::of(request).map_or_else(parsed, |written| written.0.to_string());
    let canonical = canonical_text(&arguments);
    let identity =
        Identity::new(visit.run.id().scope(), &["tools/call", &sent.name, canonical.as_ref().unwrap_or(&arguments)]);
    if let Some(state) = &sent.request_state {
        // The call has a place of its own, and this ticket would hold up the stream.
        drop(ticket);
        return shared.suspended.resume(state, &json!(sent.input_responses), identity, request).await;
    }
    let call = Call::new(sent.name, arguments).with_id(request.id.to_string());
    let running = start(settings.log, shared, visit, ticket, call, request).await?;
    shared.suspended.follow(running, identity, request).await
}

async fn start(
    log: Log,
    shared: &Arc<Shared>,
    Visit { run, visitor, upstream }: Visit,
    ticket: Option<Ticket>,
    call: Call,
    request: &Request,
) -> Result<Box<Running>, ErrorData> {
    let running = Arc::clone(&shared.running).read_owned().await;
    if shared.stop.is_raised() {
        return Err(ErrorData::internal_error("the server is shutting down", None));
    }
    let place = Place::new(visitor.queue.clone(), ticket, run.overlaps(&call));
    let (caller, questions) = Caller::new(request);
    // The host's approver comes first, or a client could go around it by answering itself.
    let asks = approval::can_ask(request) && !run.has_approver();
    let run = if asks { approval::asking(run, Arc::clone(&caller)) } else { run };
    let run = run.in_queue(place.clone()).never_waiting().route_state(Arc::clone(&caller));
    let run = run.open().await.map_err(|error| internal("the call could not be started", error))?;
    if upstream.is_some() {
        // A guard sees every file that is read, and would fill the disk with them.
        run.store_excerpts();
    }

    let has_links = request.protocol_version().is_some_and(|revision| revision >= ProtocolVersion::V_2025_06_18);
    let span = tracing::info_span!(
        target: "toolwright",
        "tools/call",
        otel.kind = "server",
        mcp.method.name = "tools/call",
        jsonrpc.request.id = %request.id,
    );
    let (events, shared) = (caller.wants_progress.then(|| run.events()), Arc::clone(shared));
    let work = move |given_up| async move {
        let _held = (running, visitor, upstream);
        let record = make(&run, call, place, given_up, &shared).instrument(span).await;
        let record = record.ok_or_else(|| internal("the call was lost", "its run gave no record"))?;
        if record.status() == Status::Denied {
            log.tell(format_args!("a call to `{}` was {}", record.name(), record.error().unwrap_or("denied")));
        }
        respond(&run, &record, has_links)
    };
    Ok(Running::spawn(caller, questions, events, work))
}

async fn make(run: &Run, call: Call, place: Place, given_up: GivenUp, shared: &Shared) -> Option<Record> {
    let mut unwanted = pin!(async {
        tokio::select! {
            () = shared.stop.raised() => {}
            _ = given_up => {}
        }
        run.cancel();
    });
    // A call that is cancelled while it waits is still dispatched, to be recorded as such.
    let is_wanted = tokio::select! {
        biased;
        () = &mut unwanted => false,
        () = place.take() => true,
    };
    let mut dispatching = pin!(run.dispatch([call]));
    let dispatched = tokio::select! {
        biased;
        dispatched = &mut dispatching => dispatched,
        () = &mut unwanted, if is_wanted => dispatching.await,
    };
    let log = |error: &RunError| tracing::error!(target: "toolwright", %error, "the run of an MCP call failed");
    let mut records = match dispatched {
        Ok(dispatched) => dispatched.into_records().unwrap_or_default(),
        Err(failed) => {
            log(failed.error());
            failed.into_records()
        }
    };
    let record = records.pop();
    if record.as_ref().is_some_and(|record| matches!(record.status(), Status::Denied | Status::Invalid)) {
        place.uncount();
    }
    place.leave();
    run.clone().close().await.unwrap_or_else(|error| log(&error));
    record
}

fn respond(run: &Run, record: &Record, has_links: bool) -> Reply {
    let tools = run.tools();
    let Some(found) = tools.resolve_exactly(record.name()) else {
        return Err(ErrorData::invalid_params(record.error().unwrap_or_default().to_owned(), None));
    };
    let made = || Ok(result_of(record, has_links, || list::promises_data(found.tool)));
    let mut result = failure::as_given(record).unwrap_or_else(made)?;
    leave_connection(&mut result);
    Ok(result)
}
