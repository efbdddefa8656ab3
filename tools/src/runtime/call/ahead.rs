//! The first stages alone, for a call that is not to run now.

use std::sync::Arc;

use super::admit::{admit, revive};
use super::authorize::{announce, checks, note_question};
use super::job::{Job, Work, refused};
use super::request::{Aim, Request};
use super::site::Site;
use crate::Record;
use crate::journal::CallLog;

/// Asks now about a call that an earlier one holds back, so that a person can answer all at once.
pub(crate) async fn ask(site: &Arc<Site>, request: Request<'_>) -> Option<()> {
    let past = site.past(request.slot);
    let past = past.as_deref();
    if past.is_some_and(|past| past.forward.ending.is_some() || past.forward.is_under_way()) {
        return None;
    }
    let job = admit(site, &request, past).ok()?;
    let question = match past.filter(|past| past.approval.is_some()) {
        Some(asked) => asked.open_question()?.clone(),
        None => note_question(&job, checks(&job).await.ok()??),
    };
    site.flush().await.then(|| drop(announce(&job, &question)))
}

/// The record that the call would have when its tool starts, and whether it would need a yes first.
pub(crate) async fn preview(site: &Arc<Site>, request: Request<'_>) -> (Record, bool) {
    match admit(site, &request, None) {
        Err(draft) => (Record::new(draft), false),
        Ok(job) => match checks(&job).await {
            Ok(ask) => (Record::new(job.draft), ask.is_some()),
            Err(failure) => (Record::new(refused(site, job.draft, failure)), false),
        },
    }
}

/// The stored call with today's tool, or why that is not the tool that it was made with.
pub(crate) fn revived(site: &Arc<Site>, log: &CallLog) -> Result<Job, &'static str> {
    revive(site, &Request::new(Aim::Reconcile, log.slot, &log.call), log, Work::Reconcile)
}
