//! A call, and the record of what became of it.

mod answer;
mod call;
mod ending;
mod exact;
mod resolved;
mod run_id;
mod secrets;
mod slot;
pub(crate) mod ticket;
mod wait;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

pub(crate) use self::answer::Reply;
pub use self::answer::{Answer, Decision};
pub use self::call::Call;
pub use self::ending::Status;
pub(crate) use self::ending::{Ending, Failure, Impact, Timestamp};
pub(crate) use self::exact::Exact;
pub(crate) use self::resolved::ResolvedCall;
pub use self::run_id::RunId;
use self::secrets::mask_places;
pub(crate) use self::secrets::{Learnt, Secrets, StreamMask};
pub use self::slot::{ParseSlotError, Slot};
pub(crate) use self::wait::Question;
pub use self::wait::{Approval, Wait, WaitKind};
use crate::output::{Payload, cut, cut_parts, join};
use crate::schema::{Problem, Repair};
use crate::{Audience, Output, Part};

const CHECK_FIRST: &str = "The call may or may not have taken effect. Check before you repeat it.";
const CHECK_IF_IT_WRITES: &str = "If this tool changes anything, check that before you repeat the call.";
const ALREADY_MADE: &str = "The call did take effect, so do not simply repeat it.";

/// What became of one call. Secrets are masked in all of it.
///
/// It serialises as `id`, `name`, `input`, `output`, `error` (absent on success), `durationMs`,
/// `startedAt`, `endedAt`, `status`, `inDoubt`, `attempts`, `repairs`, `cacheHit`, `toolVersion`
/// and, only where they apply, `askedInput` and `unstored`.
///
/// ```
/// use toolwright::{Runtime, Status};
///
/// # /// Price an article, in cents.
/// # #[toolwright::tool(effects(read))]
/// # async fn price(quantity: u32) -> u32 { 2500 * quantity }
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let runtime = Runtime::builder().tools([price_tool()]).build()?;
///
/// let record = runtime.call("price", r#"{"quantity": "2"}"#).await;
/// assert_eq!((record.output_as::<u32>()?, record.repairs().len()), (5000, 1));
///
/// let record = runtime.call("price", "{}").await;
/// assert_eq!((record.status(), record.problems()[0].pointer()), (Status::Invalid, "/quantity"));
/// println!("the model is told: {}", record.text());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Record(Box<RecordDraft>);

/// A record in the making, with its values whole. It stays in one box from a call's admission to its end.
#[derive(Clone)]
pub(crate) struct RecordDraft {
    pub id: Option<Arc<str>>,
    pub slot: Slot,
    pub run: Option<Arc<RunId>>,
    pub is_undo: bool,
    pub resolved: ResolvedCall,
    pub ending: Ending,
    pub is_unstored: bool,
    /// The call's own effects only read, whatever other calls of its tool do.
    pub only_reads: bool,
    replacement: Option<Box<Output>>,
}

impl RecordDraft {
    /// Of a call outside any run that has come to nothing yet.
    #[inline]
    pub fn new(id: Option<&str>, slot: Slot, resolved: ResolvedCall) -> Box<Self> {
        let (id, ending) = (id.map(Arc::from), Ending::new(Impact::None, None, None));
        Box::new(Self {
            id,
            slot,
            run: None,
            is_undo: false,
            resolved,
            ending,
            is_unstored: false,
            only_reads: false,
            replacement: None,
        })
    }

    pub fn with(mut self: Box<Self>, ending: Ending) -> Box<Self> {
        self.ending = ending;
        self
    }
}

