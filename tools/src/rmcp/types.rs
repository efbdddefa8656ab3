//! What `#[tool]` makes of rmcp's results and errors.

use rmcp::model::{CallToolResult, ContentBlock};
use rmcp::{ErrorData, Json};

use crate::__private::Foreign;
use crate::mcp::{content, failure, to_json};
use crate::{Classify, ErrorKind, Output, ToolError};

impl<T> Foreign for Json<T> {
    type Output = T;

    fn convert(self) -> Result<T, ToolError> {
        Ok(self.0)
    }
}

impl Foreign for CallToolResult {
    type Output = Output;

    fn convert(self) -> Result<Output, ToolError> {
        content::outcome_of(to_json(&self), false)
    }
}

impl Foreign for Vec<ContentBlock> {
    type Output = Output;

    fn convert(self) -> Result<Output, ToolError> {
        CallToolResult::success(self).convert()
    }
}

impl Foreign for ContentBlock {
    type Output = Output;

    fn convert(self) -> Result<Output, ToolError> {
        vec![self].convert()
    }
}

impl Classify for ErrorData {
    fn kind(&self) -> ErrorKind {
        failure::kind_of(self.code)
    }

    fn as_error(&self) -> Option<ToolError> {
        Some(failure::served_as(ToolError::failed(&self.message), self))
    }
}
