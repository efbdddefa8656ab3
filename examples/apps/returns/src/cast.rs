//! The customer, the courier and finance, for the demonstration and the crash trials.

use toolwright::journal::{RunDetails, WaitDetails};

use crate::world::World;

pub const DAY: &str = "Friday";
pub const WORTH: u32 = 8000;
pub const APPROVED: u32 = 6500;

/// Something that one of them does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Begin,
    Pick,
    Webhook,
    Approve,
    Decline,
    Withdraw,
}

pub const REFUNDED: &[Part] = &[Part::Begin, Part::Pick, Part::Webhook, Part::Approve];

impl Part {
    /// Its command line, once they have been told enough to give it.
    pub fn command(self, order: &str, run: Option<&RunDetails>, world: &World) -> anyhow::Result<Option<String>> {
        let wait = run.and_then(|run| self.wait(run)).map(|wait| &wait.id);
        Ok(match self {
            Self::Begin => Some(format!("begin {order}")),
            Self::Pick => wait.map(|wait| format!("pick {order} {wait} {DAY}")),
            Self::Webhook => world.callback()?.map(|ticket| format!("webhook {ticket} {WORTH}")),
            Self::Approve => wait.map(|wait| format!("approve {order} {wait} {APPROVED}")),
            Self::Decline => wait.map(|wait| format!("decline {order} {wait}")),
            Self::Withdraw => Some(format!("withdraw {order}")),
        })
    }

    /// The wait that it answers, open or not.
    pub fn wait(self, run: &RunDetails) -> Option<&WaitDetails> {
        let named = |tool| run.calls.iter().find(|call| call.tool == tool);
        match self {
            Self::Pick => named("pick_day")?.wait.as_ref(),
            Self::Webhook => named("parcel")?.wait.as_ref(),
            Self::Approve | Self::Decline => named("refund")?.approval.as_ref(),
            Self::Begin | Self::Withdraw => None,
        }
    }
}
