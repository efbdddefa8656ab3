//! MCP in both directions. The official clients, server and conformance suite are in `.ci/mcp`.

mod approval;
mod config;
mod forwarding;
mod http;
mod lists;
mod metadata;
mod operating;
mod order;
mod processes;
mod relaying;
mod remote;
mod restrictions;
mod rmcp_code;
mod scripted;
mod serving;
mod sessions;
mod shop;
mod wire;
