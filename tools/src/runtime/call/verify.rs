//! Checks an output against its schema and the tool's `verify`.

use tracing::{Instrument, Span};

use super::job::{Job, OnCancel};
use crate::Status;
use crate::journal::Phase;
use crate::output::Payload;
use crate::record::Failure;

#[inline]
pub(crate) async fn verify(job: &Job, output: &Payload, attempt: u32, span: &Span) -> Result<(), Box<Failure>> {
    if job.phase() == Phase::Undo {
        return Ok(());
    }
    let misfit =
        |problems| Failure::with_problems(Status::Failed, "the tool's output does not fit its schema", problems);
    let tool = job.tool();
    if !tool.settings().output_always_fits {
        tool.schemas().check_output(output).map_err(misfit)?;
    }
    let Some(hook) = &tool.hooks().verify else { return Ok(()) };
    let verified = Box::pin(job.hook(attempt, OnCancel::AllowGrace, |context| hook(job.input(), output, context)));
    let failed = |error| Failure::caused_by(Status::Failed, format!("verification failed: {error}"), &error);
    verified.instrument(span.clone()).await.map_err(failed)
}
