//! What a run's history holds of one call.

use std::borrow::Cow;
use std::sync::Arc;

use super::entry::{Contract, Phase, Role, StoredAnswer};
use crate::effect::Effects;
use crate::output::{Payload, cut};
use crate::record::{Ending, Failure, Impact, Question, RecordDraft, Reply, ResolvedCall, Timestamp};
use crate::{Call, Limits, Record, RunId, Slot, Status, Wait};

pub(crate) type CallKind = (Cow<'static, str>, Effects);

#[derive(Clone)]
#[allow(dead_code, reason = "the times are there for a timeline")]
pub(crate) struct CallLog {
    run: Arc<RunId>,
    pub slot: Slot,
    pub call: Call,
    pub received_at: Timestamp,
    pub resolved: Option<Box<ResolvedCall>>,
    pub contract: Option<Contract>,
    pub role: Role,
    pub approval: Option<Box<WaitLog>>,
    /// For its result, or for the end of a sleep.
    pub wait: Option<Box<WaitLog>>,
    pub body: Option<Box<BodyLog>>,
    pub forward: PhaseLog,
    undo: Option<Box<PhaseLog>>,
}

#[derive(Clone)]
pub(crate) struct WaitLog {
    pub question: Question,
    pub answer: Option<StoredAnswer>,
}

/// What the body of a resumable call has done.
#[derive(Clone, Default)]
pub(crate) struct BodyLog {
    /// For each thing that it has asked for, how many results it had been given by then.
    pub asked_after: Vec<usize>,
    /// Their numbers, in the order in which it was given their results.
    pub returned: Vec<u16>,
    pub undoing: Option<Box<Failure>>,
}

impl BodyLog {
    /// The results that it had when it last asked for something. It has acted on none of the rest.
    pub fn acted_on(&self) -> &[u16] {
        &self.returned[..self.asked_after.last().copied().unwrap_or(0)]
    }
}

impl WaitLog {
    pub fn reply(&self) -> Option<&Reply> {
        Some(&self.answer.as_ref()?.answer.reply)
    }
}

/// The attempts at a call, or at its undo.
#[derive(Clone)]
pub(crate) struct PhaseLog {
    pub attempts: Vec<AttemptLog>,
    /// The attempts made before the host last reopened it, which the retry policy does not count.
    pub before_reopening: u32,
    pub ending: Option<Ending>,
    /// The entry that first ended it, which orders the rollback.
    pub ended_as: u64,
    /// An ending with an effect that was set aside by reopening.
    pub reopened_from: Option<Box<Ending>>,
}

#[derive(Clone)]
pub(crate) struct AttemptLog {
    pub started_at: Timestamp,
    pub deadline: Option<Timestamp>,
    /// Set if another attempt was to follow.
    pub failed: Option<FailedAttempt>,
    /// Set if it was the last, and unsuccessful. It outlasts a settlement or a retry.
    pub gave_up: Option<FailedAttempt>,
}

#[derive(Clone)]
#[allow(dead_code, reason = "the times are there for a timeline")]
pub(crate) struct FailedAttempt {
    pub at: Timestamp,
    pub failure: Box<Failure>,
    pub in_doubt: bool,
}

/// What a call means for the status of its run, the most urgent first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// Its body is stopped by an inner call in doubt, and so is all else that is inside it.
    HeldUp,
    Waiting,
    Unfinished,
    InDoubt,
    UndoFailed,
    EffectStands,
    Clear,
}

impl PhaseLog {
    const EMPTY: Self =
        Self { attempts: Vec::new(), before_reopening: 0, ending: None, ended_as: 0, reopened_from: None };

    pub fn count(&self) -> u32 {
        u32::try_from(self.attempts.len()).unwrap_or(u32::MAX)
    }

    pub fn is_under_way(&self) -> bool {
        self.ending.is_none() && self.count() > self.before_reopening
    }

    pub fn impact(&self) -> Option<Impact> {
        self.ending.as_ref().map(|ending| ending.impact)
    }

    /// Whether the thread of its last attempt is known to be still running.
    pub fn has_running_thread(&self) -> bool {
        self.ending.as_ref().and_then(|ending| ending.thread).is_some_and(|thread| thread.is_running())
    }

