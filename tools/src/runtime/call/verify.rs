//! Checks an output against its schema and the tool's `verify`.

use tracing::{Instrument, Span};

use super::job::{Job, OnCancel};
use crate::Status;
use crate::journal::Phase;
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact};

/// The output is kept beside a failure, because the effect was made and its undo needs it.
#[inline]
pub(crate) async fn verify(job: &Job, output: Payload, attempt: u32, span: &Span) -> Ending {
    let tool = job.tool();
    let failure = if job.header.phase == Phase::Undo {
        None
    } else if let Err(problems) = tool.schemas().check_output(&output) {
        Some(Failure::with_problems(Status::Failed, "the tool's output does not fit its schema", problems))
    } else if let Some(hook) = &tool.hooks().verify {
        let verified = job.hook(attempt, OnCancel::AllowGrace, |context| hook(job.input(), &output, context));
        let failed = |error| Failure::caused_by(Status::Failed, format!("verification failed: {error}"), &error);
        Box::pin(verified.instrument(span.clone())).await.err().map(failed)
    } else {
        None
    };
    Ending::new(if job.writes { Impact::Made } else { Impact::None }, Some(output), failure)
}
