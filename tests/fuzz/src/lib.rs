//! What the fuzz targets share.

use serde_json::Value;
use toolwright::{Record, Runtime, Tool};

/// A tool that returns what it received.
pub fn echo(schema: Value) -> Tool {
    Tool::builder("echo", "Echo.", |args: Value, _| async { Ok(args) }).input_schema(schema).build()
}

pub fn call(runtime: &Runtime, arguments: &str) -> Record {
    thread_local! {
        static TOKIO: tokio::runtime::Runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    }
    TOKIO.with(|tokio| tokio.block_on(runtime.call("echo", arguments)))
}
