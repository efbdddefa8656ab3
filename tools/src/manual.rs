//! The manual. Read the [`guide`] first, and look things up in the other pages.
//!
//! This module exists only in the documentation.

/// Makes a module of each page under `docs/`. Its code is a doctest, if any condition after it holds.
macro_rules! pages {
    ($($name:ident: $path:literal $(if $is_tested:meta)?,)*) => {$(
        #[cfg_attr(not(doctest), doc = toolwright_macros::manual_page!($path))]
        #[cfg_attr(all(doctest $(, $is_tested)?), doc = include_str!(concat!("../docs/", $path)))]
        pub mod $name {}
    )*};
}

// `tests/guide` runs these programs, and compares their output with the page.
#[cfg(not(doctest))]
/// Eight short programs, from a first tool to a service.
pub mod guide {
    pages! {
        _1_first_tool: "guide/1-first-tool.md",
        _2_real_model: "guide/2-real-model.md",
        _3_writes: "guide/3-writes.md",
        _4_crashes: "guide/4-crashes.md",
        _5_approvals: "guide/5-approvals.md",
        _6_sagas: "guide/6-sagas.md",
        _7_web_service: "guide/7-web-service.md",
        _8_mcp: "guide/8-mcp.md",
    }
}

pages! {
    agents: "agents.md" if feature = "http",
    architecture: "architecture.md",
    arguments: "arguments.md",
    attributes: "attributes.md",
    calling: "calling.md",
    chat: "chat.md",
    command_line: "command-line.md" if feature = "cli",
    conversations: "conversations.md",
    durability: "durability.md" if feature = "sqlite",
    ecosystem: "ecosystem.md",
    guard: "guard.md",
    mcp: "mcp.md" if feature = "mcp",
    models: "models.md",
    operations: "operations.md",
    performance: "performance.md",
    policy: "policy.md",
    providers: "providers.md",
    sagas: "sagas.md",
    schemas: "schemas.md",
    search: "search.md" if feature = "search",
    terms: "terms.md",
    tools: "tools.md",
    types: "types.md",
    usage: "usage.md",
    // The examples `cluster` and `ecosystem` test these, since they have the dependencies.
    deployment: "deployment.md" if any(),
    migrating: "migrating.md" if any(),
}

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
mod readme {}
