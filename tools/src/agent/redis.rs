//! The Redis commands that the conversation store needs.

use std::sync::Mutex;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, Pipeline, RedisResult, pipe};

use super::{AgentError, AgentErrorKind};
use crate::sync::lock;

const TIMEOUT: Duration = Duration::from_secs(5);

/// Redis refuses an expiry that overflows its clock. This one is over a century.
const LONGEST_MILLISECONDS: u128 = 1 << 42;

pub(super) struct Redis {
    client: Client,
    connection: Mutex<Option<MultiplexedConnection>>,
}

impl Redis {
    /// The URL may hold a password, so no error repeats it.
    pub fn new(url: &str) -> Result<Self, AgentError> {
        let malformed =
            |error| AgentError::new(AgentErrorKind::Store, format!("the Redis URL cannot be used: {error}"));
        Ok(Self { client: Client::open(url).map_err(malformed)?, connection: Mutex::new(None) })
    }

    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, AgentError> {
        self.query(pipe().cmd("GET").arg(key)).await.map(|(value,)| value)
    }

    pub async fn set(&self, key: &str, value: &[u8], lifetime: Duration) -> Result<(), AgentError> {
        self.query(pipe().cmd("SET").arg(key).arg(value).arg("PX").arg(milliseconds(lifetime)).ignore()).await
    }

    /// Gives the length that the value then has.
    pub async fn append(&self, key: &str, more: &[u8], lifetime: Duration) -> Result<usize, AgentError> {
        let mut both = pipe();
        both.atomic().cmd("APPEND").arg(key).arg(more).cmd("PEXPIRE").arg(key).arg(milliseconds(lifetime)).ignore();
        self.query(&both).await.map(|(length,)| length)
    }

    pub async fn delete(&self, key: &str) -> Result<(), AgentError> {
        self.query(pipe().cmd("DEL").arg(key).ignore()).await
    }

    /// A kept connection may have died while idle, so a command that fails on it is sent on a new one.
    async fn query<T: FromRedisValue>(&self, command: &Pipeline) -> Result<T, AgentError> {
        let kept = lock(&self.connection).clone();
        if let Some(mut connection) = kept
            && let Ok(value) = command.query_async(&mut connection).await
        {
            return Ok(value);
        }
        self.query_anew(command).await.map_err(|error| {
            let address = self.client.get_connection_info().addr();
            AgentError::new(AgentErrorKind::Store, format!("the conversation store at {address} failed: {error}"))
        })
    }

    async fn query_anew<T: FromRedisValue>(&self, command: &Pipeline) -> RedisResult<T> {
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)).set_response_timeout(Some(TIMEOUT));
        let mut connection = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        *lock(&self.connection) = Some(connection.clone());
        command.query_async(&mut connection).await
    }
}

fn milliseconds(lifetime: Duration) -> String {
    lifetime.as_millis().clamp(1, LONGEST_MILLISECONDS).to_string()
}
