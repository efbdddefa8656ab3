//! The parameters that a model fills, against each other and against their constraints.

use crate::errors::Errors;
use crate::parse::{self, Bounds, Constraints, Fallback, Field, Keyed, Lending, Options, Owned, Parameter, Role};
use quote::ToTokens;
use std::collections::HashSet;
use syn::{Ident, Type};

/// `outer_names` are `Self` and the generics of the `impl`, which the argument struct cannot see.
/// Says whether the parameters still stand for what the function takes.
pub fn check(
    parameters: &mut [Parameter],
    options: &Options,
    args_struct: &Ident,
    outer_names: &[Ident],
    errors: &mut Errors,
) -> bool {
    if !check_own_struct(parameters, args_struct, errors) {
        return false;
    }
    check_raw(parameters, options, errors);
    check_one_input(parameters, options, errors);
    let mut names = HashSet::new();
    for parameter in parameters {
        if let Role::Refused(stand_in) = &mut parameter.role {
            stand_in.take_if(|field| parse::mentions(field.1.to_token_stream(), outer_names).is_some());
        }
        let Role::Field(field) = &parameter.role else { continue };
        check_bounds(&field.constraints, errors);
        check_kind(field, errors);
        if parameter.conditions.is_empty() && !names.insert(field.name()) {
            let place = field
                .constraints
                .rename
                .as_ref()
                .map_or(field.ident.to_token_stream(), |rename| rename.value.to_token_stream());
            errors.report(place, format!("another parameter is already named `{}`: rename one", field.name()));
        }
        if let Some(name) = parse::mentions(field.owned.ty.to_token_stream(), outer_names) {
            let message = format!(
                "the argument struct stands outside this block and cannot name `{name}`: write a concrete type, or take your own struct with `#[args]`"
            );
            errors.report(name, message);
            parameter.role = Role::Refused(None);
        }
    }
    true
}

