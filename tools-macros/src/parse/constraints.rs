//! The keys of `#[arg(..)]`.

use super::keys::{Key, Keyed, Keys, Usage};
use super::values;
use crate::errors::Errors;
use quote::quote;
use syn::{Attribute, Expr, LitStr};

const KEYS: &[Usage] = &[
    ("rename", r#"rename = "name""#),
    ("default", "default` or `default = value"),
    ("range", "range(min = 1, max = 50)"),
    ("length", "length(min = 1, max = 80)"),
    ("pattern", r#"pattern = "^[a-z]+$""#),
    ("example", "example = value"),
    ("secret", "secret"),
];
const BOUNDS: &[Usage] = &[("min", "min = 1"), ("max", "max = 50")];

pub struct Constraints {
    pub rename: Option<Keyed<LitStr>>,
    pub default: Option<Keyed<Fallback>>,
    pub range: Option<Keyed<Bounds>>,
    pub length: Option<Keyed<Bounds>>,
    pub pattern: Option<Keyed<Expr>>,
    pub example: Option<Keyed<Expr>>,
    pub secret: Option<Key>,
}

pub enum Fallback {
    /// The type's `Default`.
    OfType,
    Value(Expr),
}

pub struct Bounds {
    pub min: Option<Expr>,
    pub max: Option<Expr>,
}

impl Constraints {
    /// Reads all the `#[arg]` attributes of one parameter as one list.
    pub fn parse(attributes: &[Attribute], errors: &mut Errors) -> Self {
        let mut tokens = quote!();
        for list in attributes.iter().filter_map(|arg| errors.handle(Keys::tokens_of(arg))) {
            let open = tokens.clone().into_iter().last().is_some_and(|last| last.to_string() != ",");
            tokens.extend(open.then(|| quote!(,)));
            tokens.extend(list);
        }
        let keys = Keys::parse(tokens, KEYS, errors);
        Self {
            rename: keys.value("rename", errors, |key| {
                values::text(key)?;
                values::literal_text(key)
            }),
            default: keys.value("default", errors, |key| match key.is_bare() {
                true => Ok(Fallback::OfType),
                false => values::any(key).map(Fallback::Value),
            }),
            range: keys.read("range", errors, |key, errors| bounds(key, values::numeric, errors)),
            length: keys.read("length", errors, |key, errors| bounds(key, values::count, errors)),
            pattern: keys.value("pattern", errors, values::text),
            example: keys.value("example", errors, values::any),
            secret: keys.flag("secret", errors),
        }
    }
}

fn bounds(key: &Key, bound: fn(&Key) -> syn::Result<Expr>, errors: &mut Errors) -> syn::Result<Bounds> {
    // `range(1..=50)` and `range(1, 50)` are one mistake each, not a list of malformed keys.
    if !matches!(key.list()?.into_iter().next(), Some(proc_macro2::TokenTree::Ident(_))) {
        return key.refuse(key.list()?, "takes named bounds");
    }
    let keys = key.nested(BOUNDS, errors)?;
    Ok(Bounds {
        min: keys.value("min", errors, bound).map(|min| min.value),
        max: keys.value("max", errors, bound).map(|max| max.value),
    })
}
