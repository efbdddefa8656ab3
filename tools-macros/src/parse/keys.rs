//! Reads a list of `key`, `key = value` and `key(..)` against the keys allowed there.
//!
//! darling's derive would give up the whole list at one bad key. Here the good keys survive, so
//! the conflicts and type errors among them show in the same compile.

use crate::errors::{Errors, refuse};
use darling::FromMeta;
use darling::ast::NestedMeta;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Ident, Meta};

/// A key's name and an example of its use, for messages.
pub type Usage = (&'static str, &'static str);

/// A key as the user wrote it, kept so that a mistake found later lands on the right word.
#[derive(Clone)]
pub struct Key {
    pub ident: Ident,
    usage: &'static str,
    meta: Meta,
}

pub struct Keyed<T> {
    pub key: Key,
    pub value: T,
}

impl<T> Keyed<Option<T>> {
    pub fn transpose(self) -> Option<Keyed<T>> {
        Some(Keyed { key: self.key, value: self.value? })
    }
}

#[derive(Clone, Default)]
pub struct Keys {
    keys: Vec<Key>,
    /// Every key the user meant, even if misspelt or malformed.
    meant: Vec<&'static str>,
    unreadable: bool,
}

impl Keys {
    pub fn parse(tokens: TokenStream, allowed: &[Usage], errors: &mut Errors) -> Self {
        let mut keys = Self::default();
        let entries = errors.handle(NestedMeta::parse_meta_list(tokens));
        keys.unreadable = entries.is_none();
        for entry in entries.into_iter().flatten() {
            errors.handle(keys.add(entry, allowed));
        }
        keys
    }

    /// The tokens between the parentheses of `#[name(..)]`; none for a bare `#[name]`.
    pub fn tokens_of(attribute: &Attribute) -> syn::Result<TokenStream> {
        match &attribute.meta {
            Meta::Path(_) => Ok(TokenStream::new()),
            Meta::List(list) => Ok(list.tokens.clone()),
            Meta::NameValue(pair) => {
                let name = pair.path.to_token_stream();
                refuse(pair, format!("keys go in parentheses: write `#[{name}(key = value)]`"))
            }
        }
    }

    fn add(&mut self, entry: NestedMeta, allowed: &[Usage]) -> syn::Result<()> {
        let path = match &entry {
            NestedMeta::Meta(meta) => meta.path(),
            NestedMeta::NameValueInvalidExpr(pair) => &pair.path,
            NestedMeta::Lit(literal) => {
                self.unreadable = true;
                let (_, example) = allowed[0];
                return refuse(literal, format!("expected a key, as in `{example}`"));
            }
        };
        let written = path.get_ident().map(|ident| ident.unraw().to_string()).unwrap_or_default();
        let known = allowed.iter().find(|(name, _)| *name == written);
        let (Some(&(name, usage)), Some(ident)) = (known, path.get_ident().cloned()) else {
            let names: Vec<_> = allowed.iter().map(|(name, _)| *name).collect();
            if let Some(advice) = super::rmcp::replacement_of_key(&written).filter(|_| names.contains(&"effects")) {
                return refuse(path, advice);
            }
            self.meant.extend(closest(&written, &names));
            let written = path.to_token_stream().to_string().replace(' ', "");
            return refuse(path, unknown("key", &written, &names));
        };
        self.meant.push(name);
        if self.keys.iter().any(|key| key.ident == ident) {
            return refuse(ident, format!("`{name}` is given twice: remove one"));
        }
        let NestedMeta::Meta(meta) = entry else {
            return refuse(ident, format!("`{name}` has no readable value: write `{usage}`"));
        };
        self.keys.push(Key { ident, usage, meta });
        Ok(())
    }

    /// These, and those of `defaults` that the user has not tried to write here.
    pub fn or(&self, defaults: &Self) -> Self {
        let mut keys = self.clone();
        let is_overridden = |key: &&Key| self.meant.iter().any(|name| key.ident == name);
        keys.keys.extend(defaults.keys.iter().filter(|key| !is_overridden(key)).cloned());
        keys
    }

