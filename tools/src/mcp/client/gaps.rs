//! What a client's tools lack, for a runtime that holds its policy against them.

use std::sync::Mutex;

use wildmatch::WildMatch;

use crate::sync::lock;
use crate::tool::Origin;

/// All of a client's tools share one, which always tells of the newest lists.
#[derive(Default)]
pub(super) struct CurrentGaps(Mutex<Gaps>);

#[derive(Default)]
pub(super) struct Gaps {
    /// The prefixes of the servers that have listed their tools, and of the others.
    pub listed: Vec<String>,
    pub unlisted: Vec<String>,
    /// Tools that are left out, with and without their prefix.
    pub skipped: Vec<String>,
    pub faults: Vec<String>,
}

impl CurrentGaps {
    pub fn set(&self, gaps: Gaps) {
        *lock(&self.0) = gaps;
    }
}

impl Origin for CurrentGaps {
    fn faults(&self) -> Vec<String> {
        lock(&self.0).faults.clone()
    }

    /// A server that is down may have any tool, but for one under the prefix of a server that is up.
    fn may_bring(&self, name: Option<&WildMatch>) -> bool {
        let (gaps, written) = (lock(&self.0), name.map(WildMatch::to_string).unwrap_or_default());
        let is_under =
            |prefixes: &[String]| prefixes.iter().any(|prefix| !prefix.is_empty() && written.starts_with(prefix));
        is_under(&gaps.unlisted)
            || !gaps.unlisted.is_empty() && !is_under(&gaps.listed)
            || name.is_some_and(|name| gaps.skipped.iter().any(|skipped| name.matches(skipped)))
    }
}
