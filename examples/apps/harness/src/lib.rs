//! What the checkout and the returns share in order to be killed: real signals against real processes.

mod process;
mod signals;
mod trials;

pub use self::process::{Exit, Life, Outran, Process, Program};
pub use self::signals::{Signals, connect, is_url};
pub use self::trials::{Counts, Stalled, agree, none_twice, trials};
