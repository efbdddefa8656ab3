//! The listing of calls, for the journal in memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::{CallPage, FoundCall, ListedCall};
use crate::RunId;
use crate::journal::calls::line::Place;

#[derive(Default)]
pub(super) struct Calls {
    by_kind: BTreeMap<String, BTreeMap<Place, FoundCall>>,
    /// The kind and place of each slot of each run.
    by_run: HashMap<RunId, HashMap<String, (String, Place)>>,
    serial: u64,
}

impl Calls {
    pub fn list(&mut self, run: &RunId, calls: Vec<ListedCall>) {
        for ListedCall { slot, kind, ended_at, json } in calls {
            self.serial += 1;
            let (place, call) = ((ended_at, self.serial), FoundCall { run: run.clone(), serial: self.serial, json });
            self.by_kind.entry(kind.clone()).or_default().insert(place, call);
            let replaced = self.by_run.entry(run.clone()).or_default().insert(slot, (kind, place));
            self.remove(replaced);
        }
    }

    pub fn prune(&mut self, run: &RunId) {
        let places = self.by_run.remove(run).unwrap_or_default();
        self.remove(places.into_values());
    }

    fn remove(&mut self, places: impl IntoIterator<Item = (String, Place)>) {
        for (kind, place) in places {
            self.by_kind.get_mut(&kind).map(|calls| calls.remove(&place));
        }
    }

    pub fn kinds(&self) -> Vec<String> {
        self.by_kind.keys().cloned().collect()
    }

    pub fn page(&self, CallPage { kinds, since, before, limit }: CallPage) -> Vec<FoundCall> {
        let kinds = kinds.unwrap_or_else(|| self.kinds());
        let newest = kinds.iter().filter_map(|kind| self.by_kind.get(kind)).flat_map(|calls| {
            calls.range(..before).rev().take_while(|((ended_at, _), _)| since <= *ended_at).take(limit as usize)
        });
        let mut page: Vec<_> = newest.collect();
        page.sort_by_key(|(place, _)| Reverse(**place));
        page.into_iter().take(limit as usize).map(|(_, call)| call.clone()).collect()
    }
}
