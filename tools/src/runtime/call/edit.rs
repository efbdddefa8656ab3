//! An approval with other arguments.

use super::admit::admit_edited;
use super::authorize::checks;
use super::job::{Job, refused};
use super::request::Request;
use crate::record::{Failure, RecordDraft};

/// Takes an approver's arguments through admission and every check again. Their yes answers any question that these raise.
pub(super) async fn readmit(request: &Request<'_>, asked: Job, edited: String) -> Result<Job, Box<RecordDraft>> {
    let (site, before) = (&asked.site, &asked.draft.resolved);
    // After a crash or a retry the call has been edited already.
    let models = before.asked.clone().unwrap_or_else(|| before.masked_text().into());
    let job = admit_edited(site, request, &before.with_edit(&edited), models)?;
    let checked = match request.effects {
        // It may be running beside others, or outside any run.
        Some(_) if job.writes && !asked.writes => {
            Err(Failure::denied("the edit would make a write of a call that was begun as a read"))
        }
        _ => checks(&job).await,
    };
    match checked {
        Ok(_) => Ok(job),
        Err(failure) => Err(refused(site, job.draft, failure)),
    }
}
