//! What an operator wants to hear of: denials, and servers that go and come.

use std::fmt::Display;
use std::io::Write;

use crate::printable::printable;

#[derive(Clone, Copy, Default)]
pub(super) struct Log {
    /// For the command line, which installs no subscriber.
    pub also_to_stderr: bool,
}

impl Log {
    pub fn tell(self, what: impl Display) {
        let what = what.to_string();
        let what = printable(&what);
        tracing::warn!(target: "toolwright", "{what}");
        if self.also_to_stderr {
            let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now());
            writeln!(std::io::stderr(), "{now} {what}").ok();
        }
    }
}
