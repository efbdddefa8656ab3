use std::time::Duration;

/// How the wait between attempts grows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Backoff {
    /// 1, 2, 4, … times the base delay.
    #[default]
    Exponential,
    /// 1, 2, 3, … times the base delay.
    Linear,
    /// Always the base delay.
    Fixed,
}

/// How often a call is attempted, and how long to wait in between.
///
/// The default is three attempts, with exponential waits from one second to at most a minute, and no jitter.
/// Which failures are retried depends on what the tool declares, not on this policy.
///
/// ```
/// use toolwright::{Backoff, Retry, Runtime};
///
/// let patient = Retry::default().with_max_attempts(5).with_backoff(Backoff::Linear);
/// let runtime = Runtime::builder().default_retry(patient).build()?;
/// # Ok::<(), toolwright::BuildError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retry {
    pub(crate) max_attempts: u32,
    pub(crate) backoff: Backoff,
    pub(crate) base_delay: Duration,
    pub(crate) max_delay: Duration,
    pub(crate) jitter: bool,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max_attempts: 3,
            backoff: Backoff::Exponential,
            base_delay: Duration::from_secs(1),
            max_delay: Duration::from_secs(60),
            jitter: false,
        }
    }
}

impl Retry {
    /// One attempt only.
    pub fn never() -> Self {
        Self::default().with_max_attempts(1)
    }

    /// Sets the number of attempts, the first included.
    #[must_use]
    pub fn with_max_attempts(self, max_attempts: u32) -> Self {
        Self { max_attempts, ..self }
    }

    /// Sets how the wait grows.
    #[must_use]
    pub fn with_backoff(self, backoff: Backoff) -> Self {
        Self { backoff, ..self }
    }

    /// Sets the first wait, and raises the longest wait to it if need be.
    #[must_use]
    pub fn with_base_delay(self, base_delay: Duration) -> Self {
        Self { base_delay, max_delay: self.max_delay.max(base_delay), ..self }
    }

    /// Sets the longest wait.
    #[must_use]
    pub fn with_max_delay(self, max_delay: Duration) -> Self {
        Self { max_delay, ..self }
    }

    /// Shortens each wait at random, so that calls which failed together do not return together.
    #[must_use]
    pub fn with_jitter(self, jitter: bool) -> Self {
        Self { jitter, ..self }
    }

    /// The wait after the given attempt, counted from 1.
    pub(crate) fn delay_after(&self, attempt: u32) -> Duration {
        let factor = match self.backoff {
            Backoff::Exponential => 2u32.saturating_pow(attempt.saturating_sub(1)),
            Backoff::Linear => attempt,
            Backoff::Fixed => 1,
        };
        let delay = self.base_delay.saturating_mul(factor).min(self.max_delay);
        if self.jitter { delay - delay / 2000 * fastrand::u32(0..=1000) } else { delay }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jitter_shortens_a_wait_by_up_to_half() {
        let retry = Retry::default().with_jitter(true);
        let waits: std::collections::BTreeSet<_> = (0..200).map(|_| retry.delay_after(3).as_millis()).collect();
        assert!(waits.len() > 1);
        assert!(waits.iter().all(|wait| (2000..=4000).contains(wait)));
    }

    #[test]
    fn a_huge_attempt_number_gives_the_longest_wait() {
        assert_eq!(Retry::default().delay_after(u32::MAX), Duration::from_secs(60));
    }
}
