//! The one way of a call, from text to record. [`process`] lists its stages, in order.
//!
//! A single call, a turn's calls, a write that a crash interrupted and an undo all come this way.
//! A stage with nothing to do costs a branch, and rare work is boxed, which keeps the future small.

mod admit;
pub(super) mod ahead;
pub(super) mod attempts;
mod authorize;
pub(super) mod body;
mod closing;
mod edit;
mod execute;
pub(super) mod finish;
mod follower;
mod job;
mod learnt;
mod meaning;
pub(super) mod progress;
mod reconcile;
pub(super) mod request;
mod reuse;
pub(super) mod review;
pub(super) mod site;
mod table;
mod trace;
pub(super) mod undo;
pub(super) mod verify;
mod waiting;

use std::pin::pin;
use std::sync::Arc;

use self::admit::admit;
use self::attempts::Attempts;
use self::authorize::{Authorized, authorize};
use self::execute::execute;
use self::finish::finish;
use self::job::{Work, refused};
use self::progress::{Pause, Progress};
use self::request::{Aim, Request};
use self::reuse::Cached;
use self::review::review;
use self::site::Site;
use self::verify::verify;
use crate::sync::{BoxFuture, run_on_if};
use crate::{Call, Slot};

pub(super) fn process_boxed(
    site: Arc<Site>,
    aim: Aim<'static>,
    slot: Slot,
    call: Call,
) -> BoxFuture<'static, Progress> {
    Box::pin(async move { process(&site, &Request::new(aim, slot, &call)).await })
}

pub(super) async fn process(site: &Arc<Site>, request: &Request<'_>) -> Progress {
    let past = site.past(request.slot);
    let had_body = past.as_ref().is_some_and(|past| past.body.is_some());

    let mut record = 'ended: {
        // 1. Replay. What has ended is never made again, whatever the tools look like today.
        if let Some(record) = past.as_ref().and_then(|past| request.replayed_from(past)) {
            break 'ended record;
        }

        // A call that waits, or has a body, cannot just be refused: what it has begun must be closed.
        if let Some(past) = past.as_deref().filter(|past| closing::may_be_needed(past)) {
            match Box::pin(closing::close_unless_it_goes_on(site, request, past, process_boxed)).await {
                Ok(None) => {}
                Ok(Some(draft)) => break 'ended finish(site, draft, None).await,
                Err(pause) => return Progress::Paused(pause),
            }
        }

        // 2. Admit: the name, the policy and the arguments. No user code has run yet.
        let mut job = match admit(site, request, past.as_deref()) {
            Ok(job) => job,
            Err(draft) => break 'ended finish(site, draft, None).await,
        };

        // 3. Authorize: `validate`, the host's `before_call`, and approval. Edited arguments are admitted anew.
        if authorize::is_needed(&job, past.as_deref()) {
            match Box::pin(authorize(&job, past.as_deref())).await {
                Ok(Authorized::Now) => {}
                Ok(Authorized::Edited(arguments)) => match Box::pin(edit::readmit(request, job, arguments)).await {
                    Ok(edited) => job = edited,
                    Err(draft) => break 'ended finish(site, draft, None).await,
                },
                Ok(Authorized::Later) => return Progress::Paused(Pause::Waiting),
                Err(failure) => break 'ended finish(site, refused(site, job.draft, failure), None).await,
            }
        }

        // A new write queues under `max_concurrency` here, where a caller who leaves still takes it along.
        let must_queue = job.writes && job.tool().permits().is_some() && matches!(job.work, Work::Call { .. });
        let permit = if must_queue { job.permit().await } else { None };

        // From here on a write runs on without its caller, since its effect must not go unrecorded.
        let ended = run_on_if(job.writes, async move {
            let span = trace::span(&job.site, &job.draft, Some(job.tool()));
            let mut attempts = Attempts::new(&job, past.as_deref(), permit);
            let outcome = 'outcome: {
                // A resumable tool's stages 4 to 6 are its body, whose calls come this way in their turn.
                if job.tool().is_resumable() {
                    let mut ran = Box::pin(body::run(&mut job, &mut attempts, process_boxed));
                    break 'outcome Err(trace::within(&span, ran.as_mut()).await?);
                }

                // 4. Reuse a result from the cache, or wait for an equal call that is making one.
                let vacancy = match job.tool().cache_ttl() {
                    None => None,
                    Some(ttl) => match Box::pin(reuse::look_up(&job, ttl, &mut attempts)).await {
                        Cached::Ended(ending) => break 'outcome Err(ending),
                        Cached::Missing(vacancy) => vacancy,
                    },
                };

                // 5. Execute: store "started", make the attempts, and reconcile any whose outcome is lost.
                // An external tool waits for its output instead.
                let executed = if job.is_made_elsewhere() {
                    Box::pin(waiting::for_result(&job, &mut attempts)).await?
                } else {
                    trace::within(&span, pin!(execute(&job, &mut attempts))).await
                };
                let output = match executed {
                    Ok(output) => output,
                    Err(ending) => break 'outcome Err(ending),
                };

                // 6. Verify the output. Whatever is found, the effect has been made.
                let failure = verify(&job, &output, attempts.made, &span).await.err();
                if let Some(vacancy) = vacancy.filter(|_| failure.is_none()) {
                    vacancy.fill(output.clone());
                }
                Ok((output, failure))
            };
            attempts.conclude(&mut job, outcome);

            // 7. Finish: store the ending, drop stale cache entries, close the span, tell the sinks.
            Ok(finish(&job.site, job.draft, Some(span)).await)
        });
        match ended.await {
            Ok(record) => record,
            Err(pause) => return Progress::Paused(pause),
        }
    };

    // A retry that was refused leaves the inner calls that were reopened for it.
    if had_body && !record.is_in_doubt() {
        let why = "the call that it is inside has ended";
        if let Err(pause) = Box::pin(body::wind_up_inside(site, request.slot, why, process_boxed)).await {
            return Progress::Paused(pause);
        }
    }

    // 8. Review: the host's `after_call` may replace what the model sees, also of a replay.
    if matches!(request.aim, Aim::Call) && !site.config.after_call.is_empty() {
        Box::pin(review(site, &mut record, request.timeout())).await;
    }
    Progress::Ended(record)
}
