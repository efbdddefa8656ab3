//! What has to be read from the spelling of a type: where it borrows.
//!
//! Everything else about a type is decided by traits, which see through aliases.

use crate::errors::refuse;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, Ident, Lifetime, PathArguments, Type, TypeReference, parse_quote_spanned, spanned::Spanned,
};

/// How a decoded value reaches the function.
#[derive(Clone, Copy)]
pub enum Lending {
    Moved,
    Borrowed,
    /// `Option<&T>`.
    BorrowedIfPresent,
    /// In rmcp's `Parameters`.
    Wrapped,
}

/// The type that a parameter is decoded as.
#[derive(Clone)]
pub struct Owned {
    pub ty: Type,
    pub lending: Lending,
}

impl Owned {
    pub fn of(declared: &Type) -> syn::Result<Self> {
        let optional = type_argument(declared, |name| name == "Option").map(bare);
        let (ty, lending) = match (bare(declared), optional) {
            (Type::Reference(reference), _) => (owner(reference)?, Lending::Borrowed),
            (_, Some(Type::Reference(reference))) => {
                let mut option = bare(declared).clone();
                ReplaceReference(owner(reference)?).visit_type_mut(&mut option);
                (option, Lending::BorrowedIfPresent)
            }
            _ => (declared.clone(), Lending::Moved),
        };
        let mut survey = Survey::of(&ty);
        if let Some(opaque) = survey.opaque.take() {
            return refuse(opaque, "a model can only send a concrete type: name the type to decode");
        }
        if let Some(borrow) = survey.borrows.first() {
            let message = "only a whole parameter can be borrowed, as in `&str`, `&[String]` or `Option<&str>`: use an owned type here";
            return refuse(&borrow.tokens, message);
        }
        Ok(Self { ty, lending })
    }
}

fn owner(reference: &TypeReference) -> syn::Result<Type> {
    if let Some(mutable) = reference.mutability {
        return refuse(mutable, "an argument cannot be borrowed mutably: take it by value, as in `mut name: String`");
    }
    if let Some(lifetime) = reference.lifetime.as_ref().filter(|lifetime| lifetime.ident == "static") {
        return refuse(lifetime, "an argument lives only as long as the call: remove `'static`");
    }
    let target = bare(&reference.elem);
    let span = target.span();
    Ok(match target {
        Type::Slice(slice) => {
            let item = &slice.elem;
            parse_quote_spanned!(span=> ::std::vec::Vec<#item>)
        }
        _ if last_name(target).is_some_and(|name| name == "str") => {
            parse_quote_spanned!(span=> ::std::string::String)
        }
        // Not `PathBuf`, since the name may belong to a type of the user's.
        _ if last_name(target).is_some_and(|name| name == "Path") => {
            parse_quote_spanned!(span=> <#target as ::std::borrow::ToOwned>::Owned)
        }
        _ => target.clone(),
    })
}

/// The nearest type to a refused one that a struct can hold: the same, borrowed for good.
pub fn stand_in(declared: &Type) -> Option<Type> {
    let mut ty = declared.clone();
    MakeStatic.visit_type_mut(&mut ty);
    mentions(ty.to_token_stream(), &[quote::format_ident!("impl")]).is_none().then_some(ty)
}

/// The type without parentheses and the invisible groups of `macro_rules!`.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        other => other,
    }
}

pub fn last_name(ty: &Type) -> Option<&Ident> {
    match bare(ty) {
        Type::Path(ty) => ty.path.segments.last().map(|segment| &segment.ident),
        _ => None,
    }
}

/// The `T` of `Name<T, ..>`, if the name is accepted.
pub fn type_argument(ty: &Type, accept: impl Fn(&str) -> bool) -> Option<&Type> {
    let Type::Path(ty) = bare(ty) else { return None };
    let segment = ty.path.segments.last().filter(|segment| accept(&segment.ident.to_string()))?;
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(argument) => Some(argument),
        _ => None,
    }
}

/// The value and, if it is named, the error of a type that is spelt like a `Result`.
pub fn result_arguments(ty: &Type) -> Option<(&Type, Option<&Type>)> {
    let value = type_argument(ty, |name| name.ends_with("Result"))?;
    let Type::Path(ty) = bare(ty) else { return None };
    let PathArguments::AngleBracketed(arguments) = &ty.path.segments.last()?.arguments else { return None };
    let error = arguments.args.get(1).and_then(|argument| match argument {
        GenericArgument::Type(error) => Some(error),
        _ => None,
    });
    Some((value, error))
}

/// The first reference or lifetime in the type that is not `'static`.
pub fn first_borrow(ty: &Type) -> Option<TokenStream> {
    let borrow = Survey::of(ty).borrows.into_iter().find(|borrow| !borrow.is_static);
    borrow.map(|borrow| borrow.tokens)
}

/// The first of `names` that occurs among the tokens.
pub fn mentions(tokens: TokenStream, names: &[Ident]) -> Option<Ident> {
    let mut qualified = false;
    tokens.into_iter().find_map(|token| {
        let is_first_segment = !qualified;
        qualified = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ':');
        match token {
            TokenTree::Ident(ident) if is_first_segment && names.contains(&ident) => Some(ident),
            TokenTree::Group(group) => mentions(group.stream(), names),
            _ => None,
        }
    })
}

struct Borrow {
    tokens: TokenStream,
    is_static: bool,
}

#[derive(Default)]
struct Survey {
    borrows: Vec<Borrow>,
    opaque: Option<TokenStream>,
}

impl Survey {
    fn of(ty: &Type) -> Self {
        let mut survey = Self::default();
        survey.visit_type_mut(&mut ty.clone());
        survey
    }
}

impl VisitMut for Survey {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) | Type::TraitObject(_) => {
                self.opaque.get_or_insert(ty.to_token_stream());
            }
            Type::Reference(reference) => self.borrows.push(Borrow {
                is_static: reference.lifetime.as_ref().is_some_and(|lifetime| lifetime.ident == "static"),
                tokens: reference.to_token_stream(),
            }),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        // `Cow<'static, str>` owns what it decodes.
        if lifetime.ident != "static" {
            self.borrows.push(Borrow { tokens: lifetime.to_token_stream(), is_static: false });
        }
    }
}

struct ReplaceReference(Type);

impl VisitMut for ReplaceReference {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Reference(_) => *ty = self.0.clone(),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

struct MakeStatic;

impl VisitMut for MakeStatic {
    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        reference.lifetime = Some(syn::parse_quote!('static));
        self.visit_type_mut(&mut reference.elem);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = syn::parse_quote!('static);
    }
}
