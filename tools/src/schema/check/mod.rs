//! The way of a text through checking: the shortcut, then syntax, repair and the validator.

pub(super) mod compile;
pub(super) mod explain;
pub(super) mod formats;
pub(super) mod inspect;
mod mend;
pub(super) mod pattern;
mod quick;
mod remedy;
mod secrets;
pub(super) mod shape;

use self::inspect::{Finding, Note, inspect};
use self::pattern::{Pattern, metered};
use self::shape::Shape;
use crate::Limits;
use crate::json::{Kind, MAX_NESTING, Tape, nests_deeper};
use crate::schema::aliases::Aliases;
use crate::schema::document::Document;
use crate::schema::keywords::{all_schemas, needs_backtracking};
use crate::schema::kinds::Kinds;
use crate::schema::modern::modernise;
use crate::schema::{Problem, Repair, RepairKind};
use serde_json::Value;
use std::borrow::Cow;

/// Each round of repair opens one more layer of JSON text inside strings.
const MAX_ROUNDS: usize = 8;
/// The validator gathers all its errors before it gives any, so for more text it is asked for one.
const MAX_FULLY_REPORTED_BYTES: usize = 32 << 10;

/// A JSON Schema, ready to check text against.
#[derive(Debug)]
pub(crate) struct Schema {
    json: Value,
    shape: Shape,
    validator: jsonschema::Validator,
    aliases: Aliases,
    /// For text that nests deeper, the validator is asked only for its verdict.
    explained_nesting: usize,
    /// The secrets among the defaults, which `json` no longer has.
    secret_defaults: Vec<Value>,
}

/// Arguments that fit their schema.
#[derive(Debug)]
pub(crate) struct Admitted<'t> {
    /// Text that serde_json decodes straight into the tool's type.
    pub text: Cow<'t, str>,
    pub repairs: Vec<Repair>,
}

/// Arguments that do not.
#[derive(Debug)]
pub(crate) struct Rejected {
    pub problems: Vec<Problem>,
    /// The text, if it was valid JSON within the limits.
    pub parsed: Option<String>,
}

impl Schema {
    /// Compiles the schema of a tool's arguments, whose root must be an object.
    pub fn compile_input(json: Value) -> Result<Self, Vec<Problem>> {
        let mut schema = Self::compile_output(json)?;
        schema.aliases = Aliases::of(&schema.json);
        if schema.json.is_object() && schema.shape[schema.shape.root].reach.meets(Kinds::OBJECT) {
            return Ok(schema);
        }
        let pointer = if schema.json.get("type").is_some() { "/type" } else { "" };
        Err(vec![Problem::new(pointer, "the root must be an object; put any other value under a named property")])
    }

