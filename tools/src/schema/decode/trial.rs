//! One call's arguments, ready to be decoded as often as its budget allows.

use std::cell::Cell;
use std::ops::Range;

use super::complaint::{Complaint, Log};
use super::pass::Pass;
use super::plan::Plan;
use super::reader::{Attempt, Keep, Reader};
use crate::json::Tape;
use crate::schema::Problem;

/// The steps that decoding one call may take, beside those that each key and value earns.
const BUDGET: usize = 1_000_000;
const STEPS_PER_VALUE: usize = 100;
/// Once a call is known to be invalid, saying more about it is worth much less.
const STEPS_PER_VALUE_TO_EXPLAIN: usize = 4;

/// Why arguments that fit their schema do not reach the function.
#[derive(Debug)]
pub(crate) enum Undecoded {
    /// The model can mend them.
    Invalid(Vec<Problem>),
    /// No arguments would do. The text is for the tool's author.
    Unfit(String),
}

impl Undecoded {
    pub(super) fn at(pointer: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Invalid(vec![Problem::new(pointer, message)])
    }
}

pub(super) struct Trial<'a> {
    pub tape: &'a Tape<'a>,
    pub plan: Plan<'a>,
    pub attempt: Attempt,
    steps_left: Cell<usize>,
}

impl<'a> Trial<'a> {
    pub fn new(tape: &'a Tape<'a>, plan: Plan<'a>, attempt: Attempt) -> Self {
        Self { tape, plan, attempt, steps_left: Cell::new(BUDGET + tape.root().size() * STEPS_PER_VALUE) }
    }

    pub fn afford(&self, steps: usize) -> Result<(), Undecoded> {
        if steps <= self.steps_left.get() {
            return Ok(());
        }
        let message =
            format!("too deeply nested to be decoded within the budget of {BUDGET} steps; send something flatter");
        Err(Undecoded::at("", message))
    }

    pub fn begin_explaining(&self) {
        let enough = BUDGET + self.tape.root().size() * STEPS_PER_VALUE_TO_EXPLAIN;
        self.steps_left.set(self.steps_left.get().min(enough));
    }

    pub fn pass(&self, genuine: &Range<u32>) -> Pass<'_> {
        Pass { genuine: genuine.clone(), ..Pass::new(&self.plan.hints) }
    }

    pub fn read_with(&self, pass: &Pass<'_>, decode: Keep<'_>) -> (Result<(), Complaint>, Log) {
        let (outcome, log) = Log::during(|| decode(Reader::new(self.tape.root(), pass)));
        self.steps_left.set(self.steps_left.get().saturating_sub(pass.steps.get() + log.count));
        (outcome, log)
    }

    pub fn read(&self, pass: &Pass<'_>) -> (Result<(), Complaint>, Log) {
        self.read_with(pass, &mut { self.attempt })
    }
}
