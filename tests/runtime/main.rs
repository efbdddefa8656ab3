//! The runtime's behaviour. Time is tokio's paused clock throughout.

mod approval;
mod building;
mod cache;
mod cancellation;
mod context;
mod doubt;
mod errors;
mod hooks;
mod masking;
mod names;
mod numbers;
mod outputs;
mod policy;
mod records;
mod retry;
mod rollback;
#[cfg(feature = "sandbox")]
mod sandbox;
mod scripted;
mod secrets;
mod shortcut;
mod turns;
