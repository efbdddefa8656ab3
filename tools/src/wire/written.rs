//! Recognises a call that a model wrote as text, because its server did not parse it. Such a call is never run.
//!
//! Prose about calls must pass. So a template's markup counts only outside code and where a call would stand,
//! and a call without markup only if it names a tool and no sentence is about it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// The letters in the tags with which templates open a call, such as `<tool_call>` and `[TOOL_CALLS]`.
const TAG_WORDS: [&str; 6] = ["toolcall", "tooluse", "functioncall", "pythontag", "startaction", "actionstart"];
const LONGEST_TAG: usize = 160;

/// What a model thought aloud, where the server left that in the text, and what it then said.
pub(super) fn split_thoughts(text: &str) -> (&str, &str) {
    let thoughts = text.trim_start().strip_prefix("<think>");
    thoughts.and_then(|thoughts| thoughts.split_once("</think>")).unwrap_or(("", text))
}

/// Whether a template's markup opens a call at the start of a line, or anywhere if the text ends as a call does.
pub(super) fn has_marked_call(text: &str) -> bool {
    let text = unfenced(text);
    let ends_as_call = text.ends_with(['>', '}', ']']);
    // A server that drops special tokens leaves this much of the harmony format.
    let is_stripped_harmony =
        text.ends_with('}') && text.split('`').next().is_some_and(|text| text.contains("commentary to=functions."));
    let begins_line = |at: usize| at == 0 || text[..at].trim_end_matches([' ', '\t']).ends_with('\n');
    is_stripped_harmony || marked_calls(text).any(|at| ends_as_call || begins_line(at))
}

/// Reasoning may draft a call and then drop it, so there only one at the end counts.
pub(super) fn ends_in_marked_call(text: &str) -> bool {
    text.trim_end().ends_with(['>', '}', ']']) && marked_calls(text).next().is_some()
}

/// Where markup opens a call, outside Markdown's code spans and blocks.
fn marked_calls(text: &str) -> impl Iterator<Item = usize> {
    let mut is_code = false;
    text.match_indices(['`', '<', '[']).filter_map(move |(at, mark)| {
        is_code ^= mark == "`" && !text[..at].ends_with('`');
        (!is_code && mark != "`" && opens_call(&text[at..])).then_some(at)
    })
}

fn opens_call(text: &str) -> bool {
    let head = &text[1..text.floor_char_boundary(LONGEST_TAG)];
    let Some(end) = head.find(['<', '>', '[', ']']).filter(|end| head[*end..].starts_with(['>', ']'])) else {
        return false;
    };
    let (tag, rest) = (&head[..end], text[end + 2..].trim_start());
    if text.starts_with('[') {
        return tag == "TOOL_CALLS" && begins_call(rest);
    }
    if tag == "|channel|" || tag == "|start|" {
        return rest[..rest.floor_char_boundary(LONGEST_TAG)].contains("to=functions.");
    }
    if tag.starts_with("function=") || tag.contains("invoke name=") {
        return rest.starts_with(['<', '{']);
    }
    let letters: String = tag.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    !tag.starts_with('/') && TAG_WORDS.iter().any(|word| letters.contains(word)) && begins_call(rest)
}

/// Whether JSON or more markup follows, perhaps after a name.
fn begins_call(text: &str) -> bool {
    let (name, rest) = split_name(text);
    if name.is_empty() {
        return rest.starts_with(['{', '[', '<']) && !rest.starts_with("</");
    }
    name.contains(char::is_alphanumeric) && (rest.starts_with('(') || rest.trim_start().starts_with(['{', '[', '<']))
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c)).unwrap_or(text.len()))
}

/// The inside of a text that is one fenced block, or else the text.
fn unfenced(text: &str) -> &str {
    let text = text.trim();
    let inside = text.strip_prefix("```").and_then(|text| text.strip_suffix("```")?.split_once('\n'));
    inside.map(|(_language, code)| code.trim()).filter(|code| !code.contains("\n```")).unwrap_or(text)
}

/// Models put a call in tags of their own making, and a server may have taken the first tag away.
fn untagged(text: &str) -> &str {
    let is_name = |tag: &str| split_name(tag).1.is_empty();
    let opened = text.strip_prefix('<').and_then(|text| text.split_once('>')).filter(|(tag, _)| is_name(tag));
    let text = opened.map_or(text, |(_, inside)| inside);
    let closed = text.strip_suffix('>').and_then(|text| text.rsplit_once("</")).filter(|(_, tag)| is_name(tag));
    closed.map_or(text, |(inside, _)| inside).trim()
}

