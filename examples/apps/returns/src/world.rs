//! The couriers, the mail server and the bank, played by a file with a line for each effect.
//! Like them, it shares no transaction with the journal.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{Context, ToolError};

#[derive(Clone)]
pub struct World(pub PathBuf);

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub enum Day {
    Monday,
    Wednesday,
    Friday,
}

#[derive(Serialize, Deserialize)]
pub struct Effect {
    pub action: String,
    pub detail: String,
    key: String,
}

impl World {
    /// Does it again whenever it is asked.
    pub async fn act(context: &Context, action: &str, detail: impl ToString) -> Result<(), ToolError> {
        let effect =
            Effect { action: action.into(), detail: detail.to_string(), key: context.idempotency_key().into() };
        let mut file = File::options().create(true).append(true).open(&context.state::<Self>()?.0)?;
        latency().await;
        file.write_all((serde_json::to_string(&effect)? + "\n").as_bytes())?;
        println!("  {}", [action, &effect.detail].join(" ").trim_end());
        latency().await;
        Ok(())
    }

    /// Ignores a key that it has seen.
    pub async fn act_once(context: &Context, action: String) -> Result<(), ToolError> {
        if Self::knows(context)? { Ok(()) } else { Self::act(context, &action, "").await }
    }

    /// Whether anything was done under this call's idempotency key.
    pub fn knows(context: &Context) -> Result<bool, ToolError> {
        Ok(context.state::<Self>()?.effects()?.iter().any(|effect| effect.key == context.idempotency_key()))
    }

    pub fn effects(&self) -> io::Result<Vec<Effect>> {
        match fs::read_to_string(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            lines => lines?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect(),
        }
    }

    /// The ticket that came with the latest booking.
    pub fn callback(&self) -> io::Result<Option<String>> {
        let booking = self.effects()?.into_iter().rfind(|effect| effect.action == "book_pickup");
        Ok(booking.and_then(|booking| Some(booking.detail.rsplit_once(' ')?.1.to_owned())))
    }
}

/// It varies, so that either courier may be the quicker.
async fn latency() {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(1..5))).await;
}