/// Masks secrets, and tells the model what a failed call may have left behind.
fn prepare_for_readers(RecordDraft { resolved, ending, .. }: &mut RecordDraft) {
    let secrets = resolved.secrets_with(ending.output.as_ref());
    if !resolved.secrets.is_empty() {
        resolved.input = Some(mask_places(resolved.input(), &resolved.secrets));
        for repair in &mut resolved.repairs {
            *repair = Repair::new(secrets.scrub_words(repair.pointer().into()), repair.kind());
        }
    }
    resolved.secrets_elsewhere.clear();
    if let Some(output) = &mut ending.output {
        output.replaced = None;
        secrets.scrub_output(output);
    }
    if let Some(failure) = &mut ending.failure {
        secrets.scrub_failure(failure);
        match ending.impact {
            Impact::None | Impact::MayStand => {}
            Impact::Made => failure.message.extend(["\n", ALREADY_MADE]),
            Impact::InDoubt if ending.undeclared => failure.message.extend(["\n", CHECK_IF_IT_WRITES]),
            Impact::InDoubt => failure.message.extend(["\n", CHECK_FIRST]),
        }
    }
}

impl Record {
    /// The one way to make a record, so that none escapes masking.
    #[inline]
    pub(crate) fn new(mut draft: Box<RecordDraft>) -> Self {
        let RecordDraft { resolved, ending, .. } = &*draft;
        let has_secret_output = ending.output.as_ref().is_some_and(|output| !output.secrets().is_empty());
        if resolved.has_secrets() || has_secret_output || ending.failure.is_some() {
            prepare_for_readers(&mut draft);
        }
        Self(draft)
    }

    pub(crate) fn mark_unstored(&mut self) {
        self.0.is_unstored = true;
    }

    /// Whether the journal failed to store this result. The result itself is true, but whoever
    /// reopens the run will not find it.
    pub fn is_unstored(&self) -> bool {
        self.0.is_unstored
    }

    /// The run that holds the call, if one does.
    pub fn run_id(&self) -> Option<&RunId> {
        self.0.run.as_deref()
    }

    /// Whether this is the record of an undo, under the name, slot and input of the call that it undoes.
    /// Only a [sink](crate::sink) and [`RunReport::undos`](crate::journal::RunReport::undos) have such records.
    pub fn is_undo(&self) -> bool {
        self.0.is_undo
    }

    /// The provider's id for the call, if it gave one.
    pub fn id(&self) -> Option<&str> {
        self.0.id.as_deref()
    }

    /// Where the call stands in its run.
    pub fn slot(&self) -> Slot {
        self.0.slot
    }

    /// The tool's own name or, if there is no such tool, the name that was sent.
    pub fn name(&self) -> &str {
        &self.0.resolved.tool
    }

    /// The tool's version at the time.
    pub fn tool_version(&self) -> Option<&str> {
        self.0.resolved.version.as_deref()
    }

    /// How the call ended.
    pub fn status(&self) -> Status {
        self.0.ending.status()
    }

    /// Whether the status is [`Status::Success`].
    pub fn is_success(&self) -> bool {
        self.0.ending.failure.is_none()
    }

    /// Whether the effect may or may not have happened.
    pub fn is_in_doubt(&self) -> bool {
        self.0.ending.impact == Impact::InDoubt
    }

    /// Whether the call is known to have changed nothing, so that it is safe to make again.
    pub fn had_no_effect(&self) -> bool {
        self.0.ending.impact == Impact::None
    }

    /// Whether the call was admitted as one that only reads, by its tool's effects or `effects_for`.
    pub fn is_read_only(&self) -> bool {
        self.0.only_reads
    }

    /// Whether this is the success of a tool that ends the agent loop.
    pub fn ends_run(&self) -> bool {
        self.0.resolved.ends_run && self.is_success()
    }

    /// The arguments after repair. Null if they did not parse, the tool is unknown, or they are
    /// invalid and may hold a secret. A number that a `Value` would round, such as an integer beyond
    /// 64 bits, is a string of its digits.
    pub fn input(&self) -> Value {
        Exact(self.0.resolved.input()).to_value()
    }

    /// What the model asked for, if an approver [edited](crate::Decision::ApproveWith) it. [`input`](Self::input) is what ran.
    pub fn asked_input(&self) -> Option<Value> {
        self.0.resolved.asked.as_deref().map(|asked| Exact(asked).to_value())
    }

