//! Compiles the code in the README and in `docs/` as doctests.

macro_rules! pages {
    ($($(#[$condition:meta])* $name:ident: $path:literal,)*) => {
        $($(#[$condition])* #[doc = include_str!(concat!("../../", $path))] mod $name {})*
    };
}

pages! {
    readme: "README.md",
    #[cfg(feature = "mcp")]
    mcp: "docs/mcp.md",
    #[cfg(feature = "sqlite")]
    durability: "docs/durability.md",
    calling: "docs/calling.md",
    arguments: "docs/arguments.md",
    sagas: "docs/sagas.md",
    #[cfg(feature = "search")]
    search: "docs/search.md",
    schemas: "docs/schemas.md",
    #[cfg(feature = "cli")]
    command_line: "docs/command-line.md",
    policy: "docs/policy.md",
    providers: "docs/providers.md",
    #[cfg(feature = "http")]
    agents: "docs/agents.md",
    conversations: "docs/conversations.md",
    models: "docs/models.md",
    tools: "docs/tools.md",
    types: "docs/types.md",
    usage: "docs/usage.md",
}
