//! What each provider supplies.

use serde_json::{Map, Value, json};

use super::endpoint::Endpoint;
use crate::schema::view::target::Target;
use crate::wire::answer::Answer;
use crate::wire::attachments::{Prompt, Takes};
use crate::wire::draft::Assemble;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;
use crate::wire::usage::About;
use crate::{Grammar, Tool};

pub(crate) trait Provider {
    fn rules(&self) -> Rules;

    /// Why an output schema, as it was declared and as it would go out, is better left out.
    fn refuses_output(&self, _declared: &Value, _view: &Value) -> Option<&'static str> {
        None
    }

    fn define(&self, definition: Definition<'_>) -> Value;

    /// The entry of a tool that takes plain text, if the API has such tools.
    fn define_freeform(&self, _named: Members, _grammar: Option<&Grammar>) -> Option<Value> {
        None
    }

    /// Who runs a tool that the provider defines.
    fn runner(&self, _definition: &Value) -> Runner {
        Runner::Provider
    }

    /// The request's tool list.
    fn list(&self, definitions: Vec<Value>) -> Vec<Value> {
        definitions
    }

    /// How tools are added to a conversation without changing its beginning, if they can be.
    fn deferral(&self) -> Option<&'static dyn Deferral> {
        None
    }

    #[allow(dead_code, reason = "only the HTTP client reads this, and that is a feature")]
    fn endpoint(&self) -> Option<&'static dyn Endpoint> {
        None
    }

    /// Whether a body or event is this provider's. Providers are asked in the order of `Dialect::ALL`.
    fn recognises(&self, document: &Object<'_>) -> bool;

    /// What marks a response in this dialect, for the error that says it is missing.
    fn landmark(&self) -> &'static str;

    fn assembler(&self) -> Box<dyn Assemble>;

    /// Notes the id, the model and the usage. It sees every document, also those that it does not recognise.
    fn account(&self, _document: &Object<'_>, _about: &mut About) {}

    /// The setting that limits the output, for the error that says it was reached.
    fn output_limit(&self) -> &'static str {
        "`max_tokens`"
    }

    fn takes(&self) -> Takes {
        Takes::PICTURES
    }

    /// The assistant's turn as this API would have sent it.
    fn assistant(&self, text: &str, calls: &[SentCall], meter: &mut Meter) -> Vec<Value>;

    /// The messages that carry the results, of which there is at least one.
    fn results(&self, answers: &[Answer<'_>], model: Option<&str>) -> Vec<Value>;

    fn user(&self, text: &str) -> Value {
        json!({"role": "user", "content": text})
    }

    /// A user's message with those attachments that the API [takes](Self::takes).
    fn prompt(&self, prompt: &Prompt<'_>) -> Value {
        self.user(&prompt.text)
    }

    /// Whether the API takes this id in a history.
    fn accepts_id(&self, _id: &str) -> bool {
        true
    }
}

/// Gives the definitions of the tools that a result's content is the first to name.
pub(crate) type FoundIn<'a> = dyn FnMut(&Value) -> Vec<Value> + 'a;

pub(crate) trait Deferral {
    /// The conversation, with each tool brought in where it was found.
    fn messages(&self, messages: &[Value], found_in: &mut FoundIn<'_>) -> Vec<Value>;

    /// What the tool list needs at its end for these tools.
    fn tools(&self, found: Vec<Value>) -> Vec<Value>;
}

pub(crate) enum Runner {
    Provider,
    /// The host does, and its calls are read under this name.
    Host(String),
    /// The host would, but its calls have a form that is not read here.
    Unknown,
}

/// What an API takes in a tool list.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub lenient: Target,
    pub strict: Option<Target>,
    /// Parameters with unusual names go out under their aliases.
    pub needs_aliases: bool,
    pub has_output_schemas: bool,
    pub most_tools: Option<usize>,
    /// Whether a parameter's name is documented as illegal, though not known to be refused.
    pub doubts_name: fn(&str) -> bool,
}

impl Rules {
    pub const fn of(lenient: Target) -> Self {
        Self {
            lenient,
            strict: None,
            needs_aliases: false,
            has_output_schemas: false,
            most_tools: None,
            doubts_name: |_| false,
        }
    }
}

/// One tool, with its schemas as the provider takes them.
pub(crate) struct Definition<'a> {
    pub name: &'a str,
    pub tool: &'a Tool,
    pub input: Value,
    pub output: Option<Value>,
    /// `None` if strictness was not asked for, or the API has none.
    pub strict: Option<bool>,
}

impl Definition<'_> {
    /// The name and the description, which every API spells alike.
    pub fn named(&self) -> Members {
        Members::naming(self.name, self.tool)
    }
}

/// An object without its members that are null.
#[derive(Default)]
pub(crate) struct Members(Map<String, Value>);

impl Members {
    pub fn naming(name: &str, tool: &Tool) -> Self {
        Self::default().and("name", name).and("description", tool.description())
    }

    pub fn and(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.extend(Some((key.to_owned(), value.into())).filter(|(_, value)| !value.is_null()));
        self
    }
}

impl From<Members> for Value {
    fn from(members: Members) -> Self {
        members.0.into()
    }
}

/// Whether `id` has at most `length` characters, each a letter, a digit or one of `marks`.
pub(super) fn is_plain_id(id: &str, length: usize, marks: &str) -> bool {
    id.len() <= length && id.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}