/// Whether the text is nothing but calls, in JSON or as Python writes them, and begins with one of a tool.
/// JSON may also follow a sentence that has ended: one that leads to an example ends in a colon, or at a fence.
pub(super) fn is_bare_call(text: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    let text = untagged(unfenced(split_thoughts(text).1));
    let text = text.strip_prefix("functools").unwrap_or(text);
    let after_prose = text.rsplit_once(".\n").map_or(text, |(_, rest)| rest.trim_start());
    json_call(after_prose, 3).map_or_else(|| python_call(text).is_some_and(&is_tool), |name| is_tool(&name))
}

/// With any other member it is data about a tool, such as its definition.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JsonCall<'a> {
    #[serde(alias = "tool", alias = "tool_name")]
    name: Option<String>,
    #[serde(borrow, alias = "parameters", alias = "args", alias = "input")]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, alias = "function_call", alias = "tool_call", alias = "tool_calls")]
    function: Option<&'a RawValue>,
    #[serde(rename = "type")]
    _kind: Option<IgnoredAny>,
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
}

fn json_call(text: &str, levels: usize) -> Option<String> {
    let is_list = text.starts_with('[');
    let mut values = serde_json::Deserializer::from_str(&text[usize::from(is_list)..]).into_iter::<&RawValue>();
    let first = values.next()?.ok().filter(|first| first.get().starts_with('{'))?;
    let rest = text[usize::from(is_list) + values.byte_offset()..].trim_start();
    let is_all = if is_list { rest.ends_with(']') } else { rest.is_empty() || rest.ends_with('}') };
    let call: JsonCall<'_> = serde_json::from_str(first.get()).ok().filter(|_| is_all)?;
    match (call.name, call.function, call.arguments) {
        (None, Some(inner), None) => json_call(inner.get(), levels.checked_sub(1)?),
        (None, Some(name), Some(arguments)) if !is_schema(arguments) => serde_json::from_str(name.get()).ok(),
        (Some(name), None, Some(arguments)) if !is_schema(arguments) => Some(name),
        _ => None,
    }
}

/// Whether what stands for arguments describes them instead: as a schema, or as a list of names.
fn is_schema(arguments: &RawValue) -> bool {
    #[derive(Deserialize)]
    struct Schema {
        #[serde(rename = "type")]
        kind: String,
        #[serde(rename = "properties")]
        _properties: IgnoredAny,
    }
    let text = arguments.get();
    !(text.starts_with('{') || text.starts_with("\"{"))
        || serde_json::from_str::<Schema>(text).is_ok_and(|schema| schema.kind == "object")
}

/// `[name(key=value), ..]`, or one such call with arguments, perhaps printed.
fn python_call(text: &str) -> Option<&str> {
    let listed = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).map(str::trim);
    let printed = text.strip_prefix("print(").and_then(|text| text.strip_suffix(')'));
    let (name, rest) = split_name(listed.or(printed).unwrap_or(text));
    let arguments = rest.strip_prefix('(')?.trim_start();
    let (key, value) = split_name(arguments);
    let has_keyword = !key.is_empty() && value.trim_start().starts_with('=');
    let is_call = has_keyword || (listed.or(printed).is_some() && arguments.starts_with([')', '"', '\'']));
    let after = after_parenthesis(arguments).filter(|_| is_call)?;
    let goes_on = after.starts_with([',', '\n']) && after.ends_with(')');
    let next = split_name(after.trim_start_matches(',').trim_start()).1;
    (after.is_empty() || (goes_on && next.starts_with('('))).then_some(name)
}

/// What follows the parenthesis that closes the one before `text`.
fn after_parenthesis(text: &str) -> Option<&str> {
    let (mut depth, mut quote, mut is_escaped) = (1usize, None, false);
    for (at, character) in text.char_indices() {
        match (quote, character) {
            _ if is_escaped => is_escaped = false,
            (Some(open), _) if open == character => quote = None,
            (Some(_), _) => is_escaped = character == '\\',
            (None, '"' | '\'') => quote = Some(character),
            (None, '(') => depth += 1,
            (None, ')') if depth == 1 => return Some(&text[at + 1..]),
            (None, ')') => depth -= 1,
            _ => {}
        }
    }
    None
}
