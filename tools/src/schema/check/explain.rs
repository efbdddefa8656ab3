//! Words for what is wrong. They come from the schema; of the value, only its type is told.

use super::inspect::{Finding, Note, missing};
use super::pattern::over_budget;
use super::shape::{Node, NodeId, Shape};
use crate::json::{Item, Tape, pointer_step};
use crate::schema::Problem;
use crate::schema::kinds::Kinds;
use jsonschema::{ValidationError, error::ValidationErrorKind as Broken};
use std::ops::RangeInclusive;

const MAX_PROBLEMS: usize = 100;
/// Keys can be long, and every pointer below one repeats it.
pub(super) const MAX_POINTER_BYTES: usize = 1 << 20;
/// About how much of a list of names or values is shown.
const MAX_LIST_BYTES: usize = 800;

/// The first problems of many, and a last one that says so if some were left out.
pub fn capped(mut problems: impl Iterator<Item = Problem>) -> Vec<Problem> {
    let mut kept = Vec::new();
    let mut bytes = 0;
    while kept.len() < MAX_PROBLEMS && bytes < MAX_POINTER_BYTES {
        let Some(problem) = problems.next() else { return kept };
        bytes += problem.pointer().len();
        kept.push(problem);
    }
    kept.extend(problems.next().map(|_| Problem::new("", "further problems are not listed")));
    kept
}

/// The problems that findings in document order stand for.
pub(super) fn findings<'a>(
    shape: &'a Shape,
    tape: &'a Tape<'a>,
    findings: &'a [Finding],
) -> impl Iterator<Item = Problem> + 'a {
    findings.chunk_by(|a, b| a.at == b.at).flat_map(move |here| {
        let item = tape.item(here[0].at);
        let pointer = item.pointer();
        let mut problems = Vec::new();
        let mut choices = Vec::new();
        for finding in here {
            match finding.note {
                Note::Either(id) => choices.push(id),
                Note::Missing(id) => {
                    problems.extend(missing(&shape[id], item).into_iter().take(MAX_PROBLEMS + 1).map(|name| {
                        let wanted = shape[id]
                            .property(name)
                            .map(|property| format!("; expected {}", any_of(shape, &[property.node])));
                        Problem::new(
                            pointer.clone() + &pointer_step(name),
                            format!("required, but missing{}", wanted.unwrap_or_default()),
                        )
                    }))
                }
                note => problems.extend(message(shape, item, note).map(|message| Problem::new(&pointer, message))),
            }
        }
        if !choices.is_empty() {
            problems.push(Problem::new(pointer, expected(shape, &choices, item)));
        }
        problems.dedup();
        problems
    })
}

fn message(shape: &Shape, item: Item<'_>, note: Note) -> Option<String> {
    Some(match note {
        Note::Mend(_) | Note::Either(_) | Note::Missing(_) => return None,
        Note::Expected(id) => expected(shape, &[id], item),
        Note::Range(id) => {
            let limits = shape[id].bounds.iter().map(|bound| match (bound.lower, bound.exclusive) {
                (true, false) => format!("at least {}", bound.written),
                (true, true) => format!("more than {}", bound.written),
                (false, false) => format!("at most {}", bound.written),
                (false, true) => format!("less than {}", bound.written),
            });
            format!("must be {}", list(limits.rev(), " and "))
        }
        Note::Length(id) => format!("must have {}", amount(&shape[id].length, "character")),
        Note::Count(id) => format!("must have {}", amount(&shape[id].count, "item")),
        Note::Pattern(id) => format!("must match the pattern {}", shape[id].pattern.as_ref()?.source),
        Note::SlowPattern(id) => over_budget(&shape[id].pattern.as_ref()?.source),
        Note::Unknown(id) => {
            let named = shape[id].properties.iter().map(|property| format!("`{}`", property.name));
            let patterned = shape[id].patterned.iter().map(|(pattern, _)| format!("those matching {}", pattern.source));
            match list(named.chain(patterned), ", ") {
                none if none.is_empty() => "unknown field; there are no fields here".into(),
                fields => format!("unknown field; the fields are {fields}"),
            }
        }
        Note::Repeated => "the key appears more than once".into(),
        Note::Conflict => "the key appears more than once, with different values".into(),
        Note::Reserved => "a key cannot begin with `$serde_json::`".into(),
        Note::TooIntricate => "nested too deeply to be checked against this schema".into(),
    })
}

