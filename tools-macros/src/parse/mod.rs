//! Reads the item and its attributes, judging each piece by itself.

mod constraints;
mod item;
mod keys;
mod options;
mod parameter;
pub mod rmcp;
mod types;
mod values;

pub use constraints::{Bounds, Constraints, Fallback};
pub use item::{Block, Function, Item, Member, is_marker};
pub use keys::{Key, Keyed, Keys};
pub use options::{BlockOptions, Options, Retry};
pub use parameter::{Field, Parameter, Role};
pub use types::{Lending, Owned, bare, first_borrow, last_name, mentions, result_arguments, type_argument};
pub use values::{Time, number, string};

use syn::{Attribute, Expr, Meta};

/// The lines of a doc comment, unevaluated: any of them may be a macro call.
pub fn doc_lines(attributes: &[Attribute]) -> Vec<Expr> {
    let line = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(pair.value.clone()),
        _ => None,
    };
    attributes.iter().filter_map(line).collect()
}

/// Copies of the attributes with this name.
pub fn named(attributes: &[Attribute], name: &str) -> Vec<Attribute> {
    let matching = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    matching.cloned().collect()
}
