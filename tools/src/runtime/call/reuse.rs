//! The cache's part in a call.

use std::sync::{Arc, Weak};
use std::time::Duration;

use super::attempts::Attempts;
use super::job::Job;
use crate::Tool;
use crate::cache::Vacancy;
use crate::record::{Ending, Impact};
use crate::runtime::config::Config;
use crate::runtime::halt::Halt;
use crate::sync::unless;

pub(super) enum Cached<'a> {
    Ended(Box<Ending>),
    /// With the vacancy, equal calls wait for this one.
    Missing(Option<Box<Vacancy<'a>>>),
}

/// Waiting for an equal call uses up the time of the first attempt, so each ends within its own limit.
pub(super) async fn look_up<'a>(job: &'a Job, ttl: Duration, attempts: &mut Attempts) -> Cached<'a> {
    let halted = |halt: Halt| Cached::Ended(Box::new(Ending::without_effect(halt.before_start())));
    if let Some(halt) = job.site.halt() {
        return halted(halt);
    }
    let entry = job.site.config.cache.entry(&job.site.environment, job.tool(), job.input(), ttl);
    let in_time = async {
        match job.timeout {
            Some(limit) => tokio::time::timeout(limit, entry).await.ok(),
            None => Some(entry.await),
        }
    };
    attempts.has_waited = true;
    match unless(job.site.cancel(), in_time).await {
        None => halted(Halt::Cancelled),
        Some(Some(Ok(output))) => {
            Cached::Ended(Box::new(Ending { cache_hit: true, ..Ending::new(Impact::None, Some(output), None) }))
        }
        Some(missing) => Cached::Missing(missing.and_then(Result::err).map(Box::new)),
    }
}

/// Drops what a write outdates, when it is dropped itself. It keeps neither the run nor the runtime alive.
pub(super) struct LateWrite {
    config: Weak<Config>,
    tool: Tool,
    scope: String,
}

impl LateWrite {
    pub fn of(job: &Job) -> Self {
        let (config, scope) = (Arc::downgrade(&job.site.config), job.site.environment.scope.clone());
        Self { config, tool: job.tool().clone(), scope }
    }
}

impl Drop for LateWrite {
    fn drop(&mut self) {
        if let Some(config) = self.config.upgrade() {
            config.cache.after_call(Some(&self.tool), &self.scope);
        }
    }
}
