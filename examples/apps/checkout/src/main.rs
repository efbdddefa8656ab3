//! A checkout that can be killed at any moment, the services that it calls, and a harness that kills it.

mod crash;
mod order;
mod services;
mod tools;

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Play warehouse, bank, carrier and mail server, and count every effect. Prints its address.
    Services,
    /// Reserve, charge, ship and send mail. Run it again to resume.
    Order(order::Options),
    /// Kill, race and pause orders, then hold the journal against the effects that were counted.
    Crash(crash::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Services => services::serve().await,
        Command::Order(options) => order::place(options).await,
        Command::Crash(options) => crash::test(options).await,
    }
}