    pub fn only(mut self, names: &[&str]) -> Self {
        self.keys.retain(|key| names.iter().any(|name| key.ident == name));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.keys.retain(|key| key.ident != name);
        self
    }

    /// Whether the user wrote this key or may have tried to.
    pub fn meant(&self, name: &str) -> bool {
        self.unreadable || self.meant.contains(&name)
    }

    pub fn get(&self, name: &str) -> Option<&Key> {
        self.keys.iter().find(|key| key.ident == name)
    }

    /// The key's value, or nothing if the key is absent or its value has been reported.
    pub fn read<T>(
        &self,
        name: &str,
        errors: &mut Errors,
        value: impl FnOnce(&Key, &mut Errors) -> syn::Result<T>,
    ) -> Option<Keyed<T>> {
        let key = self.get(name)?.clone();
        let value = value(&key, errors);
        Some(Keyed { value: errors.handle(value)?, key })
    }

    /// Like [`Keys::read`], for a value that holds no keys of its own.
    pub fn value<T>(
        &self,
        name: &str,
        errors: &mut Errors,
        value: impl FnOnce(&Key) -> syn::Result<T>,
    ) -> Option<Keyed<T>> {
        self.read(name, errors, |key, _| value(key))
    }

    pub fn flag(&self, name: &str, errors: &mut Errors) -> Option<Key> {
        let flag = self.value(name, errors, Key::switch)?;
        flag.value.then_some(flag.key)
    }
}

impl Key {
    pub fn span(&self) -> Span {
        self.ident.span()
    }

    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    pub fn is_bare(&self) -> bool {
        matches!(self.meta, Meta::Path(_))
    }

    /// Refuses `tokens`, saying what is wrong and showing how the key is written.
    pub fn refuse<T>(&self, tokens: impl ToTokens, fault: &str) -> syn::Result<T> {
        refuse(tokens, format!("`{}` {fault}: write `{}`", self.ident, self.usage))
    }

    pub fn switch(&self) -> syn::Result<bool> {
        bool::from_meta(&self.meta).or_else(|_| self.refuse(&self.meta, "is a switch"))
    }

    pub fn expression(&self) -> syn::Result<&Expr> {
        match &self.meta {
            Meta::NameValue(pair) => Ok(ungrouped(&pair.value)),
            other => self.refuse(other, "takes a value after `=`"),
        }
    }

    pub fn list(&self) -> syn::Result<TokenStream> {
        match &self.meta {
            Meta::List(list) if !list.tokens.is_empty() => Ok(list.tokens.clone()),
            Meta::List(list) => self.refuse(list, "is empty"),
            other => self.refuse(other, "takes a list in parentheses"),
        }
    }

    pub fn nested(&self, allowed: &[Usage], errors: &mut Errors) -> syn::Result<Keys> {
        Ok(Keys::parse(self.list()?, allowed, errors))
    }
}

impl ToTokens for Key {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.ident.to_tokens(tokens);
    }
}

/// Looks through the invisible group that `macro_rules!` puts around a fragment.
pub fn ungrouped(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(group) => ungrouped(&group.expr),
        other => other,
    }
}

/// The message for a word that is not one of `known`.
pub fn unknown(noun: &str, written: &str, known: &[&'static str]) -> String {
    match closest(written, known) {
        Some(name) => format!("unknown {noun} `{written}`: did you mean `{name}`?"),
        None => format!("unknown {noun} `{written}`: expected one of `{}`", known.join("`, `")),
    }
}

fn closest(written: &str, known: &[&'static str]) -> Option<&'static str> {
    let written = written.to_lowercase();
    let scored = known.iter().map(|name| (strsim::jaro_winkler(&written, name), *name));
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(score, _)| *score > 0.8).map(|(_, name)| name)
}
