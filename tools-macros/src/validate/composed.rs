//! The keys of tools that wait for their result, or are made of calls.

use crate::errors::Errors;
use crate::parse::{self, Function, Options, Parameter, Role};
use quote::{ToTokens, format_ident};
use syn::{Ident, ReturnType};

/// What the inner calls say for themselves.
const NOT_OF_A_BODY: [&str; 7] =
    ["effects", "effects_for", "compensate", "reconcile", "idempotent", "irreversible", "cacheable"];
/// What is about running a function.
const NOT_WITHOUT_A_BODY: [&str; 8] =
    ["resumable", "uses", "rollback_on_failure", "retry", "classify", "timeout_for", "max_concurrency", "cacheable"];

/// Says whether the other keys are worth checking against each other.
pub fn check_keys(function: &Function, options: &Options, errors: &mut Errors) -> bool {
    let (ident, written) = (&function.signature.ident, &options.written);
    let is_resumable = options.resumable.is_some() || written.meant("uses");
    match (&options.external, &function.body) {
        (Some(external), Some(_)) => {
            errors.report(
                &external.key,
                "someone else supplies an external tool's result: write `;` in place of the body",
            );
        }
        (None, None) if !written.meant("external") => {
            errors.report(
                ident,
                "this function has no body: add one, or the key `external` if someone else supplies its result",
            );
        }
        _ => {}
    }
    let mut refuse_all = |names: &[&str], why: &str| {
        let keys: Vec<_> = names.iter().filter_map(|name| written.get(name)).collect();
        keys.iter().for_each(|key| errors.report(key, format!("{why}: remove `{}`", key.ident)));
        keys.is_empty()
    };
    if options.external.is_some() {
        return refuse_all(&NOT_WITHOUT_A_BODY, "an external tool runs no function");
    }
    if !is_resumable {
        if let Some(key) = options.rollback_on_failure.as_ref().filter(|_| !written.meant("resumable")) {
            errors.report(key, "`rollback_on_failure` undoes inner calls: add `uses(other_tool())`, or remove it");
        }
        return true;
    }
    let fits = refuse_all(
        &NOT_OF_A_BODY,
        "a resumable tool has effects only through its inner calls, so this is said on their tools",
    );
    if function.signature.asyncness.is_none() {
        errors.report(function.signature.fn_token, "a resumable tool awaits its calls: write `async fn`");
    }
    let constructor = [format_ident!("{ident}_tool")];
    let used = options.uses.iter().flat_map(|uses| &uses.value);
    for own in used.filter_map(|tool| parse::mentions(tool.to_token_stream(), &constructor)) {
        errors.report(
            own,
            "making this tool would make it again without end: remove it, and call it with `context.call_as`",
        );
    }
    fits
}

pub fn check_parameters(parameters: &[Parameter], options: &Options, errors: &mut Errors) {
    let lent = parameters.iter().filter(|parameter| matches!(parameter.role, Role::State(_) | Role::Context));
    for parameter in lent.filter(|_| options.external.is_some()) {
        errors.report(&parameter.declared, "an external tool has no body to lend this to: remove the parameter");
    }
}

pub fn can_name_output(function: &Function, outer_names: &[Ident]) -> bool {
    let ReturnType::Type(_, returned) = &function.signature.output else { return true };
    let output = parse::result_arguments(returned).map_or(&**returned, |(output, _)| output);
    let unnameable = [outer_names, &[format_ident!("impl"), format_ident!("_")]].concat();
    parse::mentions(output.to_token_stream(), &unnameable).is_none()
}
