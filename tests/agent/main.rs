//! The model clients, the agent loop and operations.

#[cfg(feature = "http")]
mod bad_days;
#[cfg(feature = "http")]
mod client;
mod conversations;
mod answers;
mod budgets;
mod costs;
mod feeds;
mod inputs;
mod mirror;
mod preparing;
mod replays;
mod sub_agents;
mod trimming;
mod format;
mod looping;
mod operations;
mod outcomes;
mod own_tools;
#[cfg(feature = "services")]
mod redis;
mod repeats;
#[cfg(feature = "http")]
mod server;
mod support;
