//! The model clients, the agent loop and operations.

mod answers;
#[cfg(feature = "http")]
mod bad_days;
mod budgets;
#[cfg(feature = "http")]
mod client;
mod conversations;
mod costs;
mod feeds;
mod format;
mod inputs;
mod looping;
mod mirror;
mod operations;
mod outcomes;
mod own_tools;
mod preparing;
#[cfg(feature = "services")]
mod redis;
mod repeats;
mod replays;
#[cfg(feature = "http")]
mod server;
mod sub_agents;
mod support;
mod trimming;