fn expected(shape: &Shape, choices: &[NodeId], item: Item<'_>) -> String {
    let kind = Kinds::of_item(item);
    let wanted = choices.iter().fold(Kinds::NONE, |all, id| all | shape[*id].reach);
    match kind {
        _ if wanted == Kinds::NONE => "no value is allowed here".into(),
        _ if wanted.covers(kind) => format!("expected {}", any_of(shape, choices)),
        Kinds::FRACTION => format!("expected {}, got a number with a fraction", any_of(shape, choices)),
        _ => format!("expected {}, got {}", any_of(shape, choices), types(kind)),
    }
}

fn any_of(shape: &Shape, choices: &[NodeId]) -> String {
    let possible = choices.iter().filter(|id| shape[**id].reach != Kinds::NONE);
    let mut phrases: Vec<_> = possible.take(MAX_PROBLEMS).map(|id| phrase(shape, &shape[*id])).collect();
    phrases.dedup();
    list(phrases.into_iter(), " or ")
}

fn phrase(shape: &Shape, node: &Node) -> String {
    let constant = |name: &str| match &shape[node.property(name)?.node].allowed.as_ref()?.listed[..] {
        [only] => Some(format!(" = {only}")),
        _ => None,
    };
    match (&node.allowed, &node.all[..]) {
        (Some(allowed), _) if allowed.listed.len() > 1 => {
            format!("one of {}", list(allowed.listed.iter().cloned(), ", "))
        }
        (Some(allowed), _) => list(allowed.listed.iter().cloned(), ""),
        (None, [target]) if !node.asserts => phrase(shape, &shape[*target]),
        _ if node.reach.meets(Kinds::OBJECT) && !node.required.is_empty() => {
            let fields = node.required.iter().map(|name| format!("`{name}`{}", constant(name).unwrap_or_default()));
            format!("an object with {}", list(fields, ", "))
        }
        _ if let Some(format) = node.format.filter(|_| node.reach == Kinds::STRING) => format.to_string(),
        _ => types(node.reach),
    }
}

pub(super) fn types(kinds: Kinds) -> String {
    let with_article = |name: &str| match name {
        "null" => name.into(),
        "integer" | "array" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    };
    match kinds {
        Kinds::ANY => "any value".into(),
        _ => list(kinds.type_names().into_iter().map(with_article), " or "),
    }
}

fn amount(range: &RangeInclusive<usize>, unit: &str) -> String {
    let units = |count: usize| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    match (*range.start(), *range.end()) {
        (least, usize::MAX) => format!("at least {}", units(least)),
        (least, most) if least == most => format!("exactly {}", units(most)),
        (0, most) => format!("at most {}", units(most)),
        (least, most) => format!("{least} to {}", units(most)),
    }
}

fn list(entries: impl Iterator<Item = String>, separator: &str) -> String {
    let mut text = String::new();
    for entry in entries {
        if text.len() > MAX_LIST_BYTES {
            return text + " and others";
        }
        text += if text.is_empty() { "" } else { separator };
        text += &entry;
    }
    text
}

/// The problems that one of the validator's errors stands for.
pub(super) fn validation_error(error: &ValidationError<'_>) -> Vec<Problem> {
    let pointer = error.instance_path().as_str();
    let member = |key: &str, message: &str| Problem::new(format!("{pointer}{}", pointer_step(key)), message);
    match error.kind() {
        Broken::Required { property } => vec![member(property.as_str().unwrap_or_default(), "required, but missing")],
        Broken::AdditionalProperties { unexpected } | Broken::UnevaluatedProperties { unexpected } => {
            unexpected.iter().take(MAX_PROBLEMS + 1).map(|key| member(key, "unknown field")).collect()
        }
        Broken::UnevaluatedItems { .. } | Broken::AdditionalItems { .. } => {
            vec![Problem::new(pointer, "has items that are not allowed")]
        }
        Broken::AnyOf { context } | Broken::OneOfNotValid { context } => {
            let wrong_type = |error: &ValidationError<'_>| {
                matches!(error.kind(), Broken::Type { .. }) && error.instance_path().as_str() == pointer
            };
            match context.iter().filter(|branch| !branch.iter().any(wrong_type)).collect::<Vec<_>>()[..] {
                [only] if !only.is_empty() => only.iter().flat_map(validation_error).collect(),
                _ => vec![Problem::new(pointer, "fits none of the allowed forms")],
            }
        }
        Broken::OneOfMultipleValid { .. } => {
            vec![Problem::new(pointer, "fits more than one of the forms, and must fit exactly one")]
        }
        _ => vec![Problem::new(pointer, error.masked_with("the value").to_string())],
    }
}
