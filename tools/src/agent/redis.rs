//! The Redis commands that the conversation store needs.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, ConnectionAddr, FromRedisValue, Pipeline, RedisResult, pipe};
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::{AgentError, AgentErrorKind};
use crate::sync::lock;
use crate::tls;

const TIMEOUT: Duration = Duration::from_secs(5);

/// Redis refuses an expiry that overflows its clock. This one is over a century.
const LONGEST_MILLISECONDS: u128 = 1 << 42;

pub(super) struct Redis {
    client: Client,
    /// TLS is done here: the `redis` crate's own panics unless the program has exactly one provider for rustls.
    tls: Option<TlsConnector>,
    connection: Mutex<Option<MultiplexedConnection>>,
}

impl Redis {
    /// The URL may hold a password, so no error repeats it.
    pub fn new(url: &str) -> Result<Self, AgentError> {
        let unusable = |cause: &dyn std::fmt::Display| {
            AgentError::new(AgentErrorKind::Store, format!("the Redis URL cannot be used: {cause}"))
        };
        let secure = url.split_once("://").filter(|(scheme, _)| {
            ["rediss", "valkeys"].iter().any(|secure| scheme.trim_start().eq_ignore_ascii_case(secure))
        });
        if secure.is_some() && url.ends_with("#insecure") {
            return Err(unusable(&"certificates are always checked: name the server's authority in SSL_CERT_FILE"));
        }
        let plain = secure.map_or_else(|| url.to_owned(), |(_, rest)| format!("redis://{rest}"));
        let client = Client::open(plain).map_err(|error| unusable(&error))?;
        let tls = secure.map(|_| tls::client_config()).transpose().map_err(|error| unusable(&error))?;
        Ok(Self { client, tls: tls.map(|config| Arc::new(config).into()), connection: Mutex::new(None) })
    }

    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, AgentError> {
        self.query(pipe().cmd("GET").arg(key)).await.map(|(value,)| value)
    }

    /// Stores `whole`, by adding only `end` if the rest is known to be there. Says whether it is there now.
    ///
    /// A failure stops nothing: the journal is the record, and the entry is rebuilt from it.
    pub async fn extend(&self, key: &str, whole: &Mutex<Vec<u8>>, end: Option<&[u8]>, lifetime: Duration) -> bool {
        let write = async {
            // Another length means that the entry had expired, or that the command was sent twice.
            if let Some(end) = end
                && self.append(key, end, lifetime).await? == lock(whole).len()
            {
                return Ok(());
            }
            let whole = lock(whole).clone();
            self.set(key, &whole, lifetime).await
        };
        write
            .await
            .inspect_err(|error| tracing::warn!(target: "toolwright", %error, "a conversation was not stored"))
            .is_ok()
    }

    async fn set(&self, key: &str, value: &[u8], lifetime: Duration) -> Result<(), AgentError> {
        self.query(pipe().cmd("SET").arg(key).arg(value).arg("PX").arg(milliseconds(lifetime)).ignore()).await
    }

    /// Gives the length that the value then has.
    async fn append(&self, key: &str, more: &[u8], lifetime: Duration) -> Result<usize, AgentError> {
        let mut both = pipe();
        both.atomic().cmd("APPEND").arg(key).arg(more).cmd("PEXPIRE").arg(key).arg(milliseconds(lifetime)).ignore();
        self.query(&both).await.map(|(length,)| length)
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
        let mut connection = tokio::time::timeout(TIMEOUT, self.connect()).await.map_err(io::Error::from)??;
        *lock(&self.connection) = Some(connection.clone());
        command.query_async(&mut connection).await
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(Some(TIMEOUT));
        let server = self.client.get_connection_info();
        let (Some(tls), ConnectionAddr::Tcp(host, port)) = (&self.tls, server.addr()) else {
            return self.client.get_multiplexed_async_connection_with_config(&config).await;
        };
        let name = ServerName::try_from(host.clone()).map_err(io::Error::other)?;
        let stream = TcpStream::connect((host.as_str(), *port)).await?;
        stream.set_nodelay(true)?;
        let stream = tls.connect(name, stream).await?;
        let (connection, driver) =
            MultiplexedConnection::new_with_config(server.redis_settings(), stream, config).await?;
        tokio::spawn(driver);
        Ok(connection)
    }
}

fn milliseconds(lifetime: Duration) -> String {
    lifetime.as_millis().clamp(1, LONGEST_MILLISECONDS).to_string()
}
