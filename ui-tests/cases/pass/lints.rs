//! Generated items pass strict lints, and are as visible as their function.

#![deny(warnings, missing_docs, missing_debug_implementations, unreachable_pub, unused_qualifications, unused_results)]
#![deny(rust_2018_idioms, single_use_lifetimes, trivial_casts, unused_lifetimes)]
#![forbid(unsafe_code, dead_code, unused_imports, unused_mut)]

mod reserve {
    /// Hold stock.
    #[toolwright::tool]
    pub async fn reserve(sku: &str, #[arg(default = 1)] quantity: u32) -> String {
        format!("{quantity} of {sku}")
    }
}

pub use reserve::{ReserveArgs, reserve, reserve_tool};

/// Take a name from another language.
#[toolwright::tool]
#[expect(non_snake_case)]
pub async fn foreign(userId: u32) -> u32 {
    userId
}

/// On its way out.
#[toolwright::tool]
#[deprecated]
#[doc(hidden)]
pub fn old() {}

/// Behind a disabled feature.
#[toolwright::tool]
#[cfg(false)]
pub async fn disabled(what: Missing) {}

/// A shop.
#[derive(Debug)]
pub struct Shop;

#[toolwright::tool]
impl Shop {
    /// Never built, which leaves the list empty.
    #[tool]
    #[cfg(false)]
    pub async fn closed(&self, what: Missing) {}
}

fn main() {
    let arguments = ReserveArgs { sku: "A1".into(), quantity: 2 };
    assert_eq!(format!("{arguments:?}"), r#"ReserveArgs { sku: "A1", quantity: 2 }"#);
    assert_eq!([reserve_tool(), foreign_tool(), old_tool()].map(|tool| tool.name().len()), [7, 7, 3]);
    assert!(std::sync::Arc::new(Shop).tools().is_empty());
}
