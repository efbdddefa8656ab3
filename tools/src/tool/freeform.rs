use serde_json::Value;

/// Says that a tool takes plain text. Where a provider has no such tools, the text is one property.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Freeform {
    property: String,
    grammar: Option<Grammar>,
}

/// The form of a [`Freeform`] tool's text. A provider that can holds the model to it; the tool still has to parse.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grammar {
    /// In the syntax of the Lark parser.
    Lark(String),
    /// A regular expression for the whole text.
    Regex(String),
}

impl Freeform {
    /// Any text, which the tool gets as this property of its arguments.
    pub fn new(property: impl Into<String>) -> Self {
        Self { property: property.into(), grammar: None }
    }

    /// Sets the grammar.
    #[must_use]
    pub fn with_grammar(self, grammar: Grammar) -> Self {
        Self { grammar: Some(grammar), ..self }
    }

    /// The property that holds the text.
    pub fn property(&self) -> &str {
        &self.property
    }

    /// The grammar, if there is one.
    pub fn grammar(&self) -> Option<&Grammar> {
        self.grammar.as_ref()
    }

    pub(super) fn fits(&self, input_schema: &Value) -> bool {
        let only = input_schema["properties"].as_object().filter(|properties| properties.len() == 1);
        only.and_then(|properties| properties.get(&self.property)).is_some_and(|text| text["type"] == "string")
            && input_schema["required"][0] == self.property
    }
}
