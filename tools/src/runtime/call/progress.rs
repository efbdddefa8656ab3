//! How far a call has got.

use std::sync::Arc;

use super::request::Aim;
use super::site::Site;
use crate::runtime::error::RunError;
use crate::sync::BoxFuture;
use crate::{Call, Record, Slot};

pub(crate) enum Progress {
    Ended(Record),
    Paused(Pause),
}

/// Why a call has not ended.
pub(crate) enum Pause {
    /// It has open waits, which the history lists.
    Waiting,
    /// The run cannot go on as it is, and nothing of the call is lost.
    Parked(Box<RunError>),
}

/// The whole way of a call, for a stage that has calls of its own to make.
pub(crate) type Process = fn(Arc<Site>, Aim<'static>, Slot, Call) -> BoxFuture<'static, Progress>;

impl Pause {
    pub fn parked(error: RunError) -> Self {
        Self::Parked(Box::new(error))
    }
}
