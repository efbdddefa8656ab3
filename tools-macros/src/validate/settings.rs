//! The tool's name, its description, and keys that contradict each other.

use crate::errors::Errors;
use crate::parse::{self, Function, Keyed, Options, Retry, Time};
use crate::words::camel_case;
use proc_macro2::Span;
use quote::format_ident;
use syn::Ident;
use syn::ext::IdentExt;

/// The longest name that every provider accepts.
const MAX_NAME_LENGTH: usize = 64;

pub fn name(function: &Function, options: &Options, errors: &mut Errors) -> String {
    let ident = &function.signature.ident;
    let name = options.name.as_ref().map_or_else(|| ident.unraw().to_string(), |name| name.value.value());
    if let Some(fault) = name_fault(&name) {
        let rule = format!("a letter, then letters, digits, `_`, `-` or `.`, at most {MAX_NAME_LENGTH} in all");
        match &options.name {
            Some(name) => {
                errors.report(&name.value, format!("this name {fault}, which providers refuse: write {rule}"))
            }
            None if options.written.meant("name") => {}
            None => errors
                .report(ident, format!("this name {fault}, which providers refuse: add `name = \"..\"` with {rule}")),
        }
    }
    name
}

/// `ReserveArgs` for `reserve`.
pub fn args_struct(function: &Function, options: &Options) -> Ident {
    if let Some(name) = &options.args_struct {
        return name.value.clone();
    }
    let ident = &function.signature.ident;
    let name = camel_case(&ident.unraw().to_string());
    // `_2fa` would give `2faArgs`.
    let prefix = if name.starts_with(char::is_numeric) { "_" } else { "" };
    format_ident!("{prefix}{name}Args", span = Span::mixed_site().located_at(ident.span()))
}

fn name_fault(name: &str) -> Option<String> {
    let Some(first) = name.chars().next() else { return Some("is empty".into()) };
    let stray = name.chars().find(|c| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '.'));
    match stray {
        Some(stray) => Some(format!("contains {stray:?}")),
        None if !first.is_ascii_alphabetic() => Some(format!("starts with {first:?}")),
        None => (name.len() > MAX_NAME_LENGTH).then(|| format!("has {} characters", name.len())),
    }
}

pub fn check_description(function: &Function, options: &Options, errors: &mut Errors) {
    let is_blank = |line| parse::string(line).is_some_and(|text| text.value().trim().is_empty());
    if !options.written.meant("description") && parse::doc_lines(&function.attributes).iter().all(is_blank) {
        let message = "a model chooses a tool by its description: add a doc comment, or `description = \"..\"`";
        errors.report(&function.signature.ident, message);
    }
}

pub fn check_conflicts(options: &Options, errors: &mut Errors) {
    let compensate = options.compensate.as_ref().map(|hook| &hook.key);
    if let (Some(_), Some(irreversible)) = (compensate, &options.irreversible) {
        errors.report(irreversible, "`irreversible` contradicts `compensate`: keep the one that is true");
    }

    let changing = options.effects.iter().filter(|effect| effect.ident == "write" || effect.ident == "execute");
    let change = changing.chain(compensate).chain(&options.irreversible).next();
    if let (Some(cacheable), Some(change)) = (&options.cacheable, change) {
        let message =
            format!("a cached answer would skip the change that `{}` declares: remove `cacheable`", change.ident);
        errors.report(&cacheable.key, message);
    }

    // What `compensate` and the like imply is declared too.
    let implied =
        [("write", compensate.is_some() || options.irreversible.is_some()), ("read", options.cacheable.is_some())];
    let is_listed = |name: &str| options.effects.iter().any(|effect| effect.ident == name);
    let declared = options.effects.len() + implied.iter().filter(|(name, is)| *is && !is_listed(name)).count();
    let is_unreadable = options.written.meant("effects") && options.effects.is_empty();
    if let Some(hook) = options.effects_for.as_ref().filter(|_| declared < 2 && !is_unreadable) {
        let message = "`effects_for` chooses among the declared effects: list all that any call may have, as in `effects(read, write)`";
        errors.report(&hook.key, message);
    }
    let only_reads = change.is_none() && (is_listed("read") || options.cacheable.is_some());
    if let Some(destructive) = options.destructive.as_ref().filter(|destructive| destructive.value && only_reads) {
        errors.report(
            &destructive.key,
            "a tool that only reads destroys nothing: remove `destructive`, or declare `write`",
        );
    }

    let retry = options.retry.as_ref().and_then(|retry| retry.value.as_ref());
    if let Some(Retry {
        base_delay: Some(Keyed { value: Time::Known(base), .. }),
        max_delay: Some(Keyed { value: Time::Known(max), key }),
        ..
    }) = retry
        && max < base
    {
        errors.report(key, "`max_delay` is shorter than `base_delay`: raise it or remove it");
    }
}
