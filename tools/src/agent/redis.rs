//! The three Redis commands that the conversation store needs.

use std::sync::Mutex;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, FromRedisValue, RedisResult, cmd};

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
        self.query(cmd("GET").arg(key)).await
    }

    pub async fn set(&self, key: &str, value: &[u8], lifetime: Duration) -> Result<(), AgentError> {
        let milliseconds = lifetime.as_millis().clamp(1, LONGEST_MILLISECONDS).to_string();
        self.query(cmd("SET").arg(key).arg(value).arg("PX").arg(milliseconds)).await
    }

    pub async fn delete(&self, key: &str) -> Result<(), AgentError> {
        self.query(cmd("DEL").arg(key)).await
    }

    /// A kept connection may have died while idle. Every command here is safe to repeat on a new one.
    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, AgentError> {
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

    async fn query_anew<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)).set_response_timeout(Some(TIMEOUT));
        let mut connection = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        *lock(&self.connection) = Some(connection.clone());
        command.query_async(&mut connection).await
    }
}
