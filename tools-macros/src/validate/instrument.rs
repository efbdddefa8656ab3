//! Keeps secret parameters from `#[tracing::instrument]`, which logs each one that it is not told to skip.

use crate::errors::Errors;
use crate::parse::{Function, Parameter, Role};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Ident;

/// A variable that the attribute declares in the body, once it has expanded.
const SPAN: &str = "__tracing_attr_span";

pub fn skip_secrets(function: &mut Function, parameters: &[Parameter], errors: &mut Errors) {
    for parameter in parameters {
        let Role::Field(field) = &parameter.role else { continue };
        let Some(key) = &field.constraints.secret else { continue };
        for attribute in &mut function.attributes {
            if let Ok(meta) = syn::parse2(skipping(attribute.meta.to_token_stream(), &field.ident)) {
                attribute.meta = meta;
            }
        }
        let body = function.body.to_token_stream();
        if flattened(body.clone()).iter().any(|token| token == SPAN) && is_recorded(body, &field.ident) {
            let ident = &field.ident;
            let message =
                format!("`#[instrument]` would log this secret: move it below `#[tool]`, or add `skip({ident})` to it");
            errors.report(key, message);
        }
    }
}

/// An attribute's tokens, with the secret skipped if it is `instrument` or a `cfg_attr` that holds one.
fn skipping(meta: TokenStream, secret: &Ident) -> TokenStream {
    let mut tokens = meta.into_iter().peekable();
    let mut output = TokenStream::new();
    while let Some(token) = tokens.next() {
        let name = token.to_string();
        output.extend([token]);
        let is_path = matches!(tokens.peek(), Some(TokenTree::Punct(next)) if next.as_char() != ',');
        if is_path || !matches!(&*name, "instrument" | "cfg_attr") {
            continue;
        }
        let arguments = match tokens.next_if(|next| matches!(next, TokenTree::Group(_))) {
            Some(TokenTree::Group(group)) => group.stream(),
            _ => TokenStream::new(),
        };
        let arguments = if name == "cfg_attr" { skipping(arguments, secret) } else { with_skip(arguments, secret) };
        output.extend(quote!((#arguments)));
    }
    output
}

fn with_skip(arguments: TokenStream, secret: &Ident) -> TokenStream {
    let mut tokens: Vec<_> = arguments.into_iter().collect();
    let position = |word: &str| tokens.iter().position(|token| token.to_string() == word);
    if position("skip_all").is_some() {
        return quote!(#(#tokens)*);
    }
    match position("skip").and_then(|at| tokens.get_mut(at + 1)) {
        Some(TokenTree::Group(skipped)) => {
            let others = skipped.stream();
            if !flattened(others.clone()).contains(&secret.to_string()) {
                *skipped = Group::new(Delimiter::Parenthesis, quote!(#secret, #others));
            }
            quote!(#(#tokens)*)
        }
        _ => quote!(skip(#secret), #(#tokens)*),
    }
}

/// Whether an expanded body has `span!(.., secret = ..)`.
fn is_recorded(body: TokenStream, secret: &Ident) -> bool {
    let tokens: Vec<_> = body.into_iter().collect();
    tokens.iter().enumerate().any(|(at, token)| {
        let TokenTree::Group(group) = token else { return false };
        let is_span = at >= 2 && tokens[at - 2].to_string() == "span" && tokens[at - 1].to_string() == "!";
        let has_field = || flattened(group.stream()).windows(2).any(|pair| *secret == pair[0] && pair[1] == "=");
        (is_span && has_field()) || is_recorded(group.stream(), secret)
    })
}

fn flattened(tokens: TokenStream) -> Vec<String> {
    let each = |token| match token {
        TokenTree::Group(group) => flattened(group.stream()),
        other => vec![other.to_string()],
    };
    tokens.into_iter().flat_map(each).collect()
}
