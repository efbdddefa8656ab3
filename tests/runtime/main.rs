//! The runtime's behaviour. Time is tokio's paused clock throughout.

mod approval;
mod around;
mod building;
mod cache;
mod cancellation;
mod conditions;
mod context;
mod doubt;
mod errors;
mod failure_table;
mod hooks;
mod joining;
mod kinds;
mod masking;
mod names;
mod narrowing;
mod numbers;
mod outputs;
mod policy;
mod printing;
mod records;
mod retry;
mod rollback;
#[cfg(feature = "sandbox")]
mod sandbox;
mod scripted;
mod secrets;
mod streaming;
mod threads;
mod turns;
