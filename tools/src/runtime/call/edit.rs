//! An approval with other arguments.

use super::admit::admit_edited;
use super::authorize::checks;
use super::job::{Job, refused};
use super::request::Request;
use crate::record::{Failure, RecordDraft};

/// Takes an approver's arguments through admission and every check again. Their yes answers any question that these raise.
pub(super) async fn readmit(request: Request<'_>, asked: Job, edited: String) -> Result<Job, Box<RecordDraft>> {
    let (site, arguments) = (&asked.site, asked.draft.resolved.with_edit(&edited));
    let job = admit_edited(site, request, &arguments, asked.draft.resolved.masked_text().into())?;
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
