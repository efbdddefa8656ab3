//! The annotated item. Bodies stay tokens, so a half-typed one draws only rustc's own message.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt, quote};
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, ImplItem, ItemImpl, Signature, Token, Visibility};

pub enum Item {
    Function(Function),
    Block(Block),
}

#[derive(Clone)]
pub struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    /// An external tool has none, and only its tool is generated.
    pub body: Option<Group>,
}

pub struct Block {
    /// The `impl` without its members.
    pub header: ItemImpl,
    inner_attributes: Vec<Attribute>,
    pub members: Vec<Member>,
}

pub enum Member {
    Function(Box<Function>),
    Other(Box<ImplItem>),
}

impl Parse for Item {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let ahead = input.fork();
        ahead.call(Attribute::parse_outer)?;
        ahead.parse::<Option<Token![unsafe]>>()?;
        if ahead.peek(Token![impl]) {
            return input.parse().map(Self::Block);
        }
        input.parse().map(Self::Function).map_err(|_| {
            let message = "`#[tool]` goes on a function, or on an `impl` block";
            syn::Error::new(proc_macro2::Span::call_site(), message)
        })
    }
}

impl Parse for Function {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Ok(Self {
            attributes: input.call(Attribute::parse_outer)?,
            visibility: input.parse()?,
            signature: input.parse()?,
            body: match input.parse()? {
                TokenTree::Group(body) => Some(body),
                TokenTree::Punct(end) if end.as_char() == ';' => None,
                other => return Err(syn::Error::new(other.span(), "expected a body")),
            },
        })
    }
}

impl Parse for Block {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut tokens: Vec<_> = input.parse::<TokenStream>()?.into_iter().collect();
        let Some(TokenTree::Group(body)) = tokens.pop() else {
            return Err(input.error("expected the body of the `impl` block"));
        };
        let mut header: ItemImpl = syn::parse2(quote!(#(#tokens)* {}))?;
        header.brace_token = syn::token::Brace(body.delim_span());
        let contents = |input: ParseStream| {
            let inner_attributes = input.call(Attribute::parse_inner)?;
            let mut members = Vec::new();
            while !input.is_empty() {
                members.push(input.parse()?);
            }
            Ok(Self { header, inner_attributes, members })
        };
        contents.parse2(body.stream())
    }
}

impl Parse for Member {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let ahead = input.fork();
        // Any other function without a body is left for rustc to refuse.
        let is_whole = |it: &Function| it.body.is_some() || it.attributes.iter().any(is_marker);
        let Some(function) = ahead.parse().ok().filter(is_whole) else {
            return input.parse().map(Self::Other);
        };
        input.advance_to(&ahead);
        Ok(Self::Function(Box::new(function)))
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, visibility, signature, body } = self;
        tokens.extend(body.as_ref().map(|body| quote!(#(#attributes)* #visibility #signature #body)));
    }
}

impl ToTokens for Block {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let mut header: Vec<_> = self.header.to_token_stream().into_iter().collect();
        header.pop();
        tokens.extend(header);
        self.header.brace_token.surround(tokens, |tokens| {
            tokens.append_all(&self.inner_attributes);
            for member in &self.members {
                match member {
                    Member::Function(function) => function.to_tokens(tokens),
                    Member::Other(item) => item.to_tokens(tokens),
                }
            }
        });
    }
}

pub fn is_marker(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == "tool")
}
