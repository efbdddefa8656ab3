use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

/// Values that tools share, one per type.
#[derive(Clone, Default)]
pub(crate) struct State(Vec<(StateKey, Arc<dyn Any + Send + Sync>)>);

/// A type that a tool needs to find in the state.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct StateKey {
    id: TypeId,
    shared_id: TypeId,
    pub type_name: &'static str,
}

impl StateKey {
    pub fn of<T: 'static>() -> Self {
        Self { id: TypeId::of::<T>(), shared_id: TypeId::of::<Arc<T>>(), type_name: type_name::<T>() }
    }

    pub fn is_among(self, types: &[TypeId]) -> bool {
        types.contains(&self.id) || types.contains(&self.shared_id)
    }
}

impl State {
    /// An `Arc<T>` is found both as itself and as `T`, so that the host can keep a handle.
    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.0
            .iter()
            .rev()
            .find_map(|(_, value)| value.downcast_ref().or_else(|| value.downcast_ref::<Arc<T>>().map(Arc::as_ref)))
    }

    /// A later value hides an earlier one of the same type.
    pub fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.push((StateKey::of::<T>(), Arc::new(value)));
    }

    pub fn contains(&self, key: StateKey) -> bool {
        self.0.iter().any(|(given, _)| key.is_among(&[given.id]))
    }

    /// A fault for each value that hides another. Only those that were `inherited` may be hidden.
    pub fn doubled(&self, inherited: Option<&Self>) -> impl Iterator<Item = String> {
        let own = &self.0[inherited.map_or(0, |state| state.0.len())..];
        let hides = |later: StateKey, earlier: StateKey| later.is_among(&[earlier.id]) || earlier.is_among(&[later.id]);
        let doubles =
            own.iter().enumerate().filter(move |(at, (key, _))| own[..*at].iter().any(|it| hides(*key, it.0)));
        doubles.map(|(_, (key, _))| {
            format!("state of type `{}` is given twice: wrap each value in a type of its own", key.type_name)
        })
    }
}
