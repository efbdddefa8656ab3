//! All that a body has asked for: what is made and when, and which result it gets next.
//!
//! A body takes the same path on every replay, because it is given one result at a time, only one that it
//! awaits, and in the stored order. Until the stored history is used up, nothing is noted and nothing is started.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::task::{self, Poll};

use futures_util::future::{Aborted, abortable};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::order::{Order, Rank, State};
use super::own::{self, Done};
use super::past::{Past, slot_at};
use crate::journal::Fact;
use crate::output::Payload;
use crate::record::{Learnt, Timestamp};
use crate::resumable::{Ask, Channel, Given, News};
use crate::runtime::call::job::Job;
use crate::runtime::call::progress::{Pause, Process};
use crate::runtime::call::request::Aim;
use crate::runtime::error::RunError;
use crate::sync::BoxFuture;
use crate::{Record, Slot};

/// Why the body must not go on.
pub(super) enum Obstacle {
    Parked(Box<RunError>),
    InDoubt,
    PastLimit(String),
}

pub(super) struct Orders<'a> {
    job: &'a Job,
    process: Process,
    pub channel: Arc<Channel>,
    pub learnt: Arc<Learnt>,
    all: Vec<Order>,
    past: Past,
    is_replaying: bool,
    /// Those whose state may have to change.
    to_attend: VecDeque<usize>,
    /// Calls that wait for room under `overlapping_calls`.
    queued: VecDeque<usize>,
    /// Every write to the journal is among these, so that none waits for one that nobody polls.
    running: FuturesUnordered<BoxFuture<'static, Option<(usize, Done)>>>,
    working: usize,
    waiting: BTreeSet<usize>,
    ready: BTreeSet<(Rank, usize)>,
    /// Those that have their answer and are on their way to an end. No later result overtakes them.
    ending: BTreeSet<(Timestamp, usize)>,
    given: Option<(usize, bool)>,
    answers_seen: u64,
    pub obstacle: Option<Obstacle>,
    /// The body has done more than to await again, since this was last cleared.
    pub has_moved: bool,
    /// Something was started since this was last cleared.
    pub has_started: bool,
}

impl<'a> Orders<'a> {
    pub fn new(job: &'a Job, process: Process) -> Self {
        let past = job.site.ledger().map(|ledger| ledger.read(|history| Past::of(history, job.draft.slot)));
        let past = past.unwrap_or_default();
        let (all, to_attend, queued, running, working, waiting, ready, ending, given, answers_seen, obstacle) =
            Default::default();
        Self {
            job,
            process,
            is_replaying: past.len() > 0,
            channel: Channel::new(past.len(), past.changes.clone(), past.results_left()),
            learnt: Learnt::of(&job.draft.resolved),
            all,
            past,
            to_attend,
            queued,
            running,
            working,
            waiting,
            ready,
            ending,
            given,
            answers_seen,
            obstacle,
            has_moved: false,
            has_started: false,
        }
    }

    /// The first stored thing that the body has not come to yet.
    pub fn left_over(&self) -> Option<Slot> {
        slot_at(self.job.draft.slot, self.past.left_over(self.all.len())?)
    }

    pub fn is_busy(&self) -> bool {
        !self.running.is_empty() || self.working > 0
    }

