use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use crate::json::fingerprint;

/// What an idempotency key is made from. Most tools never ask for theirs, so hashing waits.
#[derive(Clone)]
pub(crate) enum KeySeed {
    Known(Arc<str>),
    /// A call of a run, whose key follows from its place.
    Derived(Arc<dyn Fn() -> String + Send + Sync>),
    /// A call outside any run: no other call, in any process, has these numbers and our nonce.
    Unique {
        thread: u64,
        serial: u64,
    },
}

impl KeySeed {
    pub fn unique() -> Self {
        static THREADS: AtomicU64 = AtomicU64::new(0);
        thread_local! {
            static NEXT: Cell<(u64, u64)> = Cell::new((THREADS.fetch_add(1, Ordering::Relaxed), 0));
        }
        let (thread, serial) = NEXT.get();
        NEXT.set((thread, serial + 1));
        Self::Unique { thread, serial }
    }

    pub fn to_key(&self) -> String {
        static PROCESS: LazyLock<String> = LazyLock::new(|| {
            let random = (getrandom::u64(), getrandom::u64());
            format!("{random:?} {:?} {}", SystemTime::now(), std::process::id())
        });
        match self {
            Self::Known(key) => key.to_string(),
            Self::Derived(derive) => derive(),
            Self::Unique { thread, serial } => fingerprint(&[&PROCESS, &format!("{thread}.{serial}")]),
        }
    }
}

/// `digits` hexadecimal digits that differ on every call.
pub(crate) fn unique_token(digits: usize) -> String {
    KeySeed::unique().to_key().chars().take(digits).collect()
}

/// A number that no other call of this function gives, in any process.
pub(super) fn random() -> u64 {
    u64::from_str_radix(&unique_token(13), 16).unwrap_or_default()
}

/// A number that no other call of this function gives in this process.
pub(crate) fn unique_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
