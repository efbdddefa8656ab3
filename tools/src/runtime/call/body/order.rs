//! One thing that a body has asked for, while the body runs.

use std::sync::Arc;

use futures_util::future::AbortHandle;

use crate::journal::{CallLog, History, Role};
use crate::record::{Learnt, Reply, Timestamp};
use crate::resumable::{Ask, CallError, Given};
use crate::runtime::call::job::Job;
use crate::runtime::call::learnt::learn;
use crate::runtime::call::site::Site;
use crate::{Call, ErrorKind, Record, Slot};

pub(super) struct Order {
    pub slot: Slot,
    pub role: Role,
    pub call: Call,
    pub site: Arc<Site>,
    pub ask: Ask,
    pub state: State,
    /// It has been polled.
    pub is_wanted: bool,
    pub is_dropped: bool,
    pub has_ticket: bool,
}

pub(super) enum State {
    Idle,
    /// The body itself is at a step's work.
    Working,
    /// With the time of its answer, if that is why it runs.
    Running(AbortHandle, Option<Timestamp>),
    /// It is being wound up.
    Closing,
    /// With so many waits open.
    Waiting(usize),
    Ended(Option<Record>),
}

/// When a result came to be. Of two that are there, the body gets the earlier.
pub(super) type Rank = (Timestamp, u64);

impl Order {
    pub fn new(job: &Job, learnt: &Arc<Learnt>, slot: Slot, ask: Ask) -> Self {
        let (role, call, site) = match &ask {
            Ask::Call { call, output } => {
                // A struct of arguments knows the tool by the name that it had before any prefix.
                let (tool, uses) = (call.name(), job.tool().uses());
                let renamed = || uses.iter().find(|used| used.names().any(|name| name == tool));
                let name = uses.get(tool).or_else(renamed).map_or(tool, |used| used.name());
                let site = job.site.inside(job.tool(), name, Some(Arc::clone(learnt)));
                let call =
                    if name == tool { call.clone() } else { call.clone().with_name(name) }.within(&site.config.limits);
                let returns = site.tools.get(name).and_then(|tool| tool.settings().output_type);
                let is_misread = output.zip(returns).is_some_and(|(expected, returns)| expected != returns);
                let why = "the tool of this name returns another type than its arguments say: use `call_as`";
                (Role::Call, if is_misread { call.refused(why) } else { call }, site)
            }
            Ask::Wait { name, .. } => (Role::Wait, Call::new(&**name, ""), Arc::clone(&job.site)),
            Ask::Sleep(time) => {
                (Role::Sleep, Call::new("sleep", format!(r#"{{"ms":{}}}"#, time.as_millis())), Arc::clone(&job.site))
            }
            Ask::Step(name) => (Role::Step, Call::new(&**name, ""), Arc::clone(&job.site)),
            Ask::Change(name) => (Role::Change, Call::new(&**name, ""), Arc::clone(&job.site)),
        };
        Self { slot, role, call, site, ask, state: State::Idle, is_wanted: false, is_dropped: false, has_ticket: false }
    }

    pub fn read<T: Default>(&self, look: impl FnOnce(&CallLog) -> T) -> T {
        self.site.read(self.slot, look).unwrap_or_default()
    }

    pub fn is_stored_at(&self, slot: Slot) -> bool {
        self.site.read(slot, |stored| stored.role == self.role && stored.call.stands_for(&self.call)) == Some(true)
    }

    /// How this differs from what is stored in its place, if it does. A sleep keeps the time that it began with.
    pub fn difference(&self) -> Option<String> {
        self.read(|stored| {
            let (was, is) = (describe(stored.role, &stored.call), describe(self.role, &self.call));
            match was == is {
                true if self.role == Role::Sleep || stored.call.stands_for(&self.call) => None,
                true => Some(format!("at {} its body makes {is} with other arguments than before", self.slot)),
                false => Some(format!("at {} its body asks for {is}, where it asked for {was} before", self.slot)),
            }
        })
    }

    /// When its wait for a result was answered, if it was.
    pub fn answered_at(&self) -> Option<Timestamp> {
        self.read(|log| {
            let asked = log.wait.as_ref()?;
            let answer = asked.answer.as_ref()?;
            asked.question.expires_at.filter(|_| answer.answer.reply == Reply::Expired).or(Some(answer.at))
        })
    }

    /// `None` if the body can be given nothing of it yet.
    pub fn rank(&self, is_replaying: bool) -> Option<Rank> {
        let is_stored = is_replaying || matches!(self.state, State::Waiting(_) | State::Ended(_));
        if self.role == Role::Wait && !self.has_ticket && is_stored && self.read(|log| log.wait.is_some()) {
            return Some(Rank::default());
        }
        let State::Ended(_) = self.state else { return None };
        let ended = |log: &CallLog| {
            Some((log.forward.ending.as_ref().map(|it| it.started_at.after(it.duration))?, log.forward.ended_as))
        };
        self.read(ended).map(|(at, entry)| (self.answered_at().unwrap_or(at), entry))
    }

    /// What it has for the body: a wait's ticket first, and then the result as it is stored, with secrets whole.
    pub fn next(&self, learnt: &Learnt) -> Option<Given> {
        let record = if let State::Ended(record) = &self.state { record.clone() } else { None };
        self.read(|log| {
            learn(learnt, log);
            if let Some(ticket) =
                log.wait.as_ref().and_then(|wait| wait.question.ticket.clone()).filter(|_| !self.has_ticket)
            {
                return Some(Given::Ticket(ticket));
            }
            let ending = log.forward.ending.as_ref()?;
            let Some(failure) = &ending.failure else {
                return Some(Given::Output(ending.output.as_ref()?.json.clone(), record));
            };
            let why = record.as_ref().and_then(Record::error).unwrap_or(&failure.message);
            let kind = failure.data.clone().and_then(|kind| serde_json::from_value(*kind).ok());
            let error = match self.role {
                Role::Step => CallError::new(failure.status, why).with_kind(kind.unwrap_or(ErrorKind::Unclassified)),
                _ => CallError::new(failure.status, format!("`{}` failed: {why}", self.call.name())),
            };
            Some(Given::Error(error.with_record(record)))
        })
    }

    pub fn open_waits(&self) -> usize {
        let count = |history: &History| {
            history
                .call(self.slot)
                .into_iter()
                .chain(history.inside(self.slot))
                .filter_map(CallLog::open_question)
                .count()
        };
        self.site.ledger().map_or(0, |ledger| ledger.read(count))
    }
}

fn describe(role: Role, call: &Call) -> String {
    let name = call.name().escape_debug();
    match role {
        Role::Call => format!("a call of `{name}`"),
        Role::Wait => format!("a wait for `{name}`"),
        Role::Sleep => "a sleep".to_owned(),
        Role::Step => format!("the step `{name}`"),
        Role::Change => format!("the change `{name}`"),
    }
}
