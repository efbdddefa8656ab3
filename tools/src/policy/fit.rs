//! Holds a policy against the tools, since a misspelt restriction restricts nothing.

use wildmatch::WildMatch;

use super::part::{Entry, Part};
use super::rule::Permission;
use crate::{Tool, ToolSet};

const REMEDY: &str = "correct it or, if it is meant for tools that come later, mark it with `for_later_tools()` \
                      (`\"forLaterTools\": true` in a file)";

/// A name, or a rule's pattern and tag, that fits no tool.
pub(super) struct Misfit {
    pub words: String,
    name: Option<WildMatch>,
    pub restricts: bool,
    pub is_for_later_tools: bool,
}

fn is_named(tool: &Tool, name: &str) -> bool {
    tool.names().any(|known| known == name)
}

pub(super) fn misfits<'a>(part: &'a Part, tools: &'a ToolSet) -> impl Iterator<Item = Misfit> {
    let entries =
        part.entries.iter().filter(|(name, _)| *name != "*" && !tools.iter().any(|tool| is_named(tool, name)));
    let entries = entries.map(|(name, entry)| Misfit {
        words: match tools.nearest(name, 1).first().and_then(|nearest| tools.resolve_exactly(nearest)) {
            Some(nearest) => format!("no tool is named {name:?}; the nearest is {:?}", nearest.tool.name()),
            None => format!("no tool is named {name:?}"),
        },
        name: Some(WildMatch::new(name)),
        restricts: Entry::merged(None, Some(entry)) != Permission::Allow,
        is_for_later_tools: entry.for_later_tools,
    });
    let rules = part.rules.iter().filter(|rule| !tools.iter().any(|tool| rule.is_about(tool))).filter_map(|rule| {
        let stray = tools.iter().find(|tool| rule.names(tool)).and_then(|tool| rule.when.stray_pointer(tool));
        let words = match (rule.pattern.as_ref().map(WildMatch::to_string), &rule.tag) {
            _ if let Some(pointer) = stray => format!("no tool that a rule names has an argument at {pointer:?}"),
            (None, None) => return None,
            (Some(pattern), None) => format!("no tool's name fits {pattern:?}"),
            (None, Some(tag)) => format!("no tool has the tag {tag:?}"),
            (Some(pattern), Some(tag)) => format!("no tool whose name fits {pattern:?} has the tag {tag:?}"),
        };
        let restricts = rule.permission != Permission::Allow || rule.max_calls_per_run.is_some();
        Some(Misfit { words, name: rule.pattern.clone(), restricts, is_for_later_tools: rule.for_later_tools })
    });
    entries.chain(rules)
}

/// With no tools at all, names are judged once there are some.
pub(super) fn faults<'a>(part: &'a Part, tools: &'a ToolSet) -> impl Iterator<Item = String> {
    let may_come = |misfit: &Misfit| tools.origins().any(|origin| origin.may_bring(misfit.name.as_ref()));
    let mistakes = misfits(part, tools)
        .filter(move |misfit| misfit.restricts && !misfit.is_for_later_tools && !tools.is_empty() && !may_come(misfit));
    let repeated = part.rules.iter().filter_map(|rule| rule.repeated);
    repeated
        .map(|condition| format!("policy: a rule is given a second `{condition}`: write a rule for each"))
        .chain(part.rules.iter().flat_map(|rule| rule.when.faults()).map(|fault| format!("policy: {fault}")))
        .chain(mistakes.map(|misfit| format!("policy: {}, so that restricts nothing: {REMEDY}", misfit.words)))
}

pub(super) fn expect(part: &mut Part, tools: &ToolSet, may_come: &dyn Fn(Option<&WildMatch>) -> bool) {
    for (name, entry) in &mut part.entries {
        entry.for_later_tools |= tools.iter().any(|tool| is_named(tool, name)) || may_come(Some(&WildMatch::new(name)));
    }
    for rule in &mut part.rules {
        rule.for_later_tools |= tools.iter().any(|tool| rule.is_about(tool)) || may_come(rule.pattern.as_ref());
    }
}
