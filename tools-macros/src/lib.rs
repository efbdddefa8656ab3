//! The `#[tool]` attribute. The `toolwright` crate re-exports it, and lists its keys.
//!
//! An item passes three stages: `parse` reads each attribute and parameter by itself, `validate`
//! checks them against each other, and `expand` writes the argument struct and the constructor.
//! No stage stops at a mistake. It reports it and leaves the faulty part out, so that one compile
//! shows every independent mistake and the item's callers still find what they refer to.

mod errors;
mod expand;
mod manual;
mod parse;
mod validate;
mod words;

use errors::Errors;
use parse::Item;
use proc_macro::TokenStream;
use quote::quote;

/// Use this attribute through the `toolwright` crate, which its expansion calls.
#[proc_macro_attribute]
pub fn tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    let errors = &mut Errors::default();
    let item = proc_macro2::TokenStream::from(item);
    let expansion = match errors.handle(syn::parse2(item.clone())) {
        Some(Item::Function(function)) => expand::function(&validate::function(keys.into(), function, errors)),
        Some(Item::Block(block)) => expand::block(&validate::block(keys.into(), block, errors)),
        None => item,
    };
    quote!(#errors #expansion).into()
}

/// A page of the manual as a string, for `toolwright`'s own documentation.
#[doc(hidden)]
#[proc_macro]
pub fn manual_page(path: TokenStream) -> TokenStream {
    let page = syn::parse(path).and_then(|path| manual::page(&path));
    page.map_or_else(syn::Error::into_compile_error, |text| quote!(#text)).into()
}
