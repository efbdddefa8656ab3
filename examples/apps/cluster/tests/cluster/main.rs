//! Real processes against real servers. `.ci/cluster` puts PostgreSQL and Temporal on `PATH`.

mod connecting;
mod expiry;
mod frontends;
mod hosting;
mod messages;
mod outages;
mod remote_calls;
mod remote_failures;
mod replicas;
mod soak;
mod support;
mod workers;
