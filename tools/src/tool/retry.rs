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
/// Which failures are retried depends on what the tool declares, not on this policy.
///
/// ```
/// use toolwright::{Backoff, Retry};
///
/// let patient = Retry::default().with_max_attempts(5).with_backoff(Backoff::Linear);
/// assert_eq!(patient.delay_after(3).as_secs(), 3);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retry {
    /// The number of attempts, the first included. 3 by default.
    pub max_attempts: u32,
    /// How the wait grows. Exponential by default.
    pub backoff: Backoff,
    /// The first wait. One second by default.
    pub base_delay: Duration,
    /// The longest wait. One minute by default.
    pub max_delay: Duration,
    /// Whether each wait is shortened at random, by up to half. Off by default.
    pub jitter: bool,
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
    pub fn delay_after(&self, attempt: u32) -> Duration {
        let factor = match self.backoff {
            Backoff::Exponential => 2u32.saturating_pow(attempt.saturating_sub(1)),
            Backoff::Linear => attempt,
            Backoff::Fixed => 1,
        };
        let delay = self.base_delay.saturating_mul(factor).min(self.max_delay);
        if self.jitter { delay - delay / 2000 * fastrand::u32(0..=1000) } else { delay }
    }
}
