//! Reads a `postgres://` URL. No message made here quotes any part of it that could be a password.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::fault::describe;

pub(super) struct Address {
    pub config: Config,
    /// Quoted, ready to stand in a statement.
    pub schema: String,
    pub pool_size: usize,
    /// For the whole handshake with one address.
    pub connect_timeout: Duration,
    /// A PEM file of authorities to trust in place of the system's.
    pub authorities: Option<String>,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self, String> {
        let url = url.trim();
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err("it must begin with postgres:// or postgresql://".into());
        }
        let (credentials, place) = url.split_at(url.find('@').unwrap_or(0));
        if place.matches('@').count() > 1 || credentials.contains("password=") {
            return Err("write an @ in a name or password as %40".into());
        }
        let (place, query) = place.split_once('?').unwrap_or((place, ""));

        let (mut schema, mut pool_size, mut authorities, mut tls) = (quoted("toolwright")?, 10, None, None);
        let mut for_driver = Vec::new();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (key, value) = parameter.split_once('=').ok_or("a parameter has no value")?;
            let value = percent_decode_str(value).decode_utf8_lossy();
            match key {
                "schema" => schema = quoted(&value)?,
                "pool_size" => {
                    pool_size = value.parse::<NonZeroUsize>().map_err(|_| "`pool_size` must be 1 or more")?.get();
                }
                "sslrootcert" => authorities = Some(value.into_owned()),
                "sslmode" => tls = Some(tls_mode(&value)?),
                "ssl" if value == "true" => tls = Some(SslMode::Require),
                "gssencmode" if value == "require" => return Err("GSSAPI encryption is not supported: use TLS".into()),
                _ if WITHOUT_EFFECT.contains(&key) => {}
                _ => for_driver.push(parameter),
            }
        }
        let mut config: Config = format!("{credentials}{place}?{}", for_driver.join("&")).parse().map_err(|error| {
            // What follows a bare & in a password would be quoted as an unknown parameter.
            if query.contains("password=") { "a parameter is not valid".to_owned() } else { describe(&error) }
        })?;

        let is_private = authorities.is_none() && stays_on_this_machine(&config);
        config.ssl_mode(tls.unwrap_or(if is_private { SslMode::Disable } else { SslMode::Require }));
        fill_in_defaults(&mut config);
        let authorities = authorities.filter(|file| file != "system");
        let connect_timeout = config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(5));
        let address = Self { config, schema, pool_size: pool_size.min(MOST_CONNECTIONS), connect_timeout, authorities };
        let fits = |count| count == 0 || count == address.hosts();
        let (config, ports) = (&address.config, address.config.get_ports().len());
        if fits(config.get_hosts().len()) && fits(config.get_hostaddrs().len()) && (ports == 1 || fits(ports)) {
            Ok(address)
        } else {
            Err("its numbers of hosts, addresses and ports differ".into())
        }
    }

    pub fn hosts(&self) -> usize {
        self.config.get_hosts().len().max(self.config.get_hostaddrs().len())
    }
}

/// Parameters that hosted providers put in their URLs, or that libpq and Prisma take, and that change nothing
/// here: the journal always speaks UTF-8, needs no GSSAPI, has its own pool, and suits any pooler.
const WITHOUT_EFFECT: [&str; 14] = [
    "client_encoding",
    "connection_limit",
    "fallback_application_name",
    "gssencmode",
    "gsslib",
    "krbsrvname",
    "pgbouncer",
    "pool_mode",
    "pool_timeout",
    "sslcompression",
    "statement_cache_size",
    "supa",
    "uselibpqcompat",
    "workaround",
];

/// PostgreSQL's own ceiling. The pool reserves room for its whole size.
const MOST_CONNECTIONS: usize = 262_143;

fn fill_in_defaults(config: &mut Config) {
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("toolwright");
    }
}

fn quoted(schema: &str) -> Result<String, &'static str> {
    let is_plain = schema.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain && (1..=63).contains(&schema.len()) {
        Ok(format!("\"{schema}\""))
    } else {
        Err("`schema` must be 1 to 63 letters, digits or underscores")
    }
}

/// The certificate and host name are checked whenever TLS is used, so libpq's three strict modes are one.
fn tls_mode(name: &str) -> Result<SslMode, &'static str> {
    match name {
        "disable" => Ok(SslMode::Disable),
        "allow" | "prefer" => Ok(SslMode::Prefer),
        "require" | "verify-ca" | "verify-full" => Ok(SslMode::Require),
        _ => Err("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full"),
    }
}

fn stays_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_the_server_is_local_or_the_url_says_otherwise() {
        for (url, mode) in [
            ("postgres://app@localhost/shop", SslMode::Disable),
            ("postgres://app@[::1]:5433", SslMode::Disable),
            ("postgres://app@localhost?sslrootcert=ca.pem", SslMode::Require),
            ("postgres://app@localhost?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://app@localhost,db.example/shop", SslMode::Require),
            ("postgres://app:a?b@db.example/shop?sslmode=verify-full", SslMode::Require),
            ("postgresql://db.example/shop?sslmode=disable&schema=jobs", SslMode::Disable),
        ] {
            assert_eq!(Address::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }
}
