//! A builder method for each key.

use super::call::{self, HookKind};
use super::lints::at;
use crate::parse::{Key, Keyed, Retry, Role, Time};
use crate::validate::Definition;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;
use syn::spanned::Spanned;

/// Statements that each replace `__builder`, so that one of them can stand under a `#[cfg]`.
pub fn statements(tool: &Definition) -> TokenStream {
    let calls = plain(tool).into_iter().chain(hooks_on_arguments(tool));
    let mut statements = quote_at!(Span::call_site() => let __builder = __builder #(#calls)*;);
    for (hook, shape) in [(&tool.options.verify, "Verify"), (&tool.options.compensate, "Compensate")] {
        let Some(Keyed { key, value }) = hook else { continue };
        let closure = call::hook(tool, shape, HookKind::OnOutput, value);
        statements.extend(quote_at!(key.span() => let __builder = __toolwright::#key(__builder, #closure);));
    }
    if tool.function.signature.asyncness.is_none() && tool.function.body.is_some() {
        statements.extend(quote_at!(Span::call_site() => let __builder = __toolwright::on_a_thread(__builder);));
    }
    for parameter in &tool.parameters {
        let Role::State(ty) = &parameter.role else { continue };
        let conditions = &parameter.conditions;
        statements.extend(quote_at!(ty.span() => #(#conditions)* let __builder = __builder.requires_state::<#ty>();));
    }
    statements
}

fn plain(tool: &Definition) -> Vec<TokenStream> {
    let options = &tool.options;
    let flags = [
        &options.idempotent,
        &options.repeatable,
        &options.resumable,
        &options.rollback_on_failure,
        &options.irreversible,
        &options.ends_run,
        &options.on_demand,
        &options.concurrent,
    ];
    let mut calls: Vec<_> = flags.into_iter().flatten().map(|key| method(key, quote!())).collect();
    for Keyed { key, value } in [&options.max_concurrency, &options.max_output].into_iter().flatten() {
        calls.push(method(key, quote!(#value)));
    }
    if let Some(Keyed { key, value }) = &options.timeout {
        calls.push(method(key, value.as_ref().map_or(quote!(::core::option::Option::None), duration)));
    }
    if let Some(Keyed { key, value }) = &options.retry {
        calls.push(method(key, value.as_ref().map_or(quote!(__toolwright::Retry::never()), retry)));
    }
    if let Some(Keyed { key, value }) = &options.external {
        calls.push(method(key, value.as_ref().map_or(quote!(::core::option::Option::None), duration)));
    }
    if let Some(Keyed { key, value }) = &options.uses {
        calls.extend(value.iter().map(|tools| method(key, quote!(#tools))));
    }
    if !options.effects.is_empty() {
        let effects = options.effects.iter().map(|effect| variant(&effect.ident.to_string()));
        calls.push(quote!(.effects([#(__toolwright::Effect::#effects),*])));
    }
    if let Some(Keyed { key, value }) = &options.cacheable {
        calls.push(value.as_ref().map(duration).map_or(method(key, quote!()), |ttl| quote!(.cacheable_for(#ttl))));
    }
    calls.extend(options.approval.iter().filter(|it| it.value.is_none()).map(|it| method(&it.key, quote!())));
    if let Some(Keyed { key, value }) = &options.destructive {
        calls.push(method(key, quote!(#value)));
    }
    if let Some(Keyed { key, value }) = &options.meta {
        calls.push(method(key, quote!(#value)));
    }
    if let Some(Keyed { key, value }) = &options.icons {
        let icons = value.iter().map(|icon| quote_at!(icon.span() => __toolwright::Icon::from(#icon)));
        calls.push(method(key, quote!([#(#icons),*])));
    }
    let text = |text: &syn::Expr| quote_at!(text.span() => __toolwright::text(&(#text)));
    for Keyed { key, value } in &options.tags {
        let tags = value.iter().map(text);
        calls.push(method(key, quote!([#(#tags),*])));
    }
    for Keyed { key, value } in [&options.version, &options.title].into_iter().flatten() {
        calls.push(method(key, text(value)));
    }
    for parameter in &tool.parameters {
        let Role::Field(field) = &parameter.role else { continue };
        let grammar = options.grammar.iter().map(|grammar| {
            let (syntax, definition) = (variant(&grammar.value.key.ident.to_string()), text(&grammar.value.value));
            quote!(.with_grammar(__toolwright::Grammar::#syntax(#definition)))
        });
        let name = field.name();
        calls.extend(field.raw.is_some().then(|| quote!(.freeform(__toolwright::Freeform::new(#name) #(#grammar)*))));
    }
    calls
}

fn hooks_on_arguments(tool: &Definition) -> Vec<TokenStream> {
    let options = &tool.options;
    let mut calls = Vec::new();
    for (hook, shape) in [(&options.validate, "Validate"), (&options.reconcile, "Reconcile")] {
        let Some(Keyed { key, value }) = hook else { continue };
        calls.push(method(key, call::hook(tool, shape, HookKind::OnArguments, value)));
    }
    for (hook, shape) in [(&options.effects_for, "EffectsFor"), (&options.timeout_for, "TimeoutFor")] {
        let Some(Keyed { key, value }) = hook else { continue };
        calls.push(method(key, call::setting_for(tool, shape, value)));
    }
    for Keyed { key, value } in &options.approval {
        let Some(hook) = value else { continue };
        let closure = call::hook(tool, "Approval", HookKind::Predicate, hook);
        calls.push(quote_at!(key.span() => .approval_if(#closure)));
    }
    calls
}

/// The builder's methods are named like the keys.
fn method(key: &Key, arguments: TokenStream) -> TokenStream {
    let name = format_ident!("{}", key.ident, span = at(key.span()));
    quote_at!(key.span() => .#name(#arguments))
}

fn retry(retry: &Retry) -> TokenStream {
    let Retry { max_attempts, backoff, base_delay, max_delay, jitter } = retry;
    let max_attempts = max_attempts.iter().map(|count| &count.value);
    let backoff = backoff.iter().map(|backoff| variant(backoff.value));
    let base_delay = base_delay.iter().map(|delay| duration(&delay.value));
    let max_delay = max_delay.iter().map(|delay| duration(&delay.value));
    let jitter = jitter.iter().map(|jitter| jitter.value);
    quote! {
        <__toolwright::Retry as ::core::default::Default>::default()
            #(.with_max_attempts(#max_attempts))*
            #(.with_backoff(__toolwright::Backoff::#backoff))*
            #(.with_base_delay(#base_delay))*
            #(.with_max_delay(#max_delay))*
            #(.with_jitter(#jitter))*
    }
}

fn duration(time: &Time) -> TokenStream {
    match time {
        Time::Known(duration) => {
            let (seconds, nanoseconds) = (duration.as_secs(), duration.subsec_nanos());
            quote!(::core::time::Duration::new(#seconds, #nanoseconds))
        }
        Time::Computed(value) => quote_at!(value.span() => { let __time: ::core::time::Duration = #value; __time }),
    }
}

fn variant(word: &str) -> Ident {
    format_ident!("{}", crate::words::camel_case(word))
}
