use serde::{Deserialize, Serialize};

use crate::Effect;

/// What a sandbox grants, as a run stores it. Any build reads it, also one without sandboxes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grants {
    /// Lists of patterns. A tool's name must fit one of each.
    pub tools: Vec<Vec<String>>,
    pub effects: Vec<Effect>,
    /// `None` grants every origin.
    pub origins: Option<Vec<String>>,
    pub workspace: Option<String>,
}
