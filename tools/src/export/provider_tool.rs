use serde_json::Value;

/// A tool that a provider defines, in that provider's own JSON, to be offered beside ours.
///
/// One that the provider also runs, such as its web search, is passed through. One that the host runs, such as
/// Anthropic's editor or OpenAI's `apply_patch`, is [bound](Self::bound_to) to a tool of ours.
///
/// ```
/// use toolwright::{Dialect, Export, ProviderTool, ToolSet, serde_json::json, tool};
///
/// /// Run a command.
/// #[tool(effects(execute))]
/// async fn shell(command: &str) -> String { format!("ran {command}") }
///
/// let export = Export::new(&ToolSet::from([shell_tool()]), Dialect::Anthropic)?.with([
///     ProviderTool::new(json!({"type": "web_search_20250305", "name": "web_search"})),
///     ProviderTool::new(json!({"type": "bash_20250124", "name": "bash"})).bound_to("shell"),
/// ])?;
/// assert_eq!(export.tools()[1], json!({"type": "bash_20250124", "name": "bash"}));
/// # Ok::<(), toolwright::ExportError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct ProviderTool {
    pub(super) definition: Value,
    pub(crate) tool: Option<String>,
}

impl ProviderTool {
    /// From its entry in a request's tool list.
    pub fn new(definition: Value) -> Self {
        Self { definition, tool: None }
    }

    /// Has our tool of this name run its calls, with the arguments that the provider defines. The definition goes out
    /// in place of the tool's own, and only where that tool is offered.
    #[must_use]
    pub fn bound_to(self, tool: impl Into<String>) -> Self {
        Self { tool: Some(tool.into()), ..self }
    }

    pub(super) fn label(&self) -> &str {
        let only_key = || self.definition.as_object()?.keys().next().map(String::as_str);
        self.definition["type"].as_str().or(self.definition["name"].as_str()).or_else(only_key).unwrap_or_default()
    }
}

/// Leaves out the definition, which may hold a token for a remote server.
impl std::fmt::Debug for ProviderTool {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("ProviderTool")
            .field("type", &self.label())
            .field("tool", &self.tool)
            .finish_non_exhaustive()
    }
}