    pub fn compile_output(mut json: Value) -> Result<Self, Vec<Problem>> {
        Document::check_depth(&json).map_err(|problem| vec![problem])?;
        modernise(&mut json);
        let document = Document::read(&json).map_err(|problem| vec![problem])?;
        let (shape, schemas) = compile::shape_of(&document);
        let explained_nesting = explained_nesting(&document);
        // Before the validator sees the schema, since its errors quote it.
        let (json, secret_defaults) = match shape[shape.root].guards_secret {
            true => secrets::take_defaults(&shape, &json, &schemas),
            false => (json, Vec::new()),
        };
        let validator = validator(&json).map_err(|problem| vec![problem])?;
        Ok(Self { json, shape, validator, aliases: Aliases::default(), explained_nesting, secret_defaults })
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn aliases(&self) -> &Aliases {
        &self.aliases
    }

    /// Checks a call's arguments, mending what can be mended if `repair` is on.
    #[inline]
    pub fn admit<'t>(&self, text: &'t str, limits: &Limits, repair: bool) -> Result<Admitted<'t>, Rejected> {
        if self.surely_admits(text, limits) {
            return Ok(Admitted { text: text.into(), repairs: Vec::new() });
        }
        self.admit_in_full(text, limits, repair)
    }

    #[inline]
    fn surely_admits(&self, text: &str, limits: &Limits) -> bool {
        text.len() <= limits.argument_bytes
            && self.aliases.is_empty()
            && text.trim_ascii_start().starts_with('{')
            && quick::passes(&self.shape, text, limits.nesting.min(MAX_NESTING))
    }

    fn admit_in_full<'t>(&self, text: &'t str, limits: &Limits, repair: bool) -> Result<Admitted<'t>, Rejected> {
        let unread = |problem| Rejected { problems: vec![problem], parsed: None };
        limits.check_arguments(text).map_err(|message| unread(Problem::new("", message)))?;
        let nesting = limits.nesting.min(MAX_NESTING);
        let mut repairs = Vec::new();
        let sent = readable(text, nesting, repair, &mut repairs).map_err(unread)?;
        let sent = self.aliases.restore(&sent).map_or(sent, Cow::Owned);
        match self.mend(&sent, nesting, repair, &mut repairs) {
            Ok(mended) => Ok(Admitted { text: mended.map_or(sent, Cow::Owned), repairs }),
            Err(problems) => Err(Rejected { problems, parsed: Some(sent.into_owned()) }),
        }
    }

    /// Checks valid JSON, and gives the mended text if it needed mending.
    fn mend(
        &self,
        sent: &str,
        nesting: usize,
        repair: bool,
        repairs: &mut Vec<Repair>,
    ) -> Result<Option<String>, Vec<Problem>> {
        let inner = repair.then(|| unwrapped(sent, nesting, repairs)).flatten();
        let mut mended = inner.map(|text| self.aliases.restore(&text).unwrap_or(text));
        let mut round = 0;
        loop {
            round += 1;
            let tape = parse(mended.as_deref().unwrap_or(sent), nesting).map_err(|problem| vec![problem])?;
            if tape.root().kind() != Kind::Object {
                let got = explain::types(Kinds::of_item(tape.root()));
                return Err(vec![Problem::new("", format!("the arguments must be a JSON object, got {got}"))]);
            }
            let findings = self.inspect(&tape, repair && round < MAX_ROUNDS)?;
            match mend::values(&tape, &findings, repairs) {
                Some(text) => mended = Some(text),
                None => return self.judge(&tape, &findings).map(|()| mended),
            }
        }
    }

    /// Checks a tool's output.
    #[inline]
    pub fn check(&self, text: &str) -> Result<(), Vec<Problem>> {
        if quick::passes(&self.shape, text, MAX_NESTING) {
            return Ok(());
        }
        let tape =
            Tape::parse(text).map_err(|error| vec![Problem::new("", format!("not readable as JSON: {error}"))])?;
        let mut findings = self.inspect(&tape, false)?;
        // `flatten` can write a key twice, and the effect is made by now; each value was checked.
        let is_about_keys =
            |finding: &Finding| matches!(finding.note, Note::Repeated | Note::Conflict | Note::Reserved);
        findings.retain(|finding| finding.is_fault() && !is_about_keys(finding));
        self.judge(&tape, &findings)
    }

    fn inspect(&self, tape: &Tape<'_>, repair: bool) -> Result<Vec<Finding>, Vec<Problem>> {
        let (findings, overdrawn) = metered(|| inspect(&self.shape, tape, repair));
        let Some(unplaced) = overdrawn else { return Ok(findings) };
        let culprit = findings.iter().find(|finding| matches!(finding.note, Note::SlowPattern(_)));
        let placed = culprit.and_then(|found| explain::findings(&self.shape, tape, std::slice::from_ref(found)).next());
        Err(vec![placed.unwrap_or(unplaced)])
    }

    /// The verdict: the shape's faults, and whatever else the validator finds.
    fn judge(&self, tape: &Tape<'_>, faults: &[Finding]) -> Result<(), Vec<Problem>> {
        let own = explain::capped(explain::findings(&self.shape, tape, faults));
        let is_small = tape.root().text().len() <= MAX_FULLY_REPORTED_BYTES;
        let may_learn_more = is_small && self.shape.is_partial();
        if !own.is_empty() && !may_learn_more {
            return Err(own);
        }
        let value = tape.root().to_value();
        let (is_valid, overdrawn) = metered(|| self.validator.is_valid(&value));
        if let Some(problem) = overdrawn {
            return Err(vec![problem]);
        }
        let errors: Vec<_> = match is_valid {
            true if own.is_empty() => return Ok(()),
            true => Vec::new(),
            false if nests_deeper(tape.root().text(), self.explained_nesting) => {
                let unplaced = || vec![Problem::new("", "some value breaks a rule of the schema")];
                return Err(if own.is_empty() { unplaced() } else { own });
            }
            false if is_small => metered(|| self.validator.iter_errors(&value).collect()).0,
            false => metered(|| self.validator.validate(&value)).0.err().into_iter().collect(),
        };
        let is_news = |problem: &Problem| !own.iter().any(|known| known.is_within(problem.pointer()));
        let news = errors.iter().flat_map(explain::validation_error).filter(is_news);
        Err(explain::capped(own.iter().cloned().chain(news)))
    }

    pub fn has_secrets(&self) -> bool {
        self.shape[self.shape.root].guards_secret
    }

    pub fn secret_defaults(&self) -> &[Value] {
        &self.secret_defaults
    }

    /// Where admitted text holds secrets.
    pub fn secret_pointers(&self, text: &str) -> Vec<String> {
        match self.has_secrets().then(|| metered(|| secrets::pointers(&self.shape, text))) {
            Some((pointers, None)) => pointers,
            Some(_) => vec![String::new()],
            None => Vec::new(),
        }
    }
}

