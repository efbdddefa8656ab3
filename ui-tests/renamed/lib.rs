//! A crate of an older edition whose only dependency is `toolwright`, under another name.

#![deny(missing_docs, clippy::pedantic)]

use tw::schemars::JsonSchema;
use tw::serde::Deserialize;

/// A place, derived through the re-exports.
#[derive(Deserialize, JsonSchema)]
#[serde(crate = "tw::serde")]
#[schemars(crate = "tw::schemars")]
pub struct Place {
    city: String,
}

/// Greet someone.
#[tw::tool(crate = tw, timeout = "1s", effects(read))]
#[must_use]
pub fn greet(#[arg(length(min = 1), default = "you")] name: &str, from: &Place) -> String {
    format!("Hello, {name} from {}", from.city)
}

/// A desk.
pub struct Desk(pub u8);

#[tw::tool(crate = tw)]
impl Desk {
    /// Tell the desk's number.
    #[tool]
    #[must_use]
    pub fn number(&self) -> u8 {
        self.0
    }
}

#[test]
fn the_expansion_needs_no_other_crate() {
    assert_eq!(greet_tool().input_schema()["required"], tw::serde_json::json!(["from"]));
    assert_eq!(std::sync::Arc::new(Desk(1)).tools()[0].name(), "number");
}
