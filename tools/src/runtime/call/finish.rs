//! The one place where a call or an undo ends.

use std::sync::Arc;

use tokio::time::timeout;
use tracing::Span;

use super::site::Site;
use super::trace;
use crate::Record;
use crate::journal::{CallLog, Fact, History, Phase};
use crate::record::{Impact, RecordDraft};
use crate::runtime::guard::{after_grace, catching, caught};
use crate::runtime::run::events::Event;
use crate::sync::run_on;
use crate::tool::DEFAULT_TIMEOUT;

/// `span` is that of the attempts, if there were any.
#[inline]
pub(super) async fn finish(site: &Arc<Site>, mut draft: Box<RecordDraft>, span: Option<Span>) -> Record {
    let has_sinks = !site.config.sinks.is_empty();
    if let Some(ledger) = site.ledger() {
        if !ledger.read(|history| is_news(history, &mut draft)) {
            return Record::new(draft);
        }
        let (slot, phase) = (draft.slot, Phase::of(draft.is_undo));
        ledger.note(Fact::Ended {
            slot,
            phase,
            ending: draft.ending.clone(),
            undelivered: has_sinks && ledger.is_durable(),
        });
    }
    // Before anyone hears of the write, so that whatever they read next is fresh.
    if draft.ending.attempts > 0 && !draft.only_reads {
        site.config.cache.after_call_of(&draft.resolved.tool, &site.tools, &site.environment.scope);
    }
    if draft.ending.undeclared {
        advise_declaring(site, &draft);
    }
    let span = span.unwrap_or_else(|| trace::span(site, &draft, site.tools.get(&draft.resolved.tool)));
    // A call that never ran is stored with whatever is stored next.
    let must_store = draft.ending.attempts > 0 && site.is_durable();
    if !must_store && !has_sinks {
        return publish(site, Record::new(draft), span);
    }
    // Once noted, an ending is only ever replayed, so the rest must happen even if the caller leaves now.
    let site = Arc::clone(site);
    run_on(async move {
        if must_store && !site.flush().await {
            draft.is_unstored = true;
            let (tool, slot) = (&*draft.resolved.tool, draft.slot);
            tracing::error!(target: "toolwright", tool, %slot, "the journal could not store a call's result");
        }
        let record = publish(&site, Record::new(draft), span);
        deliver(&site, &record).await;
        record
    })
    .await
}

/// Whether the ending adds to what the run knows. It never takes back what an earlier try may have done.
fn is_news(history: &History, RecordDraft { slot, is_undo, ending, .. }: &mut RecordDraft) -> bool {
    let Some(tries) = history.call(*slot).map(|log| log.of(Phase::of(*is_undo))) else { return true };
    tries.carry_into(ending);
    // A body that is refused another try has still made its calls.
    let stands = |log: &CallLog| log.own_impact() > Some(Impact::None) && log.undo().impact() != Some(Impact::Made);
    if ending.impact == Impact::None
        && history.call(*slot).is_some_and(|log| log.body.is_some())
        && history.inside(*slot).any(stands)
    {
        ending.impact = Impact::MayStand;
    }
    if tries.ending.is_some() {
        // A second look at a call in doubt.
        return ending.impact != Impact::InDoubt;
    }
    if let Some(earlier) = tries.reopened_from.as_ref().filter(|earlier| earlier.impact > ending.impact) {
        (ending.impact, ending.output) = (earlier.impact, earlier.output.clone());
    }
    true
}

#[inline]
fn publish(site: &Site, record: Record, span: Span) -> Record {
    trace::close(span, &record, site.config.trace_values);
    if !record.is_undo() {
        site.announce(|| Event::Ended(Box::new(record.clone())));
    }
    record
}

/// Gives the record to the sinks. Only when all have it is that noted, so after a crash it is sent again.
pub(crate) async fn deliver(site: &Site, record: &Record) {
    let mut is_delivered = true;
    for sink in &site.config.sinks {
        let taken = match caught(|| sink.record(record)) {
            Ok(Ok(())) => {
                let flushed = timeout(DEFAULT_TIMEOUT, catching(|| sink.flush()));
                after_grace(site.cancel(), site.config.grace, flushed).await.and_then(Result::ok)
            }
            failed => Some(failed),
        };
        match &taken {
            Some(Ok(Ok(()))) => continue,
            Some(Ok(Err(error))) => tracing::error!(target: "toolwright", %error, "a sink failed to take a record"),
            Some(Err(_)) => tracing::error!(target: "toolwright", "a sink panicked"),
            None => tracing::error!(target: "toolwright", "a sink did not flush in time"),
        }
        is_delivered = false;
    }
    let (slot, phase) = (record.slot(), Phase::of(record.is_undo()));
    let is_awaited = |history: &History| history.undelivered.contains(&(slot, phase));
    if is_delivered && site.ledger().is_some_and(|ledger| ledger.read(is_awaited)) {
        site.note(|| Fact::Delivered { slot, phase });
    }
}

/// Many tools that declare nothing only read, and their authors can spare them the doubt.
#[cold]
fn advise_declaring(site: &Site, draft: &RecordDraft) {
    if let Some(tool) = site.tools.get(&draft.resolved.tool).filter(|tool| tool.take_first_advice()) {
        tracing::warn!(
            target: "toolwright",
            tool = tool.name(),
            "a call is in doubt because its tool may write: declare `effects(..)`, such as `effects(read)`"
        );
    }
}