/// A parameter whose type has the generated struct's name is nearly always meant as the whole input.
fn check_own_struct(parameters: &mut [Parameter], args_struct: &Ident, errors: &mut Errors) -> bool {
    let is_sent = |parameter: &&Parameter| matches!(parameter.role, Role::Field(_) | Role::Input(_));
    let is_alone = parameters.iter().filter(is_sent).count() == 1;
    let clash = parameters.iter().find_map(|parameter| {
        let Role::Field(field) = &parameter.role else { return None };
        Some((parse::mentions(field.owned.ty.to_token_stream(), std::slice::from_ref(args_struct))?, field))
    });
    let Some((name, field)) = clash.filter(|_| !parameters.iter().any(|it| matches!(it.role, Role::Input(_)))) else {
        return true;
    };
    let rename = "`args_struct = OtherName` on the tool";
    let message = match is_alone && parse::last_name(&field.owned.ty) == Some(&name) {
        true => format!(
            "put `#[args]` before `{}` to make `{name}` the whole input; to keep it as one argument, write {rename}",
            field.ident
        ),
        false => format!("the struct that is generated for the arguments is also named `{name}`: write {rename}"),
    };
    errors.report(&name, message);
    // As `#[args]`, so that no second struct of that name is generated.
    let whole = Owned { ty: syn::parse_quote!(#name), lending: Lending::Moved };
    let mut stand_in = Some(Role::Input(whole));
    for parameter in parameters.iter_mut().filter(|parameter| matches!(parameter.role, Role::Field(_))) {
        parameter.role = stand_in.take().unwrap_or(Role::Refused(None));
    }
    false
}

fn check_raw(parameters: &[Parameter], options: &Options, errors: &mut Errors) {
    let sent: Vec<_> = parameters.iter().filter(|it| matches!(it.role, Role::Field(_) | Role::Input(_))).collect();
    let raw = sent.iter().find_map(|parameter| match &parameter.role {
        Role::Field(field) => Some((field, field.raw.as_ref()?)),
        _ => None,
    });
    let is_whole = parameters.iter().all(|parameter| !matches!(parameter.role, Role::Refused(_)));
    match (raw, &options.grammar) {
        (None, Some(grammar)) if is_whole => {
            errors
                .report(&grammar.key, "a grammar describes plain text: take one parameter, as in `#[raw] text: &str`");
        }
        (Some((_, marker)), _) if sent.len() > 1 => {
            errors.report(
                marker,
                "the `#[raw]` text is all that the model sends: remove the other arguments, or `#[raw]`",
            );
        }
        (Some((field, _)), _) => {
            let ty = &field.owned.ty;
            if parse::last_name(ty).is_some_and(|name| name == "Option") || kind(ty).is_some_and(|it| it.0 != "text") {
                errors.report(&sent[0].declared, "`#[raw]` takes text: write `&str` or `String`");
            } else if let Some(default) = &field.constraints.default {
                errors.report(&default.key, "the `#[raw]` text is always sent: remove `default`");
            }
        }
        (None, _) => {}
    }
}

fn check_one_input(parameters: &mut [Parameter], options: &Options, errors: &mut Errors) {
    let Some(whole) = parameters.iter().position(|parameter| matches!(parameter.role, Role::Input(_))) else { return };
    if let Some(args_struct) = &options.args_struct {
        errors.report(&args_struct.key, "no struct is generated beside `#[args]`: remove `args_struct`");
    }
    for (_, parameter) in parameters.iter_mut().enumerate().filter(|(index, _)| *index != whole) {
        match &parameter.role {
            Role::Field(field) => {
                errors.report(&field.ident, "`#[args]` is the whole input: make this parameter a field of that struct")
            }
            Role::Input(_) => errors.report(
                &parameter.declared,
                "only one parameter can be `#[args]`: join the structs with `#[serde(flatten)]`",
            ),
            _ => continue,
        }
        parameter.role = Role::Refused(None);
    }
}

fn check_bounds(constraints: &Constraints, errors: &mut Errors) {
    let known = |Bounds { min, max }: &Bounds| {
        let min = min.as_ref().and_then(parse::number).unwrap_or(f64::NEG_INFINITY);
        min..=max.as_ref().and_then(parse::number).unwrap_or(f64::INFINITY)
    };
    for bounds in [&constraints.range, &constraints.length].into_iter().flatten() {
        if known(&bounds.value).is_empty() {
            errors.report(bounds.key.meta(), "`min` is greater than `max`, so no value fits: swap them");
        }
    }
    let Some(Keyed { value: Fallback::Value(default), .. }) = &constraints.default else { return };
    let length = parse::string(default).map(|text| text.value().chars().count() as f64);
    for (bounds, measure) in [(&constraints.range, parse::number(default)), (&constraints.length, length)] {
        let (Some(bounds), Some(measure)) = (bounds, measure) else { continue };
        let allowed = known(&bounds.value);
        if !allowed.is_empty() && !allowed.contains(&measure) {
            errors.report(default, format!("this default is outside `{}`: change one of them", bounds.key.ident));
        }
    }
}

/// Refuses a constraint that JSON Schema would ignore. Only familiar spellings can be judged.
fn check_kind(field: &Field, errors: &mut Errors) {
    let ty = parse::type_argument(&field.owned.ty, |name| name == "Option").unwrap_or(&field.owned.ty);
    let Some((kind, fitting)) = kind(ty) else { return };
    let Constraints { range, length, pattern, .. } = &field.constraints;
    let keys = [
        range.as_ref().map(|range| &range.key),
        length.as_ref().map(|length| &length.key),
        pattern.as_ref().map(|pattern| &pattern.key),
    ];
    for key in keys.into_iter().flatten().filter(|key| !fitting.iter().any(|name| key.ident == name)) {
        let remedy = fitting.first().map_or("remove it".into(), |name| format!("remove it, or use `{name}`"));
        errors.report(key, format!("`{}` does nothing to {kind}: {remedy}", key.ident));
    }
}

fn kind(ty: &Type) -> Option<(&'static str, &'static [&'static str])> {
    Some(match parse::last_name(ty)?.to_string().as_str() {
        "String" => ("text", &["length", "pattern"]),
        "Vec" | "VecDeque" | "HashSet" | "BTreeSet" => ("a list", &["length"]),
        "HashMap" | "BTreeMap" => ("a map", &["length"]),
        "bool" => ("a boolean", &[]),
        "u8" | "u16" | "u32" | "u64" | "u128" | "usize" | "i8" | "i16" | "i32" | "i64" | "i128" | "isize" | "f32"
        | "f64" => ("a number", &["range"]),
        _ => return None,
    })
}
