//! MCP in both directions. The official clients, server and conformance suite are in `.ci/mcp`.

mod approval;
mod config;
mod http;
mod metadata;
mod order;
mod processes;
mod remote;
mod restrictions;
mod rmcp_code;
mod scripted;
mod serving;
mod shop;
mod wire;
