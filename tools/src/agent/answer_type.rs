//! Answers of a type. The model gives one by calling a tool, which every provider can do beside other tools.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::tool::list_problems;
use crate::wire::Turn;
use crate::{Effect, Limits, Tool};

pub(super) const TOOL: &str = "final_answer";

/// A tool takes an object, so any other answer stands in one.
#[derive(Deserialize, JsonSchema)]
struct Wrapped<T> {
    answer: T,
}

#[derive(Clone)]
pub(super) struct AnswerType {
    /// It is shown and checks arguments, and is never dispatched.
    pub tool: Tool,
    is_wrapped: bool,
    decode: fn(&str) -> serde_json::Result<()>,
}

impl AnswerType {
    pub fn of<T: DeserializeOwned + JsonSchema>() -> Self {
        let schema = schemars::schema_for!(T);
        let is_wrapped = schema.get("properties").is_none() || schema.get("type").is_none_or(|kind| kind != "object");
        let tool = if is_wrapped { tool::<Wrapped<T>>() } else { tool::<T>() };
        Self { tool, is_wrapped, decode: |json| serde_json::from_str::<T>(json).map(drop) }
    }

    /// Makes an answer that fits into a turn whose text is its JSON, and marks one that does not.
    pub fn settle(&self, mut turn: Turn, limits: &Limits) -> Turn {
        if turn.is_cut_off() || turn.is_paused() {
            return turn;
        }
        let checked = match turn.calls().as_slice() {
            [] => {
                let text = turn.text().trim();
                let arguments = if self.is_wrapped { format!(r#"{{"answer":{text}}}"#) } else { text.to_owned() };
                self.check(&arguments, limits).map_err(|_| format!("Give your answer by calling `{TOOL}`."))
            }
            [call] if call.name() == TOOL && call.refusal().is_none() => self.check(call.arguments(), limits),
            _ => {
                for call in turn.sent_calls().iter_mut().filter(|call| call.name == TOOL) {
                    call.refusal.get_or_insert("Give your answer in a turn of its own, after all other calls.".into());
                }
                return turn;
            }
        };
        match checked {
            Ok(json) => turn.saying(&json),
            Err(told) => turn.misfit(told),
        }
    }

    fn check(&self, arguments: &str, limits: &Limits) -> Result<String, String> {
        const HEADING: &str = "The answer does not fit";
        let admitted = self.tool.schemas().admit(arguments, limits, true);
        let text = admitted.map_err(|rejected| list_problems(HEADING, &rejected.problems))?.text;
        let unwrapped = || serde_json::from_str::<Wrapped<&RawValue>>(&text).map(|wrapped| wrapped.answer.get());
        let json = if self.is_wrapped { unwrapped() } else { Ok(&*text) };
        json.and_then(|json| (self.decode)(json).map(|()| json.to_owned())).map_err(|why| format!("{HEADING}: {why}"))
    }
}

fn tool<A: DeserializeOwned + JsonSchema>() -> Tool {
    let description = "Give your final answer. Call this alone, once you have all that you need.";
    Tool::builder(TOOL, description, |_: A, _| async { Ok(()) }).effects([Effect::Read]).build()
}
