//! Writes the items that stand beside a tool's function.
//!
//! The output holds checks and a constructor, and no behaviour: that lives behind `Tool::builder`
//! and in `toolwright::__private`, compiled once for all tools.

/// Like `quote!`, with the generated tokens placed at a span of the user's. See [`lints::at`].
macro_rules! quote_at {
    ($span:expr => $($tokens:tt)*) => {{
        let span = $crate::expand::lints::at($span);
        quote::quote_spanned!(span=> $($tokens)*)
    }};
}

mod arguments;
mod call;
mod lints;
mod settings;

use crate::parse::{self, Function, Role};
use crate::validate::{Definition, Place, Toolbox};
use lints::{allowances, inherited};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, Ident, ItemImpl, Visibility, WhereClause, parse_quote};

pub fn function(tool: &Definition) -> TokenStream {
    let function = &tool.function;
    let arguments = (tool.place != Place::Stray).then(|| arguments::items(tool));
    let constructor = constructor(tool);
    quote!(#function #arguments #constructor)
}

pub fn block(toolbox: &Toolbox) -> TokenStream {
    let Toolbox { block, list, library, tools } = toolbox;
    let self_ty = &block.header.self_ty;
    let generics = shareable(&block.header);
    let (generics, _, where_clause) = generics.split_for_impl();

    let allowances = allowances(&block.header.attrs);
    let arguments = tools.iter().map(arguments::items);
    let constructors = tools.iter().map(constructor);
    let entries = tools.iter().map(|tool| {
        let conditions = parse::named(&tool.function.attributes, "cfg");
        let constructor = constructor_name(&tool.function);
        quote!(#(#conditions)* self.#constructor())
    });
    let visibility = widest(tools.iter().map(|tool| &tool.function.visibility));
    quote! {
        #block
        #(#arguments)*

        #allowances
        impl #generics #self_ty #where_clause {
            #(#constructors)*

            /// The tools of one `#[tool]` block, in the order written, sharing this value.
            #visibility fn #list(self: &::std::sync::Arc<Self>) -> ::std::vec::Vec<#library::Tool> {
                ::std::vec![#(#entries),*]
            }
        }
    }
}

/// The block's generics, with the bounds that let its tools share a value between threads.
fn shareable(header: &ItemImpl) -> Generics {
    let span = header.self_ty.span();
    // rustc cannot apply a `Sync` bound that names a lifetime inside an async block.
    let subjects = match header.self_ty.to_token_stream().to_string().contains('\'') {
        true => header.generics.type_params().map(|parameter| parameter.ident.to_token_stream()).collect(),
        false => vec![quote_at!(span => Self)],
    };
    let bounds = quote_at!(span => Self: 'static, #(#subjects: ::core::marker::Send + ::core::marker::Sync,)*);
    let clause: WhereClause = parse_quote!(where #bounds);
    let mut generics = header.generics.clone();
    generics.make_where_clause().predicates.extend(clause.predicates);
    generics
}

fn constructor(tool: &Definition) -> TokenStream {
    let Definition { function, name, .. } = tool;
    let library = tool.library();
    let inherited = inherited(function);
    let visibility = &function.visibility;
    let constructor = constructor_name(function);
    let summary = format!("The `{name}` tool, to register with a runtime.");
    let receiver = (tool.place != Place::Module).then(|| quote!(self: &::std::sync::Arc<Self>));
    let body = if tool.callable {
        let builder = call::builder(tool);
        let rmcp_check = call::rmcp_check(tool);
        let settings = settings::statements(tool);
        let documentation = documentation(tool);
        quote_at! {Span::call_site() =>
            use #library::__private as __toolwright;
            use __toolwright::probes::*;
            #rmcp_check
            let __builder = #builder;
            #documentation
            #settings
            __builder.build()
        }
    } else {
        quote!(#library::__private::refused())
    };
    quote! {
        #[doc = #summary]
        #inherited
        #visibility fn #constructor(#receiver) -> #library::Tool { #body }
    }
}

/// Hands the doc comment to the parameters, unless it plainly has no section about them.
fn documentation(tool: &Definition) -> Option<TokenStream> {
    let lines = parse::doc_lines(&tool.function.attributes);
    lines.iter().find(|line| parse::string(line).is_none_or(|text| text.value().contains('#')))?;
    let renamed = tool.parameters.iter().filter_map(|parameter| {
        let Role::Field(field) = &parameter.role else { return None };
        let (own, shown) = (field.ident.unraw().to_string(), field.name());
        (own != shown).then(|| quote!((#own, #shown)))
    });
    Some(quote_at! {Span::call_site() =>
        let __builder = __toolwright::document(__builder, &[#(#lines),*], &[#(#renamed),*]);
    })
}

fn constructor_name(function: &Function) -> Ident {
    let ident = &function.signature.ident;
    format_ident!("{}_tool", ident, span = ident.span())
}

fn widest<'a>(visibilities: impl Iterator<Item = &'a Visibility>) -> Option<&'a Visibility> {
    visibilities.max_by_key(|visibility| match visibility {
        Visibility::Public(_) => 3,
        Visibility::Restricted(restricted) if restricted.path.is_ident("crate") => 2,
        Visibility::Restricted(_) => 1,
        Visibility::Inherited => 0,
    })
}
