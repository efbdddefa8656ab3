use std::time::Duration;

use super::{Retry, Tool};

/// The settings that a runtime may give to tools which state none. `None` is not stated.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Defaults {
    pub timeout: Option<Option<Duration>>,
    pub retry: Option<Retry>,
}

impl Defaults {
    /// The tool under these defaults, if that is another.
    pub(super) fn change(&self, tool: &Tool) -> Option<Tool> {
        let own = &tool.settings().own;
        let timeout = own.timeout.or(self.timeout).unwrap_or(tool.timeout());
        let retry = own.retry.or(self.retry).unwrap_or(tool.retry());
        let uses = tool.uses().clone().under(self);
        ((timeout, retry) != (tool.timeout(), tool.retry()) || !uses.is_same(tool.uses())).then(|| {
            tool.changed(|it| (it.settings.timeout, it.settings.retry, it.settings.uses) = (timeout, retry, uses))
        })
    }
}
