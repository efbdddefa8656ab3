//! The shape of the function around its parameters.

use crate::errors::{Errors, refuse};
use crate::parse::{self, Parameter, Role};
use quote::ToTokens;
use syn::{GenericParam, ReceiverKind, ReturnType, Safety, Signature, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    /// An associated function.
    Absent,
    /// `&self` or `self: &Arc<Self>`.
    Borrowed,
    /// `self: Arc<Self>`.
    Shared,
}

pub fn receiver(signature: &Signature) -> syn::Result<Receiver> {
    let Some(receiver) = signature.receiver() else { return Ok(Receiver::Absent) };
    let form = match &receiver.kind {
        ReceiverKind::Reference(_, _, None) => Some(Receiver::Borrowed),
        ReceiverKind::Typed(_, ty) => match parse::bare(ty) {
            Type::Reference(reference) => reference.mutability.is_none().then_some(Receiver::Borrowed),
            other => parse::last_name(other).is_some_and(|name| name == "Arc").then_some(Receiver::Shared),
        },
        _ => None,
    };
    let message = "calls share one value and may overlap: take `&self`, and keep what changes behind a `Mutex`";
    form.map_or_else(|| refuse(receiver, message), Ok)
}

/// Whether the function can be called with nothing but its arguments.
pub fn check_plain(signature: &Signature, parameters: &mut [Parameter], errors: &mut Errors) -> bool {
    let mut plain = true;
    if let Safety::Unsafe(keyword) = &signature.safety {
        errors.report(
            keyword,
            "a model cannot uphold a safety contract: check it in a safe function and make that the tool",
        );
        plain = false;
    }
    for generic in &signature.generics.params {
        let ident = match generic {
            GenericParam::Type(parameter) => &parameter.ident,
            GenericParam::Const(parameter) => &parameter.ident,
            GenericParam::Lifetime(_) => continue,
        };
        plain = false;
        let message =
            "a tool has one schema, so it cannot be generic: name a concrete type, or make the `impl` block generic";
        errors.report(ident, message);
        for parameter in parameters.iter_mut() {
            if parse::mentions(parameter.declared.to_token_stream(), std::slice::from_ref(ident)).is_some() {
                parameter.role = Role::Refused(None);
            }
        }
    }
    plain
}

/// Whether the function returns `&T` or `Result<&T, E>`, whose `T` the tool then copies.
pub fn lends_output(signature: &Signature) -> syn::Result<bool> {
    let ReturnType::Type(_, returned) = &signature.output else { return Ok(false) };
    let output = parse::type_argument(returned, |name| name.ends_with("Result")).unwrap_or(returned);
    let (lends, owned) = match parse::bare(output) {
        Type::Reference(reference) => {
            // `&'static str` is copied too: hooks get the output decoded from its record.
            let is_text = parse::last_name(&reference.elem).is_some_and(|name| name == "str");
            let is_static = reference.lifetime.as_ref().is_some_and(|lifetime| lifetime.ident == "static");
            (is_text || !is_static, &*reference.elem)
        }
        other => (false, other),
    };
    match parse::first_borrow(owned) {
        Some(borrow) => refuse(borrow, "a tool's output outlives the call: return an owned type here"),
        None => Ok(lends),
    }
}
