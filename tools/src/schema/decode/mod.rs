//! From checked arguments to a tool's own type, with nothing lost on the way.
//!
//! For most types serde_json does that. The rest, and any arguments that serde_json refuses, go to a reader that the
//! schema guides and that watches what the type does with each value.

mod complaint;
mod losses;
mod misformatted;
mod pass;
mod plan;
mod probe;
mod reader;
mod trial;

use std::sync::OnceLock;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::complaint::Complaint;
use self::plan::Plan;
pub(crate) use self::probe::UNWRITTEN_DEFAULT;
use self::reader::{Attempt, Keep, Reader};
use self::trial::Trial;
pub(crate) use self::trial::Undecoded;
use super::Problem;
use super::check::compile::shape_of;
use super::check::pattern::metered;
use super::check::shape::Shape;
use super::derive::{self, Describe};
use super::document::Document;
use super::keywords::{NULL_IS_VALUE, transform};
use crate::json::Tape;

/// What is known of one Rust type of arguments. It does not depend on the schema that its tool ends up with.
pub(crate) struct Decoder {
    describe: Describe,
    attempt: Attempt,
    decodes_directly: fn(&str) -> bool,
    /// serde_json could drop or round something without failing.
    may_lose: bool,
    faults: Vec<Problem>,
    /// Compiled when it is first needed, which for most types is never.
    shape: OnceLock<Option<Shape>>,
}

fn attempt<A: DeserializeOwned>(reader: Reader<'_>) -> Result<(), Complaint> {
    match A::deserialize(reader) {
        Ok(_) => Ok(()),
        Err(complaint) => Err(complaint),
    }
}

impl Decoder {
    /// The decoder of a type, and its schema.
    pub fn of<A: DeserializeOwned + JsonSchema>() -> (Self, Value) {
        Self::new(SchemaGenerator::into_root_schema_for::<A>, attempt::<A>, |text| {
            serde_json::from_str::<A>(text).is_ok()
        })
    }

    fn new(describe: Describe, attempt: Attempt, decodes_directly: fn(&str) -> bool) -> (Self, Value) {
        let (mut schema, faults) = derive::input(describe);
        let may_lose = probe::complete(&mut schema, attempt);
        transform(&mut schema, &mut |schema| drop(schema.shift_remove(NULL_IS_VALUE)));
        (Self { describe, attempt, decodes_directly, may_lose, faults, shape: OnceLock::new() }, schema)
    }

    /// The places where the type would not do what its schema says, each with the change to make.
    pub fn faults(&self) -> &[Problem] {
        &self.faults
    }

    /// `A` is the type that this decoder was made of.
    #[inline]
    pub fn decode<A: DeserializeOwned>(&self, text: &str) -> Result<A, Undecoded> {
        if !self.may_lose
            && let Ok(arguments) = serde_json::from_str(text)
        {
            return Ok(arguments);
        }
        let mut kept = None;
        self.watch(text, &mut |reader| {
            kept = Some(A::deserialize(reader)?);
            Ok(())
        })?;
        match kept {
            Some(arguments) => Ok(arguments),
            None => Err(Undecoded::Invalid(Vec::new())),
        }
    }

    /// Whether `decode` would succeed.
    pub fn check(&self, text: &str) -> Result<(), Undecoded> {
        if !self.may_lose && (self.decodes_directly)(text) { Ok(()) } else { self.watch(text, &mut { self.attempt }) }
    }

    fn watch(&self, text: &str, keep: Keep<'_>) -> Result<(), Undecoded> {
        let invalid = |problem| Undecoded::Invalid(vec![problem]);
        let tape = Tape::parse(text).map_err(|error| invalid(Problem::new("", error.to_string())))?;
        let shape = self.shape.get_or_init(|| {
            let (mut schema, _) = derive::input(self.describe);
            probe::complete(&mut schema, self.attempt);
            Some(shape_of(&Document::read(&schema).ok()?).0)
        });
        let (plan, overdrawn) = metered(|| shape.as_ref().map(|shape| Plan::of(shape, &tape)).unwrap_or_default());
        overdrawn.map_or(Ok(()), |problem| Err(invalid(problem)))?;
        let trial = Trial::new(&tape, plan, self.attempt);
        trial.afford(trial.plan.effort)?;
        match losses::decode_whole(&trial, 0..u32::MAX, keep) {
            Ok(()) => losses::refuse_rounding(&trial),
            Err(Undecoded::Invalid(first)) => Err(Undecoded::Invalid(misformatted::explain(&trial, first))),
            Err(unfit) => Err(unfit),
        }
    }
}
