//! The tool list for a request, without what policy keeps from the model.

use super::{Run, Runtime};
use crate::{Export, ExportError, ExportOptions};

impl Runtime {
    /// The [offered](Self::offered) tools as a request's tool list.
    pub fn export(&self, options: impl Into<ExportOptions>) -> Result<Export, ExportError> {
        Export::new(&self.offered(), options)
    }
}

impl Run {
    /// The tools that this run [offers](Self::offered) now, as a request's tool list.
    pub fn export(&self, options: impl Into<ExportOptions>) -> Result<Export, ExportError> {
        Export::new(&self.offered(), options)
    }
}
