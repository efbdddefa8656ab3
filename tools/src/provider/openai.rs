//! What OpenAI's two APIs share, and what Ollama copies of them.

use serde_json::{Map, Value, json};

use super::contract::{Definition, Members, Rules};
use super::endpoint::{Question, Service, ToolChoice};
use crate::Grammar;
use crate::schema::Problem;
use crate::schema::keywords::needs_backtracking;
use crate::schema::view::budget::{Budget, Tally, within};
use crate::schema::view::target::{
    STRICT_FORMATS, Target, TypeLists, is_basic, is_javascript_only, lists_only, needs_escapes,
};
use crate::wire::object::Object;
use crate::wire::usage::Usage;

pub(super) const SERVICE: Service = Service {
    base_url: "https://api.openai.com/v1",
    needs_key: true,
    base_url_variables: &["OPENAI_BASE_URL"],
    model_variables: &["OPENAI_MODEL"],
    key_variables: &["OPENAI_API_KEY"],
    token_variables: &[],
};

pub(super) const RULES: Rules = Rules { strict: Some(STRICT), ..Rules::of(Target { knows, ..Target::HINTED }) };

const STRICT: Target = Target {
    allowance: Some(allowance),
    type_lists: TypeLists::OneAndNull,
    requires_all: true,
    refuses_escapes: true,
    ..Target::restricted(strict_knows)
};

/// Even as a hint, every pattern is compiled.
fn knows(keyword: &str, value: &Value) -> bool {
    match (keyword, value) {
        ("pattern", Value::String(pattern)) => !is_javascript_only(pattern),
        ("patternProperties", Value::Object(patterns)) => !patterns.keys().any(|key| is_javascript_only(key)),
        _ => true,
    }
}

fn strict_knows(keyword: &str, value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    match keyword {
        "enum" if !lists_only(value, |value| !value.as_str().is_some_and(needs_escapes)) => false,
        "additionalProperties" | "$ref" | "$defs" | "minItems" | "maxItems" => true,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => true,
        "pattern" => !is_javascript_only(text) && !needs_backtracking(text),
        "format" => STRICT_FORMATS.contains(&text),
        _ => is_basic(keyword, value),
    }
}

fn allowance(tool: &Tally, _request: &Budget) -> Result<(), Problem> {
    within(&[
        (tool.properties, 5000, "properties in a schema"),
        (tool.levels, 10, "levels of nesting"),
        (tool.enum_values, 1000, "enum values in a schema"),
        (tool.characters, 120_000, "characters of names and values in a schema"),
        (tool.long_enum_characters, 15_000, "characters in an enum of over 250 values"),
    ])
}

pub(super) fn grammar(grammar: &Grammar) -> Members {
    let (syntax, definition) = match grammar {
        Grammar::Lark(definition) => ("lark", definition),
        Grammar::Regex(definition) => ("regex", definition),
    };
    Members::default().and("syntax", syntax).and("definition", definition.as_str())
}

/// The usage in either API, which differ in their words for input and output.
pub(super) fn usage(counts: &Object<'_>, input: &str, output: &str) -> Usage {
    let detail = |side: &str, key| counts.count(&[&format!("{side}_details"), key]);
    // DeepSeek's and Mistral's words for it.
    let cached = || counts.count(&["prompt_cache_hit_tokens"]).or(counts.count(&["num_cached_tokens"]));
    let usage = Usage {
        input_tokens: counts.count(&[input]).unwrap_or(0),
        output_tokens: counts.count(&[output]).unwrap_or(0),
        cache_read_tokens: detail(input, "cached_tokens").or_else(cached).unwrap_or(0),
        cache_write_tokens: detail(input, "cache_write_tokens").unwrap_or(0),
        reasoning_tokens: detail(output, "reasoning_tokens").unwrap_or(0),
    };
    // xAI counts reasoning apart, which only its total shows.
    let with_reasoning = usage.with_reasoning_in_output();
    if counts.count(&["total_tokens"]) == Some(with_reasoning.total_tokens()) { with_reasoning } else { usage }
}

pub(super) fn chat_function(definition: Definition<'_>) -> Value {
    let function = definition.named().and("parameters", definition.input).and("strict", definition.strict);
    json!({"type": "function", "function": Value::from(function)})
}

pub(super) fn chat_body(question: &Question<'_>) -> Value {
    let Question { model, stream, system, messages, tools } = *question;
    let system = system.map(|system| json!({"role": "system", "content": system}));
    let messages: Vec<_> = system.iter().chain(messages).collect();
    json!({"model": model, "stream": stream, "messages": messages, "tools": tools})
}

pub(super) fn one_call() -> Value {
    json!({"tool_choice": "required", "parallel_tool_calls": false})
}

pub(super) fn choice(choice: &ToolChoice, named: impl Fn(&str) -> Value) -> Value {
    let choice = match choice {
        ToolChoice::Auto => "auto".into(),
        ToolChoice::None => "none".into(),
        ToolChoice::Required => "required".into(),
        ToolChoice::Tool(name) => named(name),
    };
    json!({"tool_choice": choice})
}

pub(super) fn echoed_message(mut message: Map<String, Value>, calls: Vec<Value>) -> Value {
    message.insert("role".to_owned(), "assistant".into());
    // An empty list is refused.
    if !calls.is_empty() {
        message.insert("tool_calls".to_owned(), calls.into());
    }
    message.into()
}
