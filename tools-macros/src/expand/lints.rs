//! Makes the compiler judge generated code as it judges the user's function.

use crate::parse::{self, Function};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Ident, Meta};

/// A span that errors point to as if it were `span`, while lints know it as generated code and
/// the user's expressions cannot see local variables declared with it.
pub fn at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// What a generated item takes over from the function: its conditions, lint allowances and `doc(hidden)`.
pub fn inherited(function: &Function) -> TokenStream {
    let conditions = parse::named(&function.attributes, "cfg");
    let allowances = allowances(&function.attributes);
    let deprecated = !parse::named(&function.attributes, "deprecated").is_empty();
    let deprecated = deprecated.then(|| quote!(#[allow(deprecated)]));
    let is_hidden = |doc: &syn::Attribute| doc.parse_args::<Ident>().is_ok_and(|word| word == "hidden");
    let hidden = parse::named(&function.attributes, "doc").into_iter().find(is_hidden);
    quote!(#(#conditions)* #allowances #deprecated #hidden)
}

/// An `expect` becomes an `allow`, as its lint need not fire on the copy.
pub fn allowances(attributes: &[syn::Attribute]) -> TokenStream {
    let lints = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("allow") || list.path.is_ident("expect") => Some(&list.tokens),
        _ => None,
    });
    quote!(#(#[allow(#lints)])*)
}
