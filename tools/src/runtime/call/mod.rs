//! The one way of a call, from text to record. [`process`] lists its stages, in order.
//!
//! A single call, a turn's calls, a write that a crash interrupted and an undo all come this way.
//! A stage with nothing to do costs a branch, and rare work is boxed, which keeps the future small.

mod admit;
pub(super) mod ahead;
pub(super) mod attempts;
mod authorize;
mod execute;
pub(super) mod finish;
mod job;
mod reconcile;
pub(super) mod request;
mod reuse;
pub(super) mod review;
pub(super) mod site;
mod table;
mod trace;
pub(super) mod verify;

use std::sync::Arc;

use tracing::Instrument;

use self::admit::admit;
use self::attempts::Attempts;
use self::authorize::{Authorized, authorize};
use self::execute::execute;
use self::finish::finish;
use self::request::{Aim, Request};
use self::reuse::Cached;
use self::review::review;
use self::site::Site;
use self::verify::verify;
use crate::sync::run_on_if;
use crate::{Approval, Record};

#[expect(clippy::large_enum_variant, reason = "nearly every call ends, and a box would cost each an allocation")]
pub(super) enum Progress {
    Ended(Record),
    Waiting(Box<Approval>),
}

pub(super) async fn process(site: &Arc<Site>, request: Request<'_>) -> Progress {
    let past = site.past(request.slot);
    let past = past.as_deref();

    let mut record = 'ended: {
        // 1. Replay. What has ended is never made again, whatever the tools look like today.
        if let Some(record) = past.and_then(|past| request.replayed_from(past)) {
            break 'ended record;
        }

        // 2. Admit: the name, the policy and the arguments. No user code has run yet.
        let job = match admit(site, request, past) {
            Ok(job) => job,
            Err(refused) => break 'ended Box::pin(finish(site, refused.header, refused.ending, None)).await,
        };

        // 3. Authorize: `validate`, the host's `before_call`, and approval.
        if authorize::is_needed(&job, past) {
            match Box::pin(authorize(&job, past)).await {
                Ok(Authorized::Now) => {}
                Ok(Authorized::Later(approval)) => return Progress::Waiting(approval),
                Err(failure) => {
                    let refused = job.refused(failure);
                    break 'ended Box::pin(finish(site, refused.header, refused.ending, None)).await;
                }
            }
        }

        // A write queues under `max_concurrency` here, where a caller who leaves still takes it along.
        let permit = if job.writes && job.tool().permits().is_some() { job.permit().await } else { None };
        let mut attempts = Attempts::new(&job, past, permit);

        // From here on a write runs on without its caller, since its effect must not go unrecorded.
        run_on_if(job.writes, async move {
            let span = trace::span(&job.site, &job.header, Some(job.tool()));
            let mut ending = 'executed: {
                // 4. Reuse a result from the cache, or wait for an equal call that is making one.
                let vacancy = match job.tool().cache_ttl() {
                    None => None,
                    Some(ttl) => match Box::pin(reuse::look_up(&job, ttl, &mut attempts)).await {
                        Cached::Ended(ending) => break 'executed *ending,
                        Cached::Missing(vacancy) => vacancy,
                    },
                };

                // 5. Execute: store "started", make the attempts, and reconcile any whose outcome is lost.
                let ending = match execute(&job, &mut attempts).instrument(span.clone()).await {
                    // 6. Verify the output. Whatever is found, the effect has been made.
                    Ok(output) => verify(&job, output, attempts.made, &span).await,
                    Err(ending) => *ending,
                };
                reuse::keep(vacancy, &ending);
                ending
            };
            attempts.stamp(&job, &mut ending);

            // 7. Finish: store the ending, drop stale cache entries, close the span, tell the sinks.
            finish(&job.site, job.header, ending, Some(span)).await
        })
        .await
    };

    // 8. Review: the host's `after_call` may replace what the model sees, also of a replay.
    if matches!(request.aim, Aim::Call) && !site.config.after_call.is_empty() {
        Box::pin(review(site, &mut record, request.timeout())).await;
    }
    Progress::Ended(record)
}