    /// Adds to a new ending what no later answer can take back: a failure partway, and a thread that ran on.
    pub fn carry_into(&self, ending: &mut Ending) {
        for earlier in self.ending.iter().chain(self.reopened_from.as_deref()) {
            ending.thread = ending.thread.or(earlier.thread);
            if earlier.may_stand || earlier.impact == Impact::MayStand {
                ending.let_stand();
            }
        }
    }

    pub(super) fn end(&mut self, ending: Ending, entry: u64) {
        if let (Some(last), Some(failure)) = (self.attempts.last_mut(), &ending.failure) {
            let (at, in_doubt) = (ending.started_at.after(ending.duration), ending.impact == Impact::InDoubt);
            last.gave_up.get_or_insert_with(|| FailedAttempt { at, failure: failure.clone(), in_doubt });
        }
        let was_made = self.reopened_from.as_ref().is_some_and(|earlier| earlier.impact == Impact::Made);
        if self.ending.replace(ending).is_none() && !was_made {
            self.ended_as = entry;
        }
    }

    pub(super) fn reopen(&mut self) {
        self.before_reopening = self.count();
        self.reopened_from = self.ending.take().filter(|ending| ending.impact != Impact::None).map(Box::new);
    }
}

impl CallLog {
    pub(super) fn new(run: Arc<RunId>, slot: Slot, call: Call, role: Role, received_at: Timestamp) -> Self {
        let (resolved, contract, approval, wait, body, undo) = Default::default();
        Self {
            run,
            slot,
            call,
            received_at,
            resolved,
            contract,
            role,
            approval,
            wait,
            body,
            forward: PhaseLog::EMPTY,
            undo,
        }
    }

    pub fn undo(&self) -> &PhaseLog {
        static NOT_BEGUN: PhaseLog = PhaseLog::EMPTY;
        self.undo.as_deref().unwrap_or(&NOT_BEGUN)
    }

    pub fn of(&self, phase: Phase) -> &PhaseLog {
        match phase {
            Phase::Call => &self.forward,
            Phase::Undo => self.undo(),
        }
    }

    pub(super) fn of_mut(&mut self, phase: Phase) -> &mut PhaseLog {
        match phase {
            Phase::Call => &mut self.forward,
            Phase::Undo => self.undo.get_or_insert_with(|| Box::new(PhaseLog::EMPTY)),
        }
    }

    /// Nothing has happened to it since it was received.
    pub fn is_new(&self) -> bool {
        self.resolved.is_none() && self.forward.ending.is_none() && self.wait.is_none()
    }

    /// It may have an effect, was started, and has not ended.
    pub fn is_write_under_way(&self) -> bool {
        self.forward.is_under_way() && !self.contract.as_ref().is_some_and(Contract::is_read_only)
    }

    pub fn is_resumable(&self) -> bool {
        self.contract.as_ref().is_some_and(|contract| contract.resumable)
    }

    /// It has begun in a way that cannot simply be begun again, and has not ended.
    pub fn must_go_on(&self) -> bool {
        self.is_write_under_way() || self.forward.is_under_way() && (self.wait.is_some() || self.is_resumable())
    }

    /// What the call itself has left in the world. A resumable one leaves nothing but through its inner calls.
    pub fn own_impact(&self) -> Option<Impact> {
        self.forward.impact().map(|impact| if self.is_resumable() { Impact::None } else { impact })
    }

    pub fn resolved(&self) -> ResolvedCall {
        let unresolved = || ResolvedCall::unresolved(self.call.name(), Limits::default().output_chars);
        let mut resolved = self.resolved.as_deref().cloned().unwrap_or_else(unresolved);
        // An undo gets the output, and may quote it.
        let output = self.forward.ending.as_ref().and_then(|ending| ending.output.as_ref());
        let marked = output.into_iter().flat_map(Payload::versions).filter(|output| !output.secrets().is_empty());
        resolved.secrets_elsewhere.extend(marked.map(|output| (output.json.clone(), output.secrets().to_vec())));
        resolved
    }

    pub fn decision(&self) -> Option<&Reply> {
        self.approval.as_ref()?.reply()
    }

