//! Whether an undo would get the output that its call returned, which a skipped field prevents.
//!
//! `(&&&Probe(&output)).__reads_back()` compares by the best means that the type has.

use super::probe::Probe;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Debug;

pub trait ByEquality {
    fn __reads_back(&self) -> bool;
}

impl<T: Serialize + DeserializeOwned + PartialEq> ByEquality for &&Probe<'_, T> {
    fn __reads_back(&self) -> bool {
        read_back(self.0).is_none_or(|read| read == *self.0)
    }
}

pub trait ByDebug {
    fn __reads_back(&self) -> bool;
}

impl<T: Serialize + DeserializeOwned + Debug> ByDebug for &Probe<'_, T> {
    fn __reads_back(&self) -> bool {
        read_back(self.0).is_none_or(|read| show_the_same(&read, self.0))
    }
}

pub trait ByNothing {
    fn __reads_back(&self) -> bool {
        true
    }
}

impl<T> ByNothing for Probe<'_, T> {}

/// An output that cannot be read back at all fails its undo by itself, and with the cause.
fn read_back<T: Serialize + DeserializeOwned>(output: &T) -> Option<T> {
    serde_json::from_str(&serde_json::to_string(output).ok()?).ok()
}

/// In any order of lines, since two equal hash maps list their entries differently.
fn show_the_same(a: &dyn Debug, b: &dyn Debug) -> bool {
    let lines = |value: &dyn Debug| {
        let mut lines: Vec<_> = format!("{value:#?}").lines().map(str::to_owned).collect();
        lines.sort_unstable();
        lines
    };
    lines(a) == lines(b)
}