fn validator(json: &Value) -> Result<jsonschema::Validator, Problem> {
    let options = || jsonschema::options().offline().should_validate_formats(false);
    let invalid = |error| remedy::invalid_schema(json, &error);
    // Built even if it is then replaced, because its errors say what is wrong with a pattern.
    let standard = options().build(json).map_err(invalid)?;
    if !all_schemas(json).any(|(_, schema)| schema["pattern"].as_str().is_some_and(needs_backtracking)) {
        return Ok(standard);
    }
    let budgeted = options().with_keyword("pattern", |_, source, _| match source.as_str().and_then(Pattern::new) {
        Some(pattern) => Ok(Box::new(pattern)),
        None => Err(jsonschema::ValidationError::custom("the pattern cannot be matched within a budget")),
    });
    budgeted.build(json).map_err(invalid)
}

/// The validator's error for a union holds those of every branch. Under recursion they multiply
/// with each level of the value.
fn explained_nesting(document: &Document<'_>) -> usize {
    const MOST_ERRORS: usize = 50_000;
    if document.kept.is_empty() && !document.has_scoped_references {
        return MAX_NESTING;
    }
    let branches = |schema: &Value| {
        ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| schema[key].as_array()).map(Vec::len).sum()
    };
    let widest = all_schemas(document.root).map(|(_, schema)| branches(schema)).max().unwrap_or(0);
    MOST_ERRORS.checked_ilog(widest).map_or(MAX_NESTING, |levels| levels.max(2) as usize)
}

fn within_nesting(text: &str, nesting: usize) -> Result<(), Problem> {
    if nests_deeper(text, nesting) {
        return Err(Problem::new(
            "",
            format!("the arguments nest deeper than the limit `nesting`, which is {nesting}"),
        ));
    }
    Ok(())
}

fn parse(text: &str, nesting: usize) -> Result<Tape<'_>, Problem> {
    within_nesting(text, nesting)?;
    Tape::parse(text).map_err(|error| mend::syntax_problem(&error))
}

/// The text as valid JSON. Its syntax is mended only after strict parsing has failed.
fn readable<'t>(
    text: &'t str,
    nesting: usize,
    repair: bool,
    repairs: &mut Vec<Repair>,
) -> Result<Cow<'t, str>, Problem> {
    if repair && matches!(text.trim(), "" | "null") {
        repairs.push(Repair::new("", RepairKind::EmptyArguments));
        return Ok("{}".into());
    }
    within_nesting(text, nesting)?;
    match Tape::validate(text) {
        Ok(()) => Ok(text.into()),
        Err(_) if repair => {
            let mended = mend::syntax(text, repairs);
            parse(&mended, nesting)?;
            Ok(mended.into())
        }
        Err(error) => Err(mend::syntax_problem(&error)),
    }
}

/// The object inside arguments that were encoded twice.
fn unwrapped(text: &str, nesting: usize, repairs: &mut Vec<Repair>) -> Option<String> {
    let inner = text.trim_start().starts_with('"').then(|| serde_json::from_str::<String>(text).ok())??;
    let mut made = vec![Repair::new("", RepairKind::DecodedString)];
    let object = readable(&inner, nesting, inner.contains('{'), &mut made)
        .ok()
        .filter(|text| text.trim_start().starts_with('{'))?;
    repairs.append(&mut made);
    Some(object.into_owned())
}
