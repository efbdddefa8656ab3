//! The closures that the builder takes. They own their inputs and lend them to the user's functions.

use super::arguments::member;
use super::lints::at;
use crate::parse::{self, Lending, Owned, Parameter, Role};
use crate::validate::{Definition, Place, Receiver};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{ExprPath, Ident, ReturnType, Type};

/// `builder(name, description, closure, check)`, each part placed where its mistakes should show.
pub fn builder(tool: &Definition) -> TokenStream {
    let Definition { function, name, options, .. } = tool;
    let description = match &options.description {
        Some(description) => {
            let text = &description.value;
            quote_at!(text.span() => __toolwright::text(&(#text)))
        }
        None => {
            let lines = parse::doc_lines(&function.attributes);
            quote!(__toolwright::doc(&[#(#lines),*]))
        }
    };
    let span = function.signature.ident.span();
    let body = body(tool);
    let future = match function.signature.asyncness {
        Some(_) => quote_at!(span => async move { #body }),
        None => quote_at!(span => __toolwright::blocking(::core::clone::Clone::clone(&__context), move || { #body })),
    };
    let input = input_type(tool);
    let output = quote_at!(output_span(tool) => _);
    let closure = closure(tool, span, quote_at!(span => __arguments: #input, __context: __toolwright::Context), future);
    let reads_back = match options.compensate {
        Some(_) => quote_at!(span => |__output| (&&&__toolwright::Probe(__output)).__reads_back()),
        None => quote_at!(span => __toolwright::unchecked),
    };
    let schema = quote_at!(span => |__output| __output.__schema());
    quote_at!(span => __toolwright::builder::<#input, #output, _>(#name, #description, #closure, #schema, #reads_back))
}

/// What a hook is given beside the arguments and the context, and what it gives back.
#[derive(Clone, Copy, PartialEq)]
pub enum HookKind {
    Predicate,
    OnArguments,
    OnOutput,
}

/// A closure that calls `hook` through the trait named `shape`.
pub fn hook(tool: &Definition, shape: &str, kind: HookKind, hook: &ExprPath) -> TokenStream {
    let (span, shape, this) = hook_parts(tool, shape, hook);
    let output = (kind == HookKind::OnOutput).then(|| quote_at!(span => __output));
    let (owned, lent) = (output.iter(), output.iter());
    let answer =
        quote_at!(span => __toolwright::#shape::call(#this, &__arguments, #(&#lent,)* &__context, #hook).await);
    let answer = match kind {
        HookKind::Predicate => answer,
        _ => quote_at! {span =>
            let __result = #answer;
            let __stated = (&__toolwright::Probe(&__result)).__stated();
            __toolwright::hook_result(__result, __stated)
        },
    };
    closure(
        tool,
        span,
        quote_at!(span => __arguments, #(#owned,)* __context),
        quote_at!(span => async move { #answer }),
    )
}

/// A closure that works a setting out from the arguments, through the trait named `shape`.
pub fn setting_for(tool: &Definition, shape: &str, hook: &ExprPath) -> TokenStream {
    let (span, shape, this) = hook_parts(tool, shape, hook);
    closure(
        tool,
        span,
        quote_at!(span => __arguments),
        quote_at!(span => __toolwright::#shape::call(#this, __arguments, #hook)),
    )
}

/// Where a hook's mistakes show, the trait that it must fit, and the value that it may take first.
fn hook_parts(tool: &Definition, shape: &str, hook: &ExprPath) -> (Span, Ident, TokenStream) {
    let span = hook.path.segments.last().map_or_else(Span::call_site, |last| last.ident.span());
    let this = match tool.place {
        Place::Module => quote_at!(span => &()),
        _ => quote_at!(span => &*__this),
    };
    (span, format_ident!("{shape}", span = at(span)), this)
}

/// An error on the first of rmcp's types in the signature, which stands only without the feature `mcp`.
pub fn rmcp_check(tool: &Definition) -> Option<TokenStream> {
    let taken =
        tool.parameters.iter().find(|it| matches!(it.role, Role::Input(Owned { lending: Lending::Wrapped, .. })));
    let taken = taken.map(|parameter| (&parameter.declared, "take the struct itself with `#[args]`"));
    let (ty, instead) = taken.or_else(|| parse::rmcp::returned(&tool.function.signature.output))?;
    let message =
        format!("rmcp's `{}` needs toolwright's feature `mcp`: turn it on, or {instead}", parse::last_name(ty)?);
    let error = syn::Error::new_spanned(ty, message).to_compile_error();
    Some(quote!(__toolwright::rmcp_type! { #error }))
}

/// In a block, each call of the closure gets its own handle on the shared value.
fn closure(tool: &Definition, span: Span, inputs: TokenStream, future: TokenStream) -> TokenStream {
    if tool.place == Place::Module {
        return quote_at!(span => |#inputs| #future);
    }
    let owner = quote!(self);
    quote_at! {span => {
        let __this = ::core::clone::Clone::clone(#owner);
        move |#inputs| {
            let __this = ::core::clone::Clone::clone(&__this);
            #future
        }
    }}
}

fn input_type(tool: &Definition) -> TokenStream {
    let whole = tool.parameters.iter().find_map(|parameter| match &parameter.role {
        Role::Input(owned) => Some(&owned.ty),
        _ => None,
    });
    let generated = &tool.args_struct;
    whole.map_or_else(|| quote!(#generated), |ty| quote!(#ty))
}

fn output_span(tool: &Definition) -> Span {
    match &tool.function.signature.output {
        ReturnType::Type(_, ty) => parse::type_argument(ty, |name| name.ends_with("Result")).unwrap_or(ty).span(),
        ReturnType::Default => tool.function.signature.ident.span(),
    }
}

/// Calls the function and brings whatever it returns to `Result<_, ToolError>`.
fn body(tool: &Definition) -> TokenStream {
    let signature = &tool.function.signature;
    let ident = &signature.ident;
    let span = ident.span();
    let (callee, this) = match tool.place {
        Place::Block(Receiver::Borrowed) => (quote!(Self::#ident), quote_at!(span => &__this,)),
        Place::Block(Receiver::Shared) => (quote!(Self::#ident), quote_at!(span => __this,)),
        Place::Block(Receiver::Absent) => (quote!(Self::#ident), quote!()),
        Place::Module | Place::Stray => (quote!(#ident), quote!()),
    };
    let arguments = tool.parameters.iter().map(argument);
    let wait = signature.asyncness.map(|_| quote_at!(span => .await));
    let copy = tool.lends_output.then(|| quote_at!(output_span(tool) => .map(::std::borrow::ToOwned::to_owned)));
    let returned_span = match &signature.output {
        ReturnType::Type(_, ty) => ty.span(),
        ReturnType::Default => span,
    };
    let settle = match &tool.options.classify {
        Some(classify) => {
            let (span, classify) = (classify.key.span(), &classify.value);
            quote_at!(span => __toolwright::classified(__result, __stated, #classify))
        }
        None => quote_at!(returned_span => __toolwright::settled(__result, __stated)),
    };
    let returned = match (&tool.function.body, &signature.output) {
        (Some(_), _) => quote_at!(span => #callee(#this #(#arguments)*) #wait),
        (None, ReturnType::Type(_, ty)) => quote_at!(span => __toolwright::no_body::<#ty>()?),
        (None, ReturnType::Default) => quote_at!(span => __toolwright::no_body::<()>()?),
    };
    quote_at! {span =>
        let __returned = #returned;
        let __result = (&__toolwright::Probe(&__returned)).__shape().result(__returned) #copy;
        let __stated = (&__toolwright::Probe(&__result)).__stated();
        let __result = #settle;
        (&__toolwright::Probe(&__result)).__origin().result(__result)
    }
}

fn argument(parameter: &Parameter) -> TokenStream {
    let span = parameter.declared.span();
    let lend = |place: TokenStream, lending| match lending {
        Lending::Moved => place,
        Lending::Borrowed => quote_at!(span => &#place),
        Lending::Wrapped => quote_at!(span => __toolwright::rmcp_parameters!(#place)),
        // Unlike `as_ref` or `as_deref`, this coerces to whichever reference is wanted.
        Lending::BorrowedIfPresent => quote_at! {span =>
            match &#place {
                ::core::option::Option::Some(__value) => ::core::option::Option::Some(__value),
                ::core::option::Option::None => ::core::option::Option::None,
            }
        },
    };
    let value = match &parameter.role {
        Role::Field(field) => {
            let member = member(field);
            lend(quote_at!(span => __arguments.#member), field.owned.lending)
        }
        Role::Input(owned) => lend(quote_at!(span => __arguments), owned.lending),
        Role::State(ty) => quote_at!(span => __context.state::<#ty>()?),
        Role::Context => match parse::bare(&parameter.declared) {
            Type::Reference(_) => quote_at!(span => &__context),
            _ => quote_at!(span => ::core::clone::Clone::clone(&__context)),
        },
        Role::Refused(_) => return TokenStream::new(),
    };
    let conditions = &parameter.conditions;
    quote!(#(#conditions)* #value,)
}
