//! What each API makes of each keyword.

use serde_json::Value;

use crate::Dialect;
use crate::json::pointer_step;
use crate::schema::Problem;
use crate::schema::keywords::{BOUNDS, is_annotation, needs_backtracking};

/// A set of rules for schemas. Several dialects share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    /// Any schema is taken as a hint: Anthropic and Bedrock when not strict.
    Hinted,
    /// The same, but for patterns that OpenAI cannot compile.
    OpenAi,
    Mcp,
    OpenAiStrict,
    /// Anthropic, and Bedrock, whose strict mode has the same rules.
    ClaudeStrict,
    Gemini,
    Ollama,
}

/// What becomes of a keyword in a view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Keep,
    /// It says nothing about valid values, and the API does not know it.
    Drop,
    /// It moves into the description.
    Describe,
    /// It shapes the value in a way that a strict grammar cannot.
    Obstruct,
}

const STRICT_FORMATS: &[&str] = &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// Gemini has refused requests whose `maxItems` add up to several hundred.
const GEMINI_MOST_ITEMS: u64 = 32;

impl Target {
    pub fn lenient(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Gemini => Self::Gemini,
            Dialect::Ollama => Self::Ollama,
            Dialect::Mcp => Self::Mcp,
            Dialect::OpenAiChat | Dialect::OpenAiResponses => Self::OpenAi,
            Dialect::Anthropic | Dialect::Bedrock => Self::Hinted,
        }
    }

    pub fn strict(dialect: Dialect) -> Option<Self> {
        match dialect {
            Dialect::OpenAiChat | Dialect::OpenAiResponses => Some(Self::OpenAiStrict),
            Dialect::Anthropic | Dialect::Bedrock => Some(Self::ClaudeStrict),
            Dialect::Gemini | Dialect::Ollama | Dialect::Mcp => None,
        }
    }

    pub fn is_strict(self) -> bool {
        matches!(self, Self::OpenAiStrict | Self::ClaudeStrict)
    }

    /// Whether it knows only part of JSON Schema.
    pub fn is_restricted(self) -> bool {
        !matches!(self, Self::Hinted | Self::OpenAi | Self::Mcp)
    }

    pub fn fate(self, keyword: &str, value: &Value) -> Fate {
        // A list of plain values shapes nothing, so it need not cost a tool its strictness.
        let is_bound = BOUNDS.contains(&keyword) || (keyword == "enum" && Self::ClaudeStrict.knows(keyword, value));
        if self.knows(keyword, value) {
            Fate::Keep
        } else if keyword == "default" && value.is_null() {
            Fate::Drop
        } else if is_bound || matches!(keyword, "format" | "default" | "examples") {
            Fate::Describe
        } else if is_annotation(keyword) || (keyword == "additionalProperties" && value.is_boolean()) {
            Fate::Drop
        } else if self.is_strict() {
            Fate::Obstruct
        } else {
            Fate::Describe
        }
    }

    fn knows(self, keyword: &str, value: &Value) -> bool {
        let all = |fits: fn(&Value) -> bool| value.as_array().is_some_and(|values| values.iter().all(fits));
        let text = value.as_str().unwrap_or_default();
        match (self, keyword) {
            (Self::OpenAi | Self::OpenAiStrict | Self::ClaudeStrict, "pattern") if is_javascript_only(text) => false,
            (Self::OpenAi, "patternProperties") => {
                value.as_object().is_none_or(|patterns| !patterns.keys().any(|key| is_javascript_only(key)))
            }
            (Self::Hinted | Self::OpenAi | Self::Mcp, _) => true,
            (Self::OpenAiStrict, "enum") if !all(|value| !value.as_str().is_some_and(is_awkward_literal)) => false,
            (Self::Gemini, "type") => value.is_string(),
            (_, "type" | "description" | "properties" | "required" | "items" | "anyOf") => true,
            (Self::Gemini, "enum") => all(|value| value.is_string() || value.is_number()),
            (_, "enum") => all(|value| !value.is_array() && !value.is_object()),
            (Self::Ollama, _) => false,
            (_, "additionalProperties") => true,
            (Self::OpenAiStrict | Self::Gemini, "$ref" | "$defs" | "minimum" | "maximum") => true,
            (Self::OpenAiStrict, "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" | "minItems" | "maxItems") => {
                true
            }
            (Self::OpenAiStrict, "pattern") => !needs_backtracking(text),
            (Self::OpenAiStrict, "format") => STRICT_FORMATS.contains(&text),
            (Self::ClaudeStrict, "pattern") => !needs_backtracking(text) && !repeats_often(text),
            (Self::ClaudeStrict, "format") => STRICT_FORMATS.contains(&text) || text == "uri",
            (Self::ClaudeStrict, "minItems") => value.as_u64().is_some_and(|least| least <= 1),
            (Self::ClaudeStrict, "default") => !value.is_null(),
            (Self::Gemini, "format" | "prefixItems") => true,
            (Self::Gemini, "minItems" | "maxItems") => value.as_u64().is_some_and(|count| count <= GEMINI_MOST_ITEMS),
            _ => false,
        }
    }
}

/// OpenAI compiles every pattern as Python does, which lacks these parts of JavaScript's.
fn is_javascript_only(pattern: &str) -> bool {
    let unescaped = pattern.replace(r"\\", "");
    let names_group = |after: &str| !after.starts_with(['=', '!']);
    [r"\p{", r"\P{", r"\u{", r"\k<", r"\c"].iter().any(|escape| unescaped.contains(escape))
        || unescaped.split("(?<").skip(1).any(names_group)
}

/// OpenAI's strict mode refuses a name or listed value that JSON has to escape.
pub(super) fn is_awkward_literal(text: &str) -> bool {
    text.contains(|c: char| matches!(c, '"' | '\\') || c.is_ascii_control())
}

/// A counted repetition of a hundred or more.
fn repeats_often(pattern: &str) -> bool {
    let mut counts =
        pattern.split('{').skip(1).filter_map(|after| after.split_once('}')).flat_map(|(inside, _)| inside.split(','));
    counts.any(|count| count.len() > 2 && count.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether parameters go out under their aliases. An MCP client passes its tools on to any of these APIs.
pub(crate) fn needs_aliases(dialect: Dialect) -> bool {
    matches!(dialect, Dialect::Anthropic | Dialect::Bedrock | Dialect::Gemini | Dialect::Mcp)
}

/// Parameters whose names Gemini documents as illegal, though it is not known to refuse them.
pub(crate) fn doubtful_names(dialect: Dialect, schema: &Value) -> Vec<Problem> {
    let is_doubtful = |name: &&String| name.contains(['.', '-']) || name.starts_with(|c: char| c.is_ascii_digit());
    let fields = schema["properties"].as_object().filter(|_| dialect == Dialect::Gemini);
    let warn = |name: &String| {
        Problem::new(format!("/properties{}", pointer_step(name)), format!("{dialect} may refuse this name"))
    };
    fields.into_iter().flat_map(|fields| fields.keys()).filter(is_doubtful).map(warn).collect()
}

pub(crate) fn too_many_tools(dialect: Dialect, count: usize) -> Option<Problem> {
    let most = match dialect {
        Dialect::OpenAiChat => 128,
        Dialect::Gemini => 512,
        _ => return None,
    };
    (count > most)
        .then(|| Problem::new("", format!("there are {count} tools, and {dialect} takes at most {most} in a request")))
}
