use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use crate::record::Timestamp;

/// The database's time, carried forward by tokio's monotonic clock. Stored deadlines therefore
/// mean the same on every replica, whatever its own wall clock says.
///
/// The database read its clock at some moment between our request and its reply. So times that are
/// stored take the latest that it can be, and waits the earliest: any error lengthens a wait.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    origin: Timestamp,
    asked_at: Moment,
    heard_at: Instant,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment(Instant, SystemTime);

impl Moment {
    pub fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }
}

impl Clock {
    /// For a time that was asked for at one moment, and has arrived now.
    pub fn heard(origin: Timestamp, asked_at: Moment) -> Self {
        Self { origin, asked_at, heard_at: Instant::now() }
    }

    pub fn local() -> Self {
        let now = Moment::now();
        Self { origin: now.1.into(), asked_at: now, heard_at: now.0 }
    }

    pub fn ahead_by(self, time: Duration) -> Self {
        Self { origin: self.origin.after(time), ..self }
    }

    /// The latest that the time can be at `instant`.
    pub fn latest_at(&self, instant: Instant) -> Timestamp {
        self.origin.after(instant.saturating_duration_since(self.asked_at.0))
    }

    /// The earliest that the time can be now.
    pub fn earliest(&self) -> Timestamp {
        self.origin.after(self.heard_at.elapsed())
    }

    /// Also allows for time that the monotonic clock has missed, as while the machine slept.
    pub fn deadline(&self, instant: Instant) -> Timestamp {
        let by_the_wall = self.origin.after(self.asked_at.1.elapsed().unwrap_or_default());
        self.latest_at(instant).max(by_the_wall.after(instant.saturating_duration_since(Instant::now())))
    }
}