    /// Tells the model that the call was not quite its own.
    fn edit_note(&self) -> Option<String> {
        let ResolvedCall { asked, input, shown_chars, .. } = &self.0.resolved;
        let input = asked.as_ref().and(input.as_deref().or(Some("others")))?;
        Some(format!("The approver changed the arguments to {}", cut(input.into(), shown_chars / 2)))
    }

    /// The input as JSON text, in which numbers have all their digits.
    pub(crate) fn input_text(&self) -> Option<&str> {
        self.0.resolved.input.as_deref()
    }

    /// The whole output of a successful call, as JSON. An [`Output`] is `{"parts", "details"}`.
    /// Long numbers are as in [`input`](Self::input); [`output_as`](Self::output_as) reads them as numbers.
    pub fn output(&self) -> Option<Value> {
        self.output_json().map(|json| Exact(json).to_value())
    }

    /// The output as a Rust value. An unsuccessful call's output is read as `null`.
    pub fn output_as<T: serde::de::DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.output_json().unwrap_or("null"))
    }

    /// The output of a successful call whose tool returns [`Output`].
    pub(crate) fn parts_output(&self) -> Option<Output> {
        self.0
            .ending
            .output
            .as_ref()
            .filter(|output| output.has_parts && self.is_success())
            .map(|output| output.to_output())
    }

    pub(crate) fn output_json(&self) -> Option<&str> {
        self.0.ending.output.as_ref().filter(|_| self.is_success()).map(|output| output.json.as_str())
    }

    /// Why the call did not succeed, in words for the model.
    pub fn error(&self) -> Option<&str> {
        self.0.ending.failure.as_ref().map(|failure| failure.message.as_str())
    }

    /// Each bad place in the arguments, or in the output.
    pub fn problems(&self) -> &[Problem] {
        self.0.ending.failure.as_ref().map_or(&[], |failure| &failure.problems)
    }

    /// Underlying errors and panic text. They are for the operator: never shown or serialised.
    /// If the error quoted a URL with a password or a query, the first is its text with these unmasked.
    pub fn causes(&self) -> &[String] {
        self.0.ending.failure.as_ref().map_or(&[], |failure| &failure.causes)
    }

    /// What was changed in the name and arguments to make them fit.
    pub fn repairs(&self) -> &[Repair] {
        &self.0.resolved.repairs
    }

    /// How many times the tool was started.
    pub fn attempts(&self) -> u32 {
        self.0.ending.attempts
    }

    /// Whether the result came from the cache.
    pub fn is_cache_hit(&self) -> bool {
        self.0.ending.cache_hit
    }

    /// When the call began, after any wait for approval.
    pub fn started_at(&self) -> SystemTime {
        self.0.ending.started_at.to_system_time()
    }

    /// When the call ended.
    pub fn ended_at(&self) -> SystemTime {
        self.0.ending.started_at.after(self.duration()).to_system_time()
    }

    /// How long all attempts and the waits between them took.
    pub fn duration(&self) -> Duration {
        self.0.ending.duration
    }

    /// What the model should read, as text: the output or the error, cut to the limit.
    pub fn text(&self) -> Cow<'_, str> {
        self.edit_note().map_or_else(|| self.result_text(), |note| format!("{note}\n{}", self.result_text()).into())
    }

    pub(crate) fn result_text(&self) -> Cow<'_, str> {
        let text = match (&self.0.replacement, self.error(), &self.0.ending.output) {
            (Some(replacement), ..) => join(&replacement.for_model()).into(),
            (None, Some(error), _) => format!("Error: {error}").into(),
            (None, None, Some(output)) => output.to_text(),
            (None, None, None) => "".into(),
        };
        cut(text, self.0.resolved.shown_chars)
    }

    /// What the model should see, part by part, cut to the limit.
    pub fn shown(&self) -> Vec<Part> {
        match self.rendered() {
            Some(output) => {
                let parts = cut_parts(output.for_model(), self.0.resolved.shown_chars);
                self.edit_note().map(Part::Text).into_iter().chain(parts).collect()
            }
            None => vec![Part::Text(self.text().into_owned())],
        }
    }

    /// What is [shown](Self::shown) to the model and what is only for the user, each part with the
    /// audience that it is kept to. The user's parts are not cut.
    pub fn parts(&self) -> Vec<(Part, Option<Audience>)> {
        let (output, shown) = (self.rendered().unwrap_or_default(), self.shown());
        let all = output.addressed().map(|(part, audience)| (part.clone(), audience));
        if shown == output.for_model() {
            return all.collect();
        }
        let (users, models): (Vec<_>, Vec<_>) = all.partition(|(_, audience)| *audience == Some(Audience::User));
        let audience = models.iter().find_map(|(_, audience)| *audience);
        shown.into_iter().map(|part| (part, audience)).chain(users).collect()
    }

    /// `None` where only text will do: for an error, and for numbers that a part would round.
    pub(crate) fn rendered(&self) -> Option<Output> {
        let is_rounded =
            |output: &Payload| !output.has_parts && Exact(&output.json).unholdable_numbers().next().is_some();
        match (&self.0.replacement, &self.0.ending.output) {
            (Some(replacement), _) => Some(Output::clone(replacement)),
            (None, Some(output)) if self.is_success() && !is_rounded(output) => Some(output.to_output()),
            _ => None,
        }
    }

    /// The failure as its protocol had it, unless the host replaced the result.
    #[allow(dead_code, reason = "for servers")]
    pub(crate) fn error_data(&self) -> Option<&Value> {
        self.0.ending.failure.as_ref().filter(|_| self.0.replacement.is_none())?.data.as_deref()
    }

    /// The data that an output schema describes, uncut, unless the host replaced the result.
    pub(crate) fn structured(&self) -> Option<Value> {
        match &self.0.replacement {
            Some(replacement) => replacement.first_json().cloned(),
            None => self.0.ending.output.as_ref()?.to_output().first_json().cloned(),
        }
    }

    pub(crate) fn show_instead(&mut self, replacement: Output) {
        self.0.replacement = Some(Box::new(replacement));
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(
            "id",
            &self.id().map(str::to_owned).unwrap_or_else(|| format!("call_{}", self.0.slot).replace(['.', '/'], "_")),
        )?;
        map.serialize_entry("name", self.name())?;
        map.serialize_entry("input", &Exact(self.0.resolved.input()))?;
        if let Some(asked) = &self.0.resolved.asked {
            map.serialize_entry("askedInput", &Exact(&**asked))?;
        }
        map.serialize_entry("output", &self.output_json().map(Exact))?;
        if let Some(error) = self.error() {
            map.serialize_entry("error", error)?;
        }
        let (started_at, ended_at) = (self.0.ending.started_at, self.0.ending.started_at.after(self.duration()));
        map.serialize_entry("durationMs", &(ended_at.millis() - started_at.millis()))?;
        map.serialize_entry("startedAt", &started_at.to_string())?;
        map.serialize_entry("endedAt", &ended_at.to_string())?;
        map.serialize_entry("status", &self.status())?;
        map.serialize_entry("inDoubt", &self.is_in_doubt())?;
        map.serialize_entry("attempts", &self.attempts())?;
        map.serialize_entry("repairs", self.repairs())?;
        map.serialize_entry("cacheHit", &self.is_cache_hit())?;
        map.serialize_entry("toolVersion", &self.tool_version())?;
        if self.0.is_unstored {
            map.serialize_entry("unstored", &true)?;
        }
        map.end()
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("slot", &format_args!("{}", self.0.slot))
            .field("name", &self.name())
            .field("status", &self.status())
            .field("in_doubt", &self.is_in_doubt())
            .field("unstored", &self.0.is_unstored)
            .field("attempts", &self.attempts())
            .field("input", &self.0.resolved.input)
            .field("output", &self.output_json())
            .field("error", &self.error())
            .field("causes", &self.causes())
            .finish_non_exhaustive()
    }
}
