use crate::Dialect;

/// What to export. A [`Dialect`] alone converts into the defaults: not strict, no output schemas.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExportOptions {
    pub(super) dialect: Dialect,
    pub(super) strict: bool,
    pub(super) output_schemas: bool,
    pub(super) custom_tools: bool,
}

impl ExportOptions {
    /// The defaults for a dialect.
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, strict: false, output_schemas: false, custom_tools: true }
    }

    /// Asks the API to hold the model to the schemas, where it can: OpenAI, Anthropic and Bedrock.
    /// A tool that cannot be strict goes out as it otherwise would, with a warning.
    #[must_use]
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Includes output schemas, where the API has a place for them: OpenAI Responses, Gemini and MCP.
    #[must_use]
    pub fn output_schemas(mut self, include: bool) -> Self {
        self.output_schemas = include;
        self
    }

    /// Whether a [freeform](crate::Freeform) tool goes out as a custom tool in OpenAI's dialects, as it does by
    /// default. Most compatible servers, and models before GPT-5, take only functions.
    #[must_use]
    pub fn custom_tools(mut self, custom_tools: bool) -> Self {
        self.custom_tools = custom_tools;
        self
    }
}

impl From<Dialect> for ExportOptions {
    fn from(dialect: Dialect) -> Self {
        Self::new(dialect)
    }
}
