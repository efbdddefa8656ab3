//! Less usual signatures that are still tools.

use std::borrow::Cow;
use std::sync::Arc;
use toolwright::{Tool, tool};

/// Name a lifetime.
#[tool]
async fn longer<'a>(left: &'a str, right: &'a str) -> &'a str {
    if left.len() < right.len() { right } else { left }
}

/// Change a parameter.
#[tool]
const fn next(mut number: u8) -> u8 {
    number += 1;
    number
}

/// Own text in other ways.
#[tool]
async fn join(first: Cow<'static, str>, second: Box<str>, pair: (u8, u8), fixed: &[u8; 2]) -> Option<&'static str> {
    (first == *second && pair == (fixed[0], fixed[1])).then_some("equal")
}

/// Never succeed.
#[tool]
async fn refuse() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    Err("no".into())
}

trait Store: Send + Sync {}

/// Use a trait object as state.
#[tool]
async fn stored(#[state] _: &Arc<dyn Store>) {}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Entry<K> {
    key: K,
}

struct Table<'a, K, const N: usize>(&'a [K; N]);

#[tool]
impl<K, const N: usize> Table<'_, K, N>
where
    K: PartialEq + serde::de::DeserializeOwned + schemars::JsonSchema + Send + Sync + 'static,
{
    /// Take a generic input.
    #[tool]
    async fn has(self: &Arc<Self>, #[args] entry: Entry<K>) -> bool {
        self.0.contains(&entry.key)
    }
}

macro_rules! wrapped {
    ($library:path, $function:item) => {
        #[tool(crate = $library)]
        $function
    };
}

wrapped!(
    toolwright,
    /// Come from a wrapper.
    async fn inner(text: &str) -> usize {
        text.len()
    }
);

fn main() {
    let tools = [
        longer_tool(),
        next_tool(),
        join_tool(),
        refuse_tool(),
        stored_tool(),
        inner_tool(),
        Arc::new(Table(&[1_u8])).has_tool(),
    ];
    assert_eq!(tools.each_ref().map(Tool::name), ["longer", "next", "join", "refuse", "stored", "inner", "has"]);
}
