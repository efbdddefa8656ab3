//! The kinds of value a key can have.
//!
//! A literal is checked here. Any other expression is passed on for rustc to check, so that
//! constants work wherever literals do.

use super::keys::{Key, ungrouped, unknown};
use crate::errors::refuse;
use std::time::Duration;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, ExprPath, Ident, Lit, LitStr, Token, UnOp, parse::Parser};

pub enum Time {
    Known(Duration),
    Computed(Expr),
}

fn literal(expression: &Expr) -> Option<&Lit> {
    match ungrouped(expression) {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        _ => None,
    }
}

pub fn string(expression: &Expr) -> Option<&LitStr> {
    match literal(expression)? {
        Lit::Str(text) => Some(text),
        _ => None,
    }
}

/// The value of a number literal, close enough to compare it with another.
pub fn number(expression: &Expr) -> Option<f64> {
    if let Expr::Unary(unary) = ungrouped(expression) {
        return number(&unary.expr).filter(|_| matches!(unary.op, UnOp::Neg(_))).map(|n| -n);
    }
    match literal(expression)? {
        Lit::Int(integer) => integer.base10_parse().ok(),
        Lit::Float(float) => float.base10_parse().ok(),
        _ => None,
    }
}

pub fn is_false(key: &Key) -> bool {
    matches!(key.expression().map(literal), Ok(Some(Lit::Bool(value))) if !value.value)
}

pub fn any(key: &Key) -> syn::Result<Expr> {
    key.expression().cloned()
}

/// Any expression but a literal.
pub fn structure(key: &Key) -> syn::Result<Expr> {
    let value = key.expression()?;
    if literal(value).is_some() { key.refuse(value, "takes a JSON object") } else { Ok(value.clone()) }
}

pub fn literal_text(key: &Key) -> syn::Result<LitStr> {
    let value = key.expression()?;
    string(value).cloned().map_or_else(|| key.refuse(value, "takes a string literal"), Ok)
}

pub fn text(key: &Key) -> syn::Result<Expr> {
    checked_text(key, key.expression()?)
}

pub fn texts(key: &Key) -> syn::Result<Vec<Expr>> {
    let list = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(key.list()?)?;
    list.iter().map(|value| checked_text(key, value)).collect()
}

/// Expressions that make tools. A bare name is nearly always a tool's function, which is not the tool.
pub fn calls(key: &Key) -> syn::Result<Vec<Expr>> {
    let list = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(key.list()?)?;
    match list.iter().find(|value| matches!(ungrouped(value), Expr::Path(_) | Expr::Lit(_))) {
        Some(bare) => key.refuse(bare, "takes the tools themselves"),
        None => Ok(list.into_iter().collect()),
    }
}

fn checked_text(key: &Key, value: &Expr) -> syn::Result<Expr> {
    match literal(value) {
        Some(Lit::Str(text)) if text.value().trim().is_empty() => key.refuse(value, "is blank"),
        Some(Lit::Str(_)) | None => Ok(value.clone()),
        Some(_) => key.refuse(value, "takes text"),
    }
}

pub fn numeric(key: &Key) -> syn::Result<Expr> {
    let value = key.expression()?;
    if literal(value).is_some() && number(value).is_none() {
        return key.refuse(value, "takes a number");
    }
    Ok(value.clone())
}

pub fn count(key: &Key) -> syn::Result<Expr> {
    let value = key.expression()?;
    let whole = matches!(literal(value), Some(Lit::Int(_)) | None);
    if !whole || number(value).is_some_and(|n| n < 0.0) {
        return key.refuse(value, "takes a whole number that is not negative");
    }
    Ok(value.clone())
}

pub fn positive(key: &Key) -> syn::Result<Expr> {
    let value = key.expression()?;
    if number(value).is_some_and(|n| n < 1.0) {
        return key.refuse(value, "must be at least 1");
    }
    count(key)
}

pub fn time(key: &Key) -> syn::Result<Time> {
    let value = key.expression()?;
    match literal(value) {
        Some(Lit::Str(text)) => match humantime::parse_duration(&text.value()) {
            Ok(duration) => Ok(Time::Known(duration)),
            Err(_) => refuse(
                text,
                format!(
                    "{:?} is not a duration: write a number and its unit, such as \"250ms\", \"5s\" or \"1m 30s\"",
                    text.value()
                ),
            ),
        },
        None if number(value).is_none() => Ok(Time::Computed(value.clone())),
        _ => key.refuse(value, "takes a duration"),
    }
}

pub fn positive_time(key: &Key) -> syn::Result<Time> {
    match time(key)? {
        Time::Known(Duration::ZERO) => key.refuse(key.expression()?, "must be longer than zero"),
        time => Ok(time),
    }
}

pub fn path(key: &Key) -> syn::Result<ExprPath> {
    match key.expression()? {
        Expr::Path(path) => Ok(path.clone()),
        other if string(other).is_some() => key.refuse(other, "takes a path without quotes"),
        other => key.refuse(other, "takes a path"),
    }
}

pub fn identifier(key: &Key) -> syn::Result<Ident> {
    let value = path(key)?;
    value.path.get_ident().cloned().map_or_else(|| key.refuse(&value, "takes a plain name"), Ok)
}

/// One of a few words, with or without quotes.
pub fn choice(key: &Key, choices: &[&'static str]) -> syn::Result<&'static str> {
    let value = key.expression()?;
    let written = match string(value) {
        Some(text) => text.value(),
        None => quote::quote!(#value).to_string(),
    };
    match choices.iter().find(|choice| **choice == written) {
        Some(choice) => Ok(choice),
        None => refuse(value, unknown(&key.ident.to_string(), &written, choices)),
    }
}
