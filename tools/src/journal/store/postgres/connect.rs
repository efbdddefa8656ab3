//! Makes connections. The driver's `connect_timeout` covers only TCP, so a host that accepts and then
//! hangs would keep it from the next. Here each address gets that long for its whole handshake, as in libpq.

use std::net::IpAddr;
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use tokio::task::AbortHandle;
use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode};
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use super::fault::{Fault, Outlook, within};
use super::trust;
use crate::journal::JournalError;

pub(super) struct Connection {
    pub client: Client,
    driver: AbortHandle,
}

impl Drop for Connection {
    /// The driver would wait for the answers that a silent server owes.
    fn drop(&mut self) {
        self.driver.abort();
    }
}

pub(super) struct Connector {
    /// The settings of each host, with that host alone.
    hosts: Vec<Config>,
    is_shuffled: bool,
    tls: Option<MakeRustlsConnect>,
    pub timeout: Duration,
}

impl Connector {
    pub fn new(address: &Address) -> Result<Self, JournalError> {
        let config = &address.config;
        let uses_tls = config.get_ssl_mode() != SslMode::Disable;
        let tls = uses_tls.then(|| trust::config(address.authorities.as_deref())).transpose()?;
        Ok(Self {
            hosts: (0..address.hosts()).map(|index| for_one_host(config, index)).collect(),
            is_shuffled: config.get_load_balance_hosts() == LoadBalanceHosts::Random,
            tls: tls.map(MakeRustlsConnect::new),
            timeout: address.connect_timeout,
        })
    }

    async fn connect_to_host(&self, config: &Config) -> Result<Connection, Fault> {
        let ([Host::Tcp(name)], []) = (config.get_hosts(), config.get_hostaddrs()) else {
            return within(self.timeout, self.shake_hands(config)).await;
        };
        // Not quoted: in a mistyped URL, part of the password can stand where the host should.
        let unknown =
            |cause: &dyn std::fmt::Display| Fault::new(format!("cannot find the host: {cause}"), Outlook::Disconnected);
        let lookup = async { tokio::net::lookup_host((name.as_str(), 0)).await.map_err(|error| unknown(&error)) };
        let mut addresses: Vec<IpAddr> = within(self.timeout, lookup).await?.map(|found| found.ip()).collect();
        if self.is_shuffled {
            fastrand::shuffle(&mut addresses);
        }
        let mut outcome = Err(unknown(&"it has no address"));
        for address in addresses {
            outcome = within(self.timeout, self.shake_hands(config.clone().hostaddr(address))).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// Boxed, since the driver's future is large and would be part of that of every statement.
    async fn shake_hands(&self, config: &Config) -> Result<Connection, tokio_postgres::Error> {
        let (client, driver) = match &self.tls {
            Some(tls) => {
                Box::pin(config.connect(tls.clone())).await.map(|(client, driver)| (client, tokio::spawn(driver)))?
            }
            None => Box::pin(config.connect(NoTls)).await.map(|(client, driver)| (client, tokio::spawn(driver)))?,
        };
        Ok(Connection { client, driver: driver.abort_handle() })
    }
}

impl Manager for Connector {
    type Type = Connection;
    type Error = Fault;

    async fn create(&self) -> Result<Connection, Fault> {
        let mut hosts: Vec<_> = self.hosts.iter().collect();
        if self.is_shuffled {
            fastrand::shuffle(&mut hosts);
        }
        let mut outcome = Err(Fault::new("the URL names no host", Outlook::Lasting));
        for host in hosts {
            outcome = self.connect_to_host(host).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<Fault> {
        if connection.client.is_closed() { Err(RecycleError::message("it is closed")) } else { Ok(()) }
    }
}

/// The driver has no way to take hosts out of its settings, so all else is copied.
fn for_one_host(all: &Config, index: usize) -> Config {
    let mut one = Config::new();
    match all.get_hosts().get(index) {
        Some(Host::Tcp(name)) => one.host(name),
        #[cfg(unix)]
        Some(Host::Unix(folder)) => one.host_path(folder),
        None => &mut one,
    };
    all.get_hostaddrs().get(index).map(|address| one.hostaddr(*address));
    all.get_ports().get(index).or(all.get_ports().first()).map(|port| one.port(*port));
    all.get_user().map(|user| one.user(user));
    all.get_password().map(|password| one.password(password));
    all.get_dbname().map(|name| one.dbname(name));
    all.get_options().map(|options| one.options(options));
    all.get_application_name().map(|name| one.application_name(name));
    all.get_tcp_user_timeout().map(|limit| one.tcp_user_timeout(*limit));
    all.get_keepalives_interval().map(|interval| one.keepalives_interval(interval));
    all.get_keepalives_retries().map(|count| one.keepalives_retries(count));
    one.keepalives(all.get_keepalives()).keepalives_idle(all.get_keepalives_idle());
    one.ssl_mode(all.get_ssl_mode()).ssl_negotiation(all.get_ssl_negotiation());
    one.target_session_attrs(all.get_target_session_attrs()).channel_binding(all.get_channel_binding());
    one
}