    /// The later of its waits, which is the only one that can be open.
    pub(super) fn last_wait_mut(&mut self) -> Option<&mut WaitLog> {
        self.wait.as_deref_mut().or(self.approval.as_deref_mut())
    }

    #[inline]
    pub fn open_question(&self) -> Option<&Question> {
        let asked = self.wait.as_ref().or(self.approval.as_ref())?;
        Some(&asked.question).filter(|_| asked.answer.is_none() && self.forward.ending.is_none())
    }

    pub fn shown_wait(&self, question: &Question) -> Wait {
        Wait::new(RunId::clone(&self.run), self.slot, &self.resolved(), question.clone())
    }

    pub fn record(&self, phase: Phase, id: Option<&str>) -> Option<Record> {
        Some(self.record_of(self.of(phase).ending.clone()?, phase, id))
    }

    pub fn record_of(&self, ending: Ending, phase: Phase, id: Option<&str>) -> Record {
        let mut draft = RecordDraft::new(id, self.slot, self.resolved()).with(ending);
        (draft.run, draft.is_undo) = (Some(Arc::clone(&self.run)), phase == Phase::Undo);
        draft.only_reads = self.contract.as_ref().is_some_and(Contract::is_read_only);
        Record::new(draft)
    }

    /// `ending` with the masked head and tail of a long result in its place. `None` if that is short, if an
    /// undo or a body may need it, or if it is what a declared write has to show for itself.
    pub(super) fn excerpt_of(&self, ending: &Ending) -> Option<Ending> {
        const LONG_BYTES: usize = 8_000;
        const KEPT_CHARS: usize = 2_000;
        let contract = self.contract.as_ref().filter(|it| it.is_read_only() || it.effects.is_empty())?;
        let is_needed = contract.compensates || contract.resumable || self.slot.is_inner() || ending.failure.is_some();
        ending.output.as_ref().filter(|output| !is_needed && output.json.len() > LONG_BYTES)?;
        let record = self.record_of(ending.clone(), Phase::Call, None);
        let text = serde_json::Value::from(cut(record.result_text(), KEPT_CHARS)).to_string();
        Some(Ending { output: Some(Payload { is_lossy: true, ..Payload::plain(text) }), ..ending.clone() })
    }

    /// Whether a policy's cap counts it: it was admitted, and has not been refused since.
    #[inline]
    pub fn is_counted(&self) -> bool {
        let status = self.forward.ending.as_ref().map(Ending::status);
        self.contract.is_some() && !matches!(status, Some(Status::Invalid | Status::Denied))
    }

    /// Its tool and its own effects, by which a cap tells whether it covers the call.
    pub fn kind(&self) -> Option<CallKind> {
        Some((self.resolved.as_ref()?.tool.clone(), Effects::of(&self.contract.as_ref()?.effects)))
    }

    /// Why no undo is tried for an effect that the call has, or may have.
    pub fn why_no_undo(&self) -> Option<&'static str> {
        let contract = self.contract.as_ref();
        match self.own_impact()? {
            Impact::None => None,
            Impact::InDoubt => Some("it is in doubt"),
            Impact::MayStand => Some("it failed, and what it did until then may stand"),
            Impact::Made if contract.is_some_and(|contract| contract.compensates) => None,
            Impact::Made if contract.is_some_and(|contract| contract.irreversible) => Some("it is irreversible"),
            Impact::Made => Some("it has no undo"),
        }
    }

    #[inline]
    pub(super) fn standing(&self) -> Standing {
        match (self.own_impact(), self.undo().impact()) {
            (Some(Impact::None), _) if self.forward.impact() == Some(Impact::InDoubt) => Standing::HeldUp,
            (None, _) if self.open_question().is_some() => Standing::Waiting,
            (None, _) => Standing::Unfinished,
            (Some(Impact::InDoubt), _) | (_, Some(Impact::InDoubt)) => Standing::InDoubt,
            (_, Some(Impact::None | Impact::MayStand)) => Standing::UndoFailed,
            (Some(Impact::Made | Impact::MayStand), None) => Standing::EffectStands,
            (Some(Impact::None), _) | (_, Some(Impact::Made)) => Standing::Clear,
        }
    }
}
