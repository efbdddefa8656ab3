//! Regular expressions, matched in linear time or else within a budget.
//!
//! fancy-regex limits how often it backtracks, but between two backtracks it may scan the whole text. So a pattern
//! that needs it is rewritten to backtrack once for each repetition, which makes that limit a count of all its work.

use std::cell::{Cell, RefCell};
use std::sync::OnceLock;

use fancy_regex::{Assertion, Expr, LookAround, Regex, RegexBuilder};
use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::{Value, json};

use crate::schema::Problem;
use crate::schema::keywords::needs_backtracking;

/// The steps that the patterns of one check may take, beside those that each byte of text earns.
const BUDGET: usize = 4_000_000;
const STEPS_PER_BYTE: usize = 8;
/// A limit is fixed when a pattern is compiled, and the steps taken are not told. So each is tried in turn, and
/// charged if it was too low. The first is for the pattern as written, which is much quicker if it hardly backtracks.
const LIMITS: [usize; 7] = [8, 1 << 8, 1 << 11, 1 << 14, 1 << 17, 1 << 19, 1 << 21];
/// Always holds, at the price of one backtrack.
const TICK: &str = r"(?![^\s\S])";

thread_local! {
    // The validator calls patterns too, and passes them nothing but the text.
    static STEPS_LEFT: Cell<usize> = const { Cell::new(BUDGET) };
    static OVERDRAWN_BY: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Does some checking on a fresh budget. If that runs out, no verdict can be trusted, and the pattern is named.
pub fn metered<T>(check: impl FnOnce() -> T) -> (T, Option<Problem>) {
    STEPS_LEFT.set(BUDGET);
    OVERDRAWN_BY.take();
    (check(), OVERDRAWN_BY.take().map(|source| Problem::new("", over_budget(&source))))
}

pub(super) fn over_budget(source: &str) -> String {
    format!("too long to be checked against the pattern {source}, within the budget of {BUDGET} backtracking steps")
}

#[derive(Debug)]
pub struct Pattern {
    pub source: String,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    Linear(Validator),
    Backtracking { written: String, ticking: Option<String>, compiled: Box<[OnceLock<Option<Regex>>; LIMITS.len()]> },
}

impl Pattern {
    pub fn new(source: &str) -> Option<Self> {
        let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
        let engine = match options.build(&json!({ "pattern": source })) {
            Ok(validator) => Engine::Linear(validator),
            Err(_) if needs_backtracking(source) => {
                let written = jsonschema_regex::to_rust_regex(source).ok()?.into_owned();
                Regex::new(&written).ok()?;
                let ticking = ticking(&Expr::parse_tree(&written).ok()?.expr, TICK);
                let ticking = ticking.filter(|ticking| Regex::new(ticking).is_ok());
                Engine::Backtracking { written, ticking, compiled: Box::default() }
            }
            Err(_) => return None,
        };
        Some(Self { source: source.into(), engine })
    }

    /// Whether it may only be matched inside [`metered`].
    pub fn backtracks(&self) -> bool {
        matches!(self.engine, Engine::Backtracking { .. })
    }

    pub fn matches(&self, text: &str) -> bool {
        self.verdict(text) == Some(true)
    }

    /// `None` if the budget ran out.
    pub fn verdict(&self, text: &str) -> Option<bool> {
        let (written, ticking, compiled) = match &self.engine {
            Engine::Linear(validator) => return Some(validator.is_valid(&text.into())),
            Engine::Backtracking { written, ticking, compiled } => (written, ticking, compiled),
        };
        STEPS_LEFT.set(STEPS_LEFT.get().saturating_add(text.len() * STEPS_PER_BYTE));
        for (tier, (limit, regex)) in LIMITS.into_iter().zip(compiled.iter()).enumerate() {
            let (source, cost) = match ticking {
                _ if tier == 0 => (written, limit),
                Some(ticking) => (ticking, limit),
                None => (written, limit.saturating_mul(text.len())),
            };
            let is_solvent = OVERDRAWN_BY.with_borrow(Option::is_none);
            let Some(left) = STEPS_LEFT.get().checked_sub(cost).filter(|_| is_solvent) else { break };
            let regex = regex.get_or_init(|| RegexBuilder::new(source).backtrack_limit(limit).build().ok());
            match regex.as_ref().map(|regex| regex.is_match(text)) {
                Some(Ok(verdict)) => return Some(verdict),
                _ => STEPS_LEFT.set(left),
            }
        }
        OVERDRAWN_BY.set(OVERDRAWN_BY.take().or_else(|| Some(self.source.clone())));
        None
    }
}

/// In place of the validator's own `pattern`, which has no budget.
impl<'i> Keyword<'i> for Pattern {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        match self.is_valid(value) {
            true => Ok(()),
            false => Err(ValidationError::custom(format!("must match the pattern {}", self.source))),
        }
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        value.as_str().is_none_or(|text| self.matches(text))
    }
}

/// The expression with `tick` in each repetition, or `None` if it uses what JavaScript does not have.
fn ticking(expr: &Expr, tick: &str) -> Option<String> {
    let each = |parts: &[Expr]| parts.iter().map(|part| ticking(part, tick)).collect::<Option<Vec<_>>>();
    Some(match expr {
        Expr::Concat(parts) => each(parts)?.concat(),
        Expr::Alt(parts) => format!("(?:{})", each(parts)?.join("|")),
        Expr::Group(inner) => format!("({})", ticking(inner, tick)?),
        Expr::AtomicGroup(inner) => format!("(?>{})", ticking(inner, tick)?),
        Expr::LookAround(inner, LookAround::LookAhead) => format!("(?={})", ticking(inner, tick)?),
        Expr::LookAround(inner, LookAround::LookAheadNeg) => format!("(?!{})", ticking(inner, tick)?),
        // What looks behind is matched backwards, by an engine that knows no ticks.
        Expr::LookAround(inner, LookAround::LookBehind) => format!("(?<={})", ticking(inner, "")?),
        Expr::LookAround(inner, LookAround::LookBehindNeg) => format!("(?<!{})", ticking(inner, "")?),
        Expr::Repeat { child, lo, hi, greedy } => {
            let most = if *hi == usize::MAX { String::new() } else { hi.to_string() };
            format!("(?:{}{tick}){{{lo},{most}}}{}", ticking(child, tick)?, if *greedy { "" } else { "?" })
        }
        Expr::Backref { group, casei } => format!(r"(?{}:\{group})", if *casei { "i" } else { "" }),
        // That is how a reference to a group that took no part is made to match.
        Expr::Conditional { condition, true_branch, false_branch } => {
            let Expr::BackrefExistsCondition { group, .. } = **condition else { return None };
            format!("(?({group}){}|{})", ticking(true_branch, tick)?, ticking(false_branch, tick)?)
        }
        Expr::Empty
        | Expr::Any { .. }
        | Expr::Literal { .. }
        | Expr::Delegate { .. }
        | Expr::Assertion(
            Assertion::StartText | Assertion::EndText | Assertion::WordBoundary | Assertion::NotWordBoundary,
        ) => {
            let mut text = String::new();
            expr.to_str(&mut text, 2);
            text
        }
        _ => return None,
    })
}
