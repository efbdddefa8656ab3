//! For your own tests: a model that follows a script, crashes at every write, and a stored run against today's tools.

mod crash;
mod replay;
mod scripted;

pub use self::crash::{Trial, crash_test, intercept};
pub use self::replay::{Difference, replay};
pub use self::scripted::{Asked, Reply, ScriptedModel};
pub use crate::journal::intercept::Boundary;
