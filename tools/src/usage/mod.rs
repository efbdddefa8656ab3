//! Usage logs: which tools an assistant called, in the `tool_usage` format, and what the order suggests.
//!
//! ```
//! use toolwright::usage::{Pattern, Scoring, UsageLog};
//!
//! let log = UsageLog::parse(r#"[{"name":"grep_search"},{"name":"edit_file","args":{"path":"a.rs"}}]"#)?;
//! let summary = log.summarize(&Scoring::new().file_changes(1).response_length(400));
//! assert_eq!(summary.sequence(), "grep_search→edit_file");
//! assert_eq!(summary.patterns(), [Pattern::SearchThenEdit]);
//! # Ok::<(), toolwright::usage::UsageError>(())
//! ```

mod log;
mod scoring;
mod summary;

pub use self::log::{UsageError, UsageLog};
pub use self::scoring::{Activity, ParseActivityError, Scoring};
pub use self::summary::{Pattern, Summary};