    pub fn has_waits(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn awaits_a_wait(&self) -> bool {
        self.waiting.iter().any(|index| self.channel.is_awaited(*index))
    }

    pub fn awaits_anything(&self) -> bool {
        (0..self.all.len()).any(|index| self.channel.is_awaited(index))
    }

    /// Finds out which waits the body still awaits.
    pub fn rouse_waits(&self) {
        self.waiting.iter().for_each(|index| self.channel.rouse(*index));
    }

    pub fn park(&mut self, why: String) {
        self.obstacle.get_or_insert(Obstacle::Parked(Box::new(RunError::Parked(self.job.draft.slot, why))));
    }

    /// Takes in what the body has done, and says whether that was anything.
    pub fn hear(&mut self) -> bool {
        let mut has_heard = false;
        while let Some(news) = self.channel.next_news().filter(|_| self.obstacle.is_none()) {
            (has_heard, self.has_moved) = (true, self.has_moved || !matches!(news, News::Awaited(_)));
            match news {
                News::Asked(ask) => self.add(ask),
                News::Awaited(index) => self.changing(index).is_wanted = true,
                News::Dropped(index) => self.changing(index).is_dropped = true,
                News::Taken(index) => self.taken(index),
                News::Worked(index, result) => {
                    let Order { site, slot, .. } = &self.all[index];
                    self.run(index, own::store_step(Arc::clone(site), *slot, result).boxed());
                }
            }
            let is_caught_up = self.past.results_left() == 0 && self.all.len() >= self.past.len();
            if self.is_replaying && self.obstacle.is_none() && is_caught_up {
                self.is_replaying = false;
                (self.past.len()..self.all.len()).for_each(|index| self.note(index));
                self.to_attend.extend(0..self.all.len());
            }
        }
        has_heard
    }

    fn changing(&mut self, index: usize) -> &mut Order {
        self.to_attend.push_back(index);
        &mut self.all[index]
    }

    fn add(&mut self, ask: Ask) {
        let (outer, limits, index) = (self.job.draft.slot, &self.job.site.config.limits, self.all.len());
        let number = u16::try_from(index + 1).ok().filter(|_| index < limits.inner_calls.max(self.past.len()));
        let slot = number
            .and_then(|number| outer.child(number))
            .filter(|slot| index < self.past.len() || slot.depth() <= limits.call_depth);
        let Some(slot) = slot else {
            let why = match number {
                None => format!(
                    "it asks for more than {index} inner calls, steps and waits, which is the limit `inner_calls`"
                ),
                Some(_) => format!("its calls nest more than {} deep, which is the limit `call_depth`", outer.depth()),
            };
            return self.obstacle = Some(Obstacle::PastLimit(why));
        };
        let mut order = Order::new(self.job, &self.learnt, slot, ask);
        let free = || self.past.free(index).filter_map(|place| Some((place, slot_at(outer, place)?)));
        let found = free().find(|(_, slot)| order.is_stored_at(*slot)).or_else(|| free().next());
        if let Some((place, slot)) = found {
            self.past.take(place, index);
            order.slot = slot;
            order.difference().into_iter().for_each(|difference| self.park(difference));
        }
        self.all.push(order);
        if !self.is_replaying {
            self.note(index);
        }
        self.to_attend.push_back(index);
    }

    fn note(&self, index: usize) {
        let Order { site, slot, call, role, .. } = &self.all[index];
        site.note(|| Fact::Inner { slot: *slot, call: call.clone(), role: *role });
    }

    fn taken(&mut self, index: usize) {
        let order = &mut self.all[index];
        order.has_ticket |= self.given.take().is_some_and(|(_, is_ticket)| is_ticket);
        if !self.past.pass_result() {
            order.site.note(|| Fact::Returned { slot: order.slot });
        }
    }

    /// Starts and cancels what the body now wants and no longer wants.
    pub fn attend(&mut self) {
        let answers = self.job.site.ledger().map_or(0, |ledger| ledger.read(|history| history.answered));
        if std::mem::replace(&mut self.answers_seen, answers) != answers {
            for index in Vec::from_iter(self.waiting.iter().copied()) {
                self.go_on_if_answered(index);
            }
        }
        while let Some(index) = self.to_attend.pop_front() {
            self.attend_to(index, false);
            self.offer(index);
        }
        while self.has_room()
            && let Some(index) = self.queued.pop_front()
        {
            self.attend_to(index, true);
        }
    }

    fn has_room(&self) -> bool {
        self.running.len() < self.job.site.config.limits.overlapping_calls.max(1)
    }

    fn go_on_if_answered(&mut self, index: usize) {
        let order = &self.all[index];
        let open = order.open_waits();
        if matches!(order.state, State::Waiting(before) if open < before || open == 0) {
            self.set(index, State::Idle);
            self.to_attend.push_back(index);
        }
    }

    fn attend_to(&mut self, index: usize, is_its_turn: bool) {
        let order = &self.all[index];
        let (has_ended, is_under_way, must_finish) =
            order.read(|log| (log.forward.ending.is_some(), log.forward.is_under_way(), log.is_write_under_way()));
        let (site, slot, process) = (Arc::clone(&order.site), order.slot, self.process);
        let is_unwanted = order.is_dropped && !has_ended && !must_finish;
        match (&order.state, &order.ask) {
            _ if self.is_replaying && !has_ended => {}
            (State::Ended(_) | State::Closing, _) => {}
            // It is storing its result or its wait, or has started and runs on.
            (State::Running(..), Ask::Step(_) | Ask::Wait { .. }) => {}
            (State::Running(..), Ask::Sleep(_)) if site.can_wait() => {}
            (State::Running(..), _) if is_under_way => {}
            _ if is_unwanted => {
                let closed = own::wind_up(site, slot, "its caller no longer wanted it", process);
                self.running.push(closed.map(move |done| Some((index, done))).boxed());
                self.set(index, State::Closing);
            }
            (State::Running(..) | State::Waiting(_) | State::Working, _) => {}
            (State::Idle, Ask::Call { .. }) if has_ended || is_its_turn || must_finish && order.is_dropped => {
                self.run(index, process(site, Aim::Call, slot, order.call.clone()).map(own::done).boxed());
            }
            (State::Idle, _) if has_ended => self.set(index, State::Ended(None)),
            (State::Idle, Ask::Change(_)) => {
                own::end(&site, slot, Ok(Payload::plain("null")));
                self.set(index, State::Ended(None));
            }
            (State::Idle, _) if !order.is_wanted => {}
            (State::Idle, Ask::Call { .. }) => self.queued.push_back(index),
            (State::Idle, Ask::Wait { schema, expires, .. }) => {
                self.run(index, own::wait(site, slot, *expires, Some(schema.clone())).boxed())
            }
            (State::Idle, Ask::Sleep(time)) => self.run(index, own::wait(site, slot, Some(*time), None).boxed()),
            (State::Idle, Ask::Step(_)) => {
                self.set(index, State::Working);
                self.channel.give(index, Given::Go);
            }
        }
    }

    fn run(&mut self, index: usize, work: BoxFuture<'static, Done>) {
        let order = &self.all[index];
        self.has_started |=
            order.read(|log| log.forward.ending.is_none() && log.open_question().is_none() && log.body.is_none());
        let answered_at = order.answered_at().filter(|_| !self.is_replaying);
        let (work, abort) = abortable(work);
        self.running.push(work.map(move |done: Result<_, Aborted>| Some((index, done.ok()?))).boxed());
        self.set(index, State::Running(abort, answered_at));
        self.ending.extend(answered_at.map(|at| (at, index)));
    }

    fn set(&mut self, index: usize, state: State) {
        self.working += usize::from(matches!(state, State::Working));
        if let State::Waiting(_) = state {
            self.waiting.insert(index);
        }
        match std::mem::replace(&mut self.all[index].state, state) {
            State::Working => self.working -= 1,
            State::Waiting(_) => drop(self.waiting.remove(&index)),
            State::Running(earlier, answered_at) => {
                earlier.abort();
                answered_at.map(|at| self.ending.remove(&(at, index)));
            }
            State::Idle | State::Closing | State::Ended(_) => {}
        }
    }

    /// Looks for answers that were given elsewhere, and for timers that are due.
    pub fn collect_answers(&mut self) {
        let ledger = self.job.site.ledger().cloned();
        self.running.extend(ledger.map(|ledger| async move { ledger.collect_answers().await.ok().and(None) }.boxed()));
    }

    /// Polls what is running, and says whether anything has come to an end.
    pub fn poll(&mut self, cx: &mut task::Context<'_>) -> bool {
        let mut has_ended = false;
        while let Poll::Ready(Some(finished)) = self.running.poll_next_unpin(cx) {
            has_ended = true;
            let Some((index, done)) = finished else { continue };
            match done {
                Ok(record) if record.as_ref().is_some_and(Record::is_in_doubt) => {
                    self.obstacle.get_or_insert(Obstacle::InDoubt);
                    self.set(index, State::Ended(record));
                }
                Ok(record) => self.set(index, State::Ended(record)),
                Err(Pause::Waiting) => {
                    self.set(index, State::Waiting(self.all[index].open_waits()));
                    self.go_on_if_answered(index);
                }
                Err(Pause::Parked(error)) => {
                    self.obstacle = Some(Obstacle::Parked(error));
                    self.set(index, State::Idle);
                }
            }
            self.to_attend.push_back(index);
        }
        has_ended
    }

    fn offer(&mut self, index: usize) {
        if self.channel.is_awaited(index) && !self.is_replaying {
            self.ready.extend(self.all[index].rank(false).map(|rank| (rank, index)));
        }
    }

    /// Gives the body its next result, if there is one that it awaits. Call it only when the body is at rest.
    pub fn give_next(&mut self) -> bool {
        if self.given.is_some_and(|(index, _)| !self.channel.take_back(index)) {
            // It has been taken on another thread, and the news is on its way.
            return true;
        }
        let is_offered = |orders: &Self, index: usize| {
            orders.all.get(index).is_some_and(|order| order.rank(orders.is_replaying).is_some())
                && orders.channel.is_awaited(index)
        };
        let next = if self.is_replaying {
            self.past.next_result().filter(|index| is_offered(self, *index))
        } else {
            let first_ending = self.ending.first().map(|(at, _)| *at);
            let mut next = None;
            while next.is_none()
                && self.ready.first().is_some_and(|((at, _), _)| first_ending.is_none_or(|it| *at < it))
            {
                next = self.ready.pop_first().map(|(_, index)| index).filter(|index| is_offered(self, *index));
            }
            next
        };
        let given = next.and_then(|index| Some((index, self.all[index].next(&self.learnt)?)));
        self.given = given.as_ref().map(|(index, given)| (*index, matches!(given, Given::Ticket(_))));
        given.map(|(index, given)| self.channel.give(index, given)).is_some()
    }

    /// The body is gone, and with it its wish for anything that has not ended.
    pub fn drop_all(&mut self) {
        self.all.iter_mut().for_each(|order| order.is_dropped = true);
        self.to_attend.extend(0..self.all.len());
    }

    /// Whether anything is still to be waited for once the body is gone.
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }
}
