use crate::{call, failure, output};
use serde_json::json;
use std::io;
use toolwright::{ErrorKind, Output, ToolError, tool};

#[tokio::test]
async fn an_error_is_a_failure_whatever_its_result_is_called() {
    type Outcome = Result<u8, String>;
    /// Fail through an alias.
    #[tool]
    async fn aliased() -> Outcome {
        Err("alias".into())
    }
    /// Fail with I/O.
    #[tool]
    async fn disk() -> io::Result<u8> {
        Err(io::Error::other("disk full"))
    }
    /// Fail with anyhow.
    #[tool]
    async fn anything() -> anyhow::Result<u8> {
        anyhow::bail!("anyhow")
    }
    /// Fail with a kind.
    #[tool]
    async fn busy() -> Result<u8, ToolError> {
        Err(ToolError::transient("busy"))
    }
    assert_eq!(failure(&aliased_tool(), json!({})).await, "alias");
    assert_eq!(failure(&disk_tool(), json!({})).await, "disk full");
    assert_eq!(failure(&anything_tool(), json!({})).await, "anyhow");
    assert_eq!(call(&busy_tool(), json!({})).await.unwrap_err().kind(), ErrorKind::Transient);
    assert_eq!(aliased_tool().output_schema().unwrap()["type"], "integer");
}

#[tokio::test]
async fn a_value_is_a_success_even_if_its_type_is_called_result() {
    #[derive(serde::Serialize, schemars::JsonSchema)]
    struct Result<T> {
        best: T,
    }
    /// Find the best.
    #[tool]
    async fn best() -> Result<u8> {
        Result { best: 1 }
    }
    assert_eq!(output(&best_tool(), json!({})).await, json!({ "best": 1 }));
}

#[tokio::test]
async fn a_returned_reference_is_copied() {
    /// The first word.
    #[tool]
    async fn first(text: &str) -> Result<&str, &'static str> {
        text.split_whitespace().next().ok_or("no words")
    }
    /// All but the first number.
    #[tool]
    fn rest(numbers: &[u8]) -> &[u8] {
        &numbers[1..]
    }
    assert_eq!(output(&first_tool(), json!({ "text": "a b" })).await, "a");
    assert_eq!(failure(&first_tool(), json!({ "text": "" })).await, "no words");
    assert_eq!(output(&rest_tool(), json!({ "numbers": [1, 2] })).await, json!([2]));
}

#[tokio::test]
async fn opaque_and_rich_outputs_are_accepted() {
    /// An unnamed type.
    #[tool]
    async fn opaque() -> impl serde::Serialize + schemars::JsonSchema {
        [1, 2]
    }
    /// Several parts.
    #[tool]
    async fn rich() -> Result<Output, ToolError> {
        Ok(Output::new().text("a chart").image("image/png", [1, 2]))
    }
    assert_eq!(output(&opaque_tool(), json!({})).await, json!([1, 2]));
    assert!(output(&rich_tool(), json!({})).await.to_string().contains("image/png"));
    assert!(rich_tool().output_schema().is_none());
}

#[tokio::test]
async fn a_plain_function_runs_off_the_async_thread() {
    /// Name the thread.
    #[tool]
    fn thread() -> String {
        format!("{:?}", std::thread::current().id())
    }
    assert_ne!(output(&thread_tool(), json!({})).await, thread());
}

#[tokio::test]
async fn classify_sorts_the_functions_own_error() {
    #[derive(Debug, thiserror::Error)]
    #[error("status {0}")]
    struct Status(u16);
    fn sort(status: &Status) -> ErrorKind {
        if status.0 == 429 { ErrorKind::Transient } else { ErrorKind::Permanent }
    }
    /// Fetch.
    #[tool(classify = sort)]
    async fn fetch(status: u16) -> Result<(), Status> {
        Err(Status(status))
    }
    for (status, kind) in [(429, ErrorKind::Transient), (404, ErrorKind::Permanent)] {
        let error = call(&fetch_tool(), json!({ "status": status })).await.unwrap_err();
        assert_eq!((error.kind(), error.message()), (kind, &*format!("status {status}")));
    }
}
