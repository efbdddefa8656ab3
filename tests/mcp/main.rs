//! MCP in both directions. The official clients, server and conformance suite are in `.ci/mcp`.

mod approval;
mod config;
mod http;
mod processes;
mod remote;
mod scripted;
mod serving;
mod shop;
mod wire;
