use tokio::time::Instant;

use crate::record::Timestamp;

/// The database's time, carried forward by tokio's monotonic clock. Stored deadlines therefore
/// mean the same on every replica, whatever its own wall clock says.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    origin: Timestamp,
    read_at: Instant,
}

impl Clock {
    pub fn starting_at(origin: Timestamp) -> Self {
        Self { origin, read_at: Instant::now() }
    }

    pub fn now(self) -> Timestamp {
        self.origin.after(self.read_at.elapsed())
    }
}
