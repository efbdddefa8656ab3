//! A wait and its answers as they may leave the journal, with secrets masked.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;

use super::state::WaitState;
use crate::WaitKind;
use crate::journal::call_log::{CallLog, WaitLog};
use crate::journal::entry::StoredAnswer;
use crate::journal::rfc3339;
use crate::output::Payload;
use crate::record::{Exact, Question, Reply, ResolvedCall, Timestamp};
use crate::schema::Schema;

/// An approval or another wait, open or not.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WaitDetails {
    /// Its [id](crate::Wait::id).
    pub id: String,
    /// What it is for.
    pub kind: WaitKind,
    /// When it began.
    #[serde(serialize_with = "rfc3339::time")]
    pub asked_at: SystemTime,
    /// When it ends unanswered.
    #[serde(serialize_with = "rfc3339::optional")]
    pub expires_at: Option<SystemTime>,
    /// Why approval was asked for.
    pub reason: Option<String>,
    /// Where it stands, and the answer if it has one.
    #[serde(flatten)]
    pub standing: AnswerDetails,
    /// The answers that came too late, the oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub late: Vec<AnswerDetails>,
}

/// One answer to a wait.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AnswerDetails {
    /// What it makes of the wait.
    pub state: WaitState,
    /// When it was given, or the wait stopped being open.
    #[serde(serialize_with = "rfc3339::optional")]
    pub closed_at: Option<SystemTime>,
    /// Who gave it, as the host has said.
    pub by: Option<String>,
    /// The words that came with a no, an error or a cancellation.
    pub answer: Option<String>,
    /// The value, or the edited arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

/// What is known of the run when it is read.
pub(super) struct Reading<'a> {
    pub read_at: Timestamp,
    pub updated_at: Timestamp,
    pub late: &'a BTreeMap<String, Vec<StoredAnswer>>,
}

impl WaitDetails {
    pub(super) fn new(asked: &WaitLog, log: &CallLog, is_waiting: bool, run: &Reading<'_>) -> Self {
        let (question, call, ending) = (&asked.question, log.resolved(), log.forward.ending.as_ref());
        let given = |answer| AnswerDetails::new(answer, question, &call);
        let unanswered = |state, at: Option<Timestamp>| AnswerDetails {
            state,
            closed_at: at.map(Timestamp::to_system_time),
            by: None,
            answer: None,
            value: None,
        };
        let standing = match &asked.answer {
            Some(answer) => given(answer),
            None if is_waiting => unanswered(WaitState::Open, None),
            None if ending.is_none() && question.has_expired(run.read_at) => {
                unanswered(WaitState::Expired, question.expires_at)
            }
            None => unanswered(WaitState::Void, Some(ending.map_or(run.updated_at, |ending| ending.started_at))),
        };
        let mut late: Vec<_> = run.late.get(&question.id).into_iter().flatten().map(given).collect();
        late.sort_by_key(|answer| answer.closed_at);
        Self {
            id: question.id.clone(),
            kind: question.kind,
            asked_at: question.asked_at.unwrap_or_default().to_system_time(),
            expires_at: question.expires_at.map(Timestamp::to_system_time),
            reason: question.reason.clone().map(|reason| call.secrets().scrub(reason)),
            standing,
            late,
        }
    }
}

impl AnswerDetails {
    fn new(StoredAnswer { answer, at }: &StoredAnswer, question: &Question, call: &ResolvedCall) -> Self {
        let secrets = call.secrets();
        let masked = |mut value: Payload| {
            secrets.scrub_output(&mut value);
            Exact(value.json).to_value()
        };
        let (words, value) = match &answer.reply {
            Reply::Deny(words) | Reply::Abort(words) | Reply::Cancel(words) | Reply::Void(words) => (Some(words), None),
            Reply::Error { message, .. } => (Some(message), None),
            Reply::Value(json) => (None, Some(masked(question.marked(json)))),
            Reply::ApproveWith(json) => {
                // Only once it is repaired can the schema tell where its secrets are.
                let schema = question.schema.clone().and_then(|schema| Schema::compile_input(schema).ok());
                let edited = call.with_edit(json);
                let admitted =
                    schema.and_then(|it| Some(it.admit(&edited, &Default::default(), true).ok()?.text.into_owned()));
                (None, admitted.map(|json| masked(question.marked(&json))))
            }
            Reply::Approve | Reply::Expired => (None, None),
        };
        Self {
            state: WaitState::after(&answer.reply),
            closed_at: Some(at.to_system_time()),
            by: answer.by.clone(),
            answer: words.map(|words| secrets.scrub(words.clone())),
            value,
        }
    }
}
