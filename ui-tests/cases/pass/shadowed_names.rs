//! The expansion means the same whatever the user's names are.

#![allow(dead_code, non_camel_case_types, unused_macros)]

#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
pub struct Path(u8);

mod tools {
    #![no_implicit_prelude]

    type Result<T> = ::std::result::Result<T, ::std::string::String>;
    struct Some;
    struct None;
    struct Ok;
    struct Err;
    struct Option;
    struct Vec;
    struct String;
    struct Arc;
    struct Context;
    struct bool;
    mod core {}
    mod std {}
    mod serde {}
    mod toolwright {}
    macro_rules! vec {
        () => {};
    }

    use super::Path;

    /// Use the names that a macro might.
    #[::toolwright::tool(timeout = "1s", retry(jitter), tags("a"), validate = builder)]
    pub async fn arguments(context: &str, #[arg(default = 1)] map: u8, __context: &[u8], path: &Path) -> Result<u8> {
        ::std::result::Result::Ok(map + path.0 + (context.len() + __context.len()) as u8)
    }

    async fn builder(_: &ArgumentsArgs, _: &::toolwright::Context) -> Result<()> {
        ::std::result::Result::Ok(())
    }

    pub struct Shop;

    #[::toolwright::tool]
    impl Shop {
        /// Be named like a trait's method.
        #[tool]
        pub fn clone(&self, this: ::std::option::Option<&str>) -> usize {
            this.map_or(0, str::len)
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    use toolwright::{Context, serde_json::json};
    let context = Context::builder().build();
    let input = json!({ "context": "a", "__context": [0], "path": 1 });
    assert_eq!(tools::arguments_tool().call(input, &context).await.unwrap(), 4);
    let tools = std::sync::Arc::new(tools::Shop).tools();
    assert_eq!(tools[0].call(json!({ "this": "ab" }), &context).await.unwrap(), 2);
}
