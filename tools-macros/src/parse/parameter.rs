//! One parameter of a tool's function.

use super::types::{Lending, Owned, bare, last_name, stand_in};
use super::{Constraints, doc_lines, named, rmcp};
use crate::errors::{Errors, refuse};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Ident, Meta, Pat, PatType, Type};

const MARKERS: [&str; 4] = ["args", "raw", "state", "context"];

pub struct Parameter {
    /// Its `#[cfg]` attributes.
    pub conditions: Vec<Attribute>,
    pub declared: Type,
    pub role: Role,
}

pub enum Role {
    /// One property of the input.
    Field(Box<Field>),
    /// `#[args]`: the whole input.
    Input(Owned),
    /// `#[state]`, with the type behind the reference.
    State(Type),
    Context,
    /// A parameter whose mistake has been reported. One meant as a field stays in the struct if a
    /// type can stand in for it, so that a hook which reads it gains no error of its own.
    Refused(Option<Box<(Ident, Type)>>),
}

pub struct Field {
    pub ident: Ident,
    pub owned: Owned,
    pub docs: Vec<Expr>,
    pub constraints: Constraints,
    /// Its `#[raw]`.
    pub raw: Option<Attribute>,
}

impl Field {
    /// The name that the model sees.
    pub fn name(&self) -> String {
        match &self.constraints.rename {
            Some(rename) => rename.value.value(),
            None => self.ident.unraw().to_string(),
        }
    }
}

impl Parameter {
    /// Reads the parameter and strips the attributes that rustc would refuse on it.
    pub fn take(input: &mut PatType, errors: &mut Errors) -> Self {
        let is_ours = |attribute: &mut Attribute| {
            let mut names = MARKERS.iter().chain(&["arg", "doc", "serde", "schemars"]);
            names.any(|name| attribute.path().is_ident(name))
        };
        let ours: Vec<_> = input.attrs.extract_if(.., is_ours).collect();
        for foreign in [named(&ours, "serde"), named(&ours, "schemars")].concat() {
            let message = "a parameter takes `#[arg(..)]`; for serde's and schemars's attributes, move the parameters into a struct and take it with `#[args]`";
            errors.report(foreign.path(), message);
        }
        let role = role(input, &ours, errors);
        Self {
            conditions: named(&input.attrs, "cfg"),
            declared: (*input.ty).clone(),
            role: errors.handle(role).unwrap_or(Role::Refused(None)),
        }
    }
}

fn role(input: &PatType, attributes: &[Attribute], errors: &mut Errors) -> syn::Result<Role> {
    let mut markers = attributes.iter().filter_map(|attribute| {
        let name = MARKERS.into_iter().find(|name| attribute.path().is_ident(name))?;
        Some((name, attribute))
    });
    let Some((name, marker)) = markers.next() else {
        return unmarked(input, attributes, errors);
    };
    if let Some((other, attribute)) = markers.next() {
        return refuse(attribute, format!("this parameter is already `#[{name}]`: remove `#[{other}]`"));
    }
    if !matches!(marker.meta, Meta::Path(_)) {
        let hint = if name == "args" { ", or `#[arg(..)]` to describe one parameter" } else { "" };
        return refuse(marker, format!("`#[{name}]` takes no keys: write `#[{name}]`{hint}"));
    }
    if name == "raw" {
        return field(input, attributes, errors);
    }
    if let Some(arg) = named(attributes, "arg").first() {
        errors.report(arg, format!("`#[arg]` has no effect on a `#[{name}]` parameter: remove it"));
    }
    match (name, bare(&input.ty)) {
        ("args", _) => whole(&input.ty),
        (_, Type::Reference(reference)) if reference.mutability.is_some() => refuse(
            &input.ty,
            format!("`#[{name}]` is shared between calls: borrow it with `&`, and keep what changes behind a `Mutex`"),
        ),
        ("context", _) => Ok(Role::Context),
        (_, Type::Reference(reference)) => match bare(&reference.elem) {
            Type::TraitObject(_) | Type::ImplTrait(_) | Type::Slice(_) => refuse(
                &reference.elem,
                "state is looked up by the type it was registered as: name that type, as in `&Arc<dyn Store>`",
            ),
            _ => Ok(Role::State((*reference.elem).clone())),
        },
        _ => refuse(&input.ty, "`#[state]` is lent to the call: put `&` before the type"),
    }
}

fn whole(ty: &Type) -> syn::Result<Role> {
    match rmcp::parameters(ty) {
        Some(inner) => Ok(Role::Input(Owned { lending: Lending::Wrapped, ..Owned::of(inner)? })),
        None => Owned::of(ty).map(Role::Input),
    }
}

/// An `#[arg]` says that the parameter is one argument, whatever its type is called.
fn unmarked(input: &PatType, attributes: &[Attribute], errors: &mut Errors) -> syn::Result<Role> {
    if named(attributes, "arg").is_empty() {
        if rmcp::parameters(&input.ty).is_some() {
            return whole(&input.ty);
        }
        if let Some(advice) = rmcp::replacement_of_extractor(&input.ty) {
            return refuse(&input.ty, advice);
        }
        if last_name(&input.ty).is_some_and(|name| name == "JsonObject") {
            let message = "in rmcp a `JsonObject` is the whole input: mark it `#[args]` for that, or `#[arg]` to make it one argument";
            return refuse(&input.ty, message);
        }
    }
    field(input, attributes, errors)
}

fn field(input: &PatType, attributes: &[Attribute], errors: &mut Errors) -> syn::Result<Role> {
    let constraints = Constraints::parse(&named(attributes, "arg"), errors);
    let Pat::Ident(binding) = &*input.pat else {
        return refuse(
            &input.pat,
            "the model needs a name for this parameter: write `name: Type`, or take a whole struct with `#[args]`",
        );
    };
    let ident = binding.ident.clone();
    Ok(match Owned::of(&input.ty) {
        Ok(owned) => {
            let (docs, raw) = (doc_lines(attributes), named(attributes, "raw").pop());
            Role::Field(Box::new(Field { ident, owned, docs, constraints, raw }))
        }
        Err(error) => {
            errors.push(error);
            Role::Refused(stand_in(&input.ty).map(|ty| Box::new((ident, ty))))
        }
    })
}
