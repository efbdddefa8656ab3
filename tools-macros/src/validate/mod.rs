//! Checks the parts of a tool against each other and puts them together for expansion.

mod composed;
mod fields;
mod instrument;
mod settings;
mod signature;

use crate::errors::Errors;
use crate::parse::{self, Block, BlockOptions, Function, Keys, Member, Options, Parameter, Role};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident};
use syn::{Attribute, FnArg, Ident, Path, ReturnType, parse_quote, parse_quote_spanned};

pub use signature::Receiver;

/// A tool whose mistakes, if any, have been reported and left out.
pub struct Definition {
    /// The function as written, less this macro's attributes.
    pub function: Function,
    pub options: Options,
    pub name: String,
    pub args_struct: Ident,
    pub place: Place,
    pub parameters: Vec<Parameter>,
    /// Whether the signature is sound enough to generate a call.
    pub callable: bool,
    /// Whether the function returns a reference, which the tool must copy.
    pub lends_output: bool,
    /// Whether its output's type can be written outside the function, as a typed inner call needs.
    pub is_output_named: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Module,
    Block(Receiver),
    /// A method whose `impl` block lacks the attribute; nothing but a method can go beside it.
    Stray,
}

pub struct Toolbox {
    /// The block as written, less this macro's attributes.
    pub block: Block,
    pub list: Ident,
    pub library: Path,
    pub tools: Vec<Definition>,
}

impl Definition {
    pub fn library(&self) -> Path {
        self.options.library.clone().unwrap_or_else(default_library)
    }
}

fn default_library() -> Path {
    parse_quote!(::toolwright)
}

pub fn function(keys: TokenStream, function: Function, errors: &mut Errors) -> Definition {
    let place = match function.signature.receiver() {
        Some(receiver) => {
            let message = "a method's `impl` block needs `#[tool]` too, and must hold the method itself rather than a macro that expands to it";
            errors.report(receiver, message);
            Place::Stray
        }
        None => Place::Module,
    };
    let options = Options::parse(keys, &Keys::default(), errors);
    define(function, options, place, &[], errors)
}

pub fn block(keys: TokenStream, mut block: Block, errors: &mut Errors) -> Toolbox {
    let BlockOptions { list, library, defaults } = BlockOptions::parse(keys, errors);
    let library = library.unwrap_or_else(default_library);
    let generics = &block.header.generics;
    let mut outer_names = vec![format_ident!("Self")];
    outer_names.extend(generics.type_params().map(|parameter| parameter.ident.clone()));
    outer_names.extend(generics.const_params().map(|parameter| parameter.ident.clone()));

    let functions: Vec<_> = (block.members.iter_mut())
        .filter_map(|member| match member {
            Member::Function(function) => Some(&mut **function),
            Member::Other(_) => None,
        })
        .collect();
    let siblings: Vec<_> = functions.iter().map(|function| function.signature.ident.clone()).collect();
    let without_classify = defaults.clone().without("classify");
    let mut tools = Vec::new();
    for function in functions {
        let Some(keys) = take_marker(&mut function.attributes, errors) else { continue };
        let mut options = Options::parse(keys, if can_fail(function) { &defaults } else { &without_classify }, errors);
        for hook in options.hooks_mut() {
            if let Some(name) = hook.path.get_ident().filter(|name| siblings.contains(name)) {
                *hook = parse_quote_spanned!(name.span()=> Self::#name);
            }
        }
        let receiver = errors.handle(signature::receiver(&function.signature));
        let place = Place::Block(receiver.unwrap_or(Receiver::Absent));
        let mut tool = define(function.clone(), options, place, &outer_names, errors);
        tool.callable &= receiver.is_some();
        function.clone_from(&tool.function);
        tools.push(tool);
    }

    if let Some((path, _)) = &block.header.trait_ {
        errors.report(
            path,
            "tools go in the type's own `impl` block: write them there and have them call the trait's methods",
        );
    } else if tools.is_empty() {
        errors.report(&block.header.self_ty, "this block has no tools: mark a method with `#[tool]`");
    }
    check_distinct(&tools, errors);
    Toolbox { block, list: list.unwrap_or_else(|| format_ident!("tools")), library, tools }
}

fn can_fail(function: &Function) -> bool {
    let ReturnType::Type(_, returned) = &function.signature.output else { return false };
    parse::last_name(returned).is_some_and(|name| name.to_string().ends_with("Result"))
}

/// Removes a method's `#[tool(..)]` and returns its keys.
fn take_marker(attributes: &mut Vec<Attribute>, errors: &mut Errors) -> Option<TokenStream> {
    let markers: Vec<_> = attributes.extract_if(.., |attribute| parse::is_marker(attribute)).collect();
    let (marker, repeats) = markers.split_first()?;
    for repeat in repeats {
        errors.report(repeat, "this method is already a tool: put all keys in one `#[tool(..)]`");
    }
    Some(errors.handle(Keys::tokens_of(marker)).unwrap_or_default())
}

fn define(
    mut function: Function,
    options: Options,
    place: Place,
    outer_names: &[Ident],
    errors: &mut Errors,
) -> Definition {
    let name = settings::name(&function, &options, errors);
    settings::check_description(&function, &options, errors);
    if composed::check_keys(&function, &options, errors) {
        settings::check_conflicts(&options, errors);
    }

    let mut parameters = Vec::new();
    for input in &mut function.signature.inputs {
        if let FnArg::Typed(input) = input {
            parameters.push(Parameter::take(input, errors));
        }
    }
    let plain = signature::check_plain(&function.signature, &mut parameters, errors);
    let lends_output = errors.handle(signature::lends_output(&function.signature));
    let args_struct = settings::args_struct(&function, &options);
    let fits = fields::check(&mut parameters, &options, &args_struct, outer_names, errors);
    composed::check_parameters(&parameters, &options, errors);
    instrument::skip_secrets(&mut function, &parameters, errors);

    let refused = parameters.iter().any(|parameter| matches!(parameter.role, Role::Refused(_)));
    Definition {
        is_output_named: lends_output == Some(false) && composed::can_name_output(&function, outer_names),
        callable: plain && fits && !refused && lends_output.is_some() && place != Place::Stray,
        lends_output: lends_output == Some(true),
        function,
        options,
        name,
        args_struct,
        place,
        parameters,
    }
}

/// Methods under `#[cfg]` may be alternatives; the runtime compares those that remain.
fn check_distinct(tools: &[Definition], errors: &mut Errors) {
    let mut names = std::collections::HashSet::new();
    for tool in tools.iter().filter(|tool| parse::named(&tool.function.attributes, "cfg").is_empty()) {
        if !names.insert(&tool.name) {
            let place = match &tool.options.name {
                Some(name) => name.value.to_token_stream(),
                None => tool.function.signature.ident.to_token_stream(),
            };
            errors.report(
                place,
                format!("this block already has a tool named `{}`: give this one another `name`", tool.name),
            );
        }
    }
}
