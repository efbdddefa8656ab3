//! The argument struct, with its decoder, schema and `Debug`.
//!
//! These are written here rather than derived. The derives would report one unfit type several
//! times over, need the library's path as a string, and make several times as much code.

use super::lints::{at, inherited};
use crate::parse::{self, Bounds, Fallback, Field, Lending, Parameter, Role};
use crate::validate::Definition;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident, ReturnType};

pub fn items(tool: &Definition) -> TokenStream {
    if tool.parameters.iter().any(|parameter| matches!(parameter.role, Role::Input(_))) {
        return TokenStream::new();
    }
    let mut parts = Parts::default();
    for (index, parameter) in tool.parameters.iter().enumerate() {
        parts.add(tool, index, parameter);
    }
    let Parts { fields, defaults, names, slots, arms, values, properties, views, bounds, members } = parts;
    let library = tool.library();
    let inherited = inherited(&tool.function);
    let visibility = &tool.function.visibility;
    let ident = &tool.args_struct;
    let title = ident.to_string();
    let summary = format!("The arguments of the `{}` tool.", tool.name);
    let unread = tool.function.body.is_none().then(|| quote!(#[allow(dead_code)]));
    // A bound cannot stand under `#[cfg]`.
    let callable = (tool.callable && tool.is_output_named && tool.parameters.iter().all(|it| it.conditions.is_empty()))
        .then(|| callable(tool, &bounds, &members));

    quote_at! {Span::call_site() =>
        #[doc = #summary]
        #unread
        #inherited
        #visibility struct #ident { #fields }

        #inherited
        const _: () = {
            use #library::__private as __toolwright;
            use __toolwright::probes::*;
            #defaults
            #callable

            #[automatically_derived]
            impl __toolwright::Arguments for #ident {
                fn from_map<'de, __M>(mut __map: __M) -> ::core::result::Result<Self, __M::Error>
                where
                    __M: __toolwright::MapAccess<'de>,
                {
                    #slots
                    while let ::core::option::Option::Some(__name) =
                        __toolwright::next_field(&mut __map, &[#names])? {
                        match __name { #arms _ => {} }
                    }
                    ::core::result::Result::Ok(Self { #values })
                }
            }

            #[automatically_derived]
            impl<'de> __toolwright::Deserialize<'de> for #ident {
                fn deserialize<__D>(__input: __D) -> ::core::result::Result<Self, __D::Error>
                where
                    __D: __toolwright::Deserializer<'de>,
                {
                    __toolwright::decode(__input)
                }
            }

            #[automatically_derived]
            impl __toolwright::JsonSchema for #ident {
                fn inline_schema() -> ::core::primitive::bool { true }

                fn schema_name() -> ::std::borrow::Cow<'static, ::core::primitive::str> {
                    ::std::borrow::Cow::Borrowed(#title)
                }

                fn json_schema(__generator: &mut __toolwright::SchemaGenerator) -> __toolwright::Schema {
                    __toolwright::object(__generator, &[#properties])
                }
            }

            #[automatically_derived]
            impl ::core::fmt::Debug for #ident {
                fn fmt(&self, __formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    __toolwright::debug(__formatter, #title, &[#views])
                }
            }
        };
    }
}

/// Lets `Context::call` take the struct. The bounds are higher-ranked so that a field which is not
/// `Serialize` is an error only where the tool is called so.
fn callable(tool: &Definition, bounds: &TokenStream, members: &TokenStream) -> TokenStream {
    let Definition { args_struct, name, function, .. } = tool;
    let output = match &function.signature.output {
        ReturnType::Type(_, returned) => {
            parse::result_arguments(returned).map_or(&**returned, |(output, _)| output).to_token_stream()
        }
        ReturnType::Default => quote!(()),
    };
    quote_at! {Span::call_site() =>
        #[automatically_derived]
        impl __toolwright::Callable<fn(&()) -> #output> for #args_struct where #bounds {
            const TOOL: &'static ::core::primitive::str = #name;

            #[inline]
            fn write(&self, __members: &mut ::std::string::String) -> __toolwright::JsonResult<()> {
                #members
                ::core::result::Result::Ok(())
            }
        }
    }
}

/// What the fields contribute to each part of the items.
#[derive(Default)]
struct Parts {
    fields: TokenStream,
    defaults: TokenStream,
    names: TokenStream,
    slots: TokenStream,
    arms: TokenStream,
    values: TokenStream,
    properties: TokenStream,
    views: TokenStream,
    bounds: TokenStream,
    members: TokenStream,
}

impl Parts {
    fn add(&mut self, tool: &Definition, index: usize, parameter: &Parameter) {
        let visibility = &tool.function.visibility;
        let conditions = &parameter.conditions;
        let cfg = quote!(#(#conditions)*);
        let field = match &parameter.role {
            Role::Field(field) => field,
            Role::Refused(Some(stand_in)) => {
                let (ident, ty) = &**stand_in;
                self.fields.extend(quote!(#cfg #visibility #ident: #ty,));
                self.values.extend(quote!(#cfg #ident: __toolwright::refused(),));
                return;
            }
            _ => return,
        };
        let ident = member(field);
        let name = field.name();
        let ty = &field.owned.ty;
        let call = Span::call_site();
        let parameter_type = quote_at!(ty.span() => <#ty as __toolwright::Parameter>);
        let slot = format_ident!("__slot{index}", span = at(call));
        let default = format_ident!("__default{index}", span = at(call));

        let docs = match field.docs.as_slice() {
            [] => vec![format!("The `{name}` argument.").into_token_stream()],
            lines => lines.iter().map(ToTokens::to_token_stream).collect(),
        };
        self.fields.extend(quote!(#cfg #(#[doc = #docs])* #visibility #ident: #ty,));
        self.names.extend(quote!(#cfg #name,));
        self.slots.extend(quote_at!(call => #cfg let mut #slot = ::core::option::Option::None;));
        self.arms.extend(quote_at!(call => #cfg #name => #parameter_type::fill(&mut #slot, __name, &mut __map)?,));

        let value = match default_value(field, &parameter.declared) {
            Some(value) => {
                self.defaults.extend(quote!(#cfg fn #default() -> #ty { #value }));
                quote!(#slot.unwrap_or_else(#default))
            }
            None => quote_at!(call => #parameter_type::finish::<__M::Error>(#slot, #name)?),
        };
        self.values.extend(quote!(#cfg #ident: #value,));

        let annotations = annotations(field, &default);
        self.properties.extend(quote!(#cfg #parameter_type::property(#name) #annotations,));

        self.bounds.extend(quote_at!(call => for<'__any> #ty: __toolwright::Serialize,));
        // Null would mean the inner `None`.
        let inner = |ty| parse::type_argument(ty, |name| name == "Option");
        let is_sent = inner(ty).and_then(inner).map_or(quote!(), |_| quote_at!(call => if self.#ident.is_some()));
        self.members
            .extend(quote_at!(call => #is_sent { __toolwright::write_field(__members, #name, &self.#ident)?; }));

        let label = ident.unraw().to_string();
        let view = match field.constraints.secret {
            Some(_) => quote!(&__toolwright::Masked),
            None => quote_at!(call => (&__toolwright::Probe(&self.#ident)).__debug()),
        };
        self.views.extend(quote!(#cfg (#label, #view),));
    }
}

/// The field's name, spanned so that the parameter's lints are not repeated for it.
pub fn member(field: &Field) -> Ident {
    let mut ident = field.ident.clone();
    ident.set_span(at(ident.span()));
    ident
}

/// A default is written as a value of the parameter's type; text may also be a bare literal.
fn default_value(field: &Field, declared: &syn::Type) -> Option<TokenStream> {
    let default = field.constraints.default.as_ref()?;
    let ty = &field.owned.ty;
    Some(match (&default.value, field.owned.lending) {
        (Fallback::OfType, _) => quote_at!(default.key.span() => ::core::default::Default::default()),
        (Fallback::Value(text), _) if parse::string(text).is_some() => {
            quote_at!(text.span() => <#ty as __toolwright::FromText>::from_text(#text))
        }
        (Fallback::Value(value), Lending::Moved | Lending::Wrapped) => quote!(#value),
        (Fallback::Value(value), Lending::Borrowed) => {
            quote_at!(value.span() => ::std::borrow::ToOwned::to_owned(::core::convert::identity::<#declared>(#value)))
        }
        (Fallback::Value(value), Lending::BorrowedIfPresent) => {
            quote_at!(value.span() => ::core::convert::identity::<#declared>(#value).map(::std::borrow::ToOwned::to_owned))
        }
    })
}

fn annotations(field: &Field, default: &Ident) -> TokenStream {
    let Field { docs, constraints, .. } = field;
    let mut methods = TokenStream::new();
    if !docs.is_empty() {
        methods.extend(quote!(.description(&[#(#docs),*])));
    }
    if constraints.secret.is_some() {
        methods.extend(quote!(.secret()));
    }
    if constraints.default.is_some() {
        methods.extend(quote!(.default((&__toolwright::Probe(&#default())).__json())));
    }
    for (bounds, min_method, max_method, write) in [
        (&constraints.range, quote!(minimum), quote!(maximum), number as fn(&Expr) -> TokenStream),
        (&constraints.length, quote!(min_length), quote!(max_length), Expr::to_token_stream),
    ] {
        let Some(Bounds { min, max }) = bounds.as_ref().map(|bounds| &bounds.value) else { continue };
        methods.extend(min.as_ref().map(write).map(|min| quote!(.#min_method(#min))));
        methods.extend(max.as_ref().map(write).map(|max| quote!(.#max_method(#max))));
    }
    if let Some(pattern) = constraints.pattern.as_ref().map(|pattern| &pattern.value) {
        methods.extend(quote!(.pattern(#pattern)));
    }
    if let Some(example) = constraints.example.as_ref().map(|example| number(&example.value)) {
        methods.extend(quote!(.example(#example)));
    }
    methods
}

/// Widens a bare integer literal, which would otherwise be an `i32`.
fn number(value: &Expr) -> TokenStream {
    let is_bare_integer = value.to_token_stream().to_string().chars().all(|c| c.is_ascii_digit() || "-_ ".contains(c));
    match is_bare_integer {
        true => quote!(::core::convert::identity::<::core::primitive::i128>(#value)),
        false => value.to_token_stream(),
    }
}
