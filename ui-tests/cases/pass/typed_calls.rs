//! Tools that cannot be called with their types still compile, and an external one draws no warning.
#![deny(warnings)]

use std::borrow::Cow;

use toolwright::tool;

pub mod shop {
    use toolwright::tool;

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    pub struct OnlyRead;

    #[derive(serde::Serialize, schemars::JsonSchema)]
    struct Private;

    /// Take what cannot be written.
    #[tool]
    pub async fn unwritable(_value: OnlyRead) {}

    /// Return a private type.
    #[tool]
    #[allow(private_interfaces)]
    pub async fn private() -> Private {
        Private
    }

    /// Return a type without a name.
    #[tool]
    pub async fn opaque() -> impl serde::Serialize + schemars::JsonSchema {
        7
    }
}

/// Return a type with a lifetime.
#[tool]
async fn borrowed(word: String) -> Cow<'static, str> {
    word.into()
}

impl serde::Serialize for BorrowedArgs {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.word.serialize(serializer)
    }
}

struct Desk;

#[tool(retry = false)]
impl Desk {
    /// Ask the customer.
    #[tool(external)]
    async fn ask(&self, question: String) -> Result<String, String>;
}

fn main() {
    let _ = (shop::unwritable_tool(), shop::private_tool(), shop::opaque_tool(), borrowed_tool());
    let _ = std::sync::Arc::new(Desk).tools();
}
