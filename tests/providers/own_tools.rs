//! Freeform tools, and the tools that a provider defines. `.ci/oracles/own_tools.py` builds the responses from the SDKs' types.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::policy::{Policy, Rule};
use toolwright::schemars::JsonSchema;
use toolwright::wire::Turn;
use toolwright::{Call, Dialect, Export, ExportOptions, Output, ProviderTool, Runtime, Status, ToolError, tool};

use crate::support::{MODEL_DIALECTS, body, dispatch, read, sse};

const SUM: &str = "{\"2\" +\n 3";

/// Work out a sum.
#[tool(effects(read), grammar(lark = "start: /.+/s"))]
async fn calculate(#[raw] sum: &str) -> String {
    format!("{sum} = 5")
}

/// The manual.
#[tool(effects(read))]
async fn manual() -> Output {
    Output::new().document("manual.pdf", "application/pdf", b"%PDF").document("notes.txt", "text/plain", "Hi")
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Change {
    DeleteFile { path: String },
}

/// Change a file.
#[tool(effects(write))]
async fn patch(#[args] change: Change) -> Result<String, ToolError> {
    let Change::DeleteFile { path } = change;
    if path == "old.txt" { Ok(format!("deleted {path}")) } else { Err(ToolError::permanent("no such file")) }
}

#[derive(Serialize, JsonSchema)]
struct Exit {
    stdout: String,
    stderr: String,
    exit_code: i32,
}

/// Run commands.
#[tool(effects(execute), timeout = "1s")]
async fn run_all(commands: Vec<String>, max_output_length: Option<u32>) -> Vec<Exit> {
    if commands == ["sleep"] {
        std::future::pending::<()>().await;
    }
    let exit = |line: &String| Exit {
        stdout: format!("{line} {max_output_length:?}"),
        stderr: String::new(),
        exit_code: (line == "false").into(),
    };
    commands.iter().map(exit).collect()
}

/// Run a command.
#[tool(effects(execute))]
async fn run_one(command: &str) -> String {
    format!("ran {command}")
}

/// View a file.
#[tool(effects(read))]
async fn editor(command: &str, path: &str) -> String {
    format!("{command} {path}")
}

fn runtime(policy: Policy) -> Runtime {
    let tools = [calculate_tool(), manual_tool(), patch_tool(), run_all_tool(), run_one_tool(), editor_tool()];
    Runtime::builder().tools(tools).policy(policy).build().unwrap()
}

fn own(dialect: Dialect) -> Vec<ProviderTool> {
    let tool = ProviderTool::new;
    match dialect {
        Dialect::OpenAiResponses => vec![
            tool(json!({"type": "web_search"})),
            tool(json!({"type": "apply_patch"})).bound_to("patch"),
            tool(json!({"type": "shell"})).bound_to("run_all"),
        ],
        Dialect::Anthropic => vec![
            tool(json!({"type": "web_search_20250305", "name": "web_search"})),
            tool(json!({"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"})).bound_to("editor"),
            tool(json!({"type": "bash_20250124", "name": "bash"})).bound_to("run_one"),
        ],
        Dialect::Gemini => vec![tool(json!({"codeExecution": {}}))],
        Dialect::Bedrock => vec![tool(json!({"systemTool": {"name": "nova_grounding"}}))],
        _ => Vec::new(),
    }
}

fn export(runtime: &Runtime, dialect: Dialect) -> Export {
    runtime.export(dialect).unwrap().with(own(dialect)).unwrap()
}

/// The whole response and the streamed one, where the SDK has types to build them from.
fn turns(dialect: Dialect) -> Vec<Turn> {
    let mut built = include_str!("own_tools.jsonl").lines().map(|line| line.parse::<Value>().unwrap());
    match built.find(|line| line["dialect"] == dialect.as_str()) {
        Some(line) => vec![read(dialect, &line["body"]), read(dialect, sse(line["events"].as_array().unwrap()))],
        None => {
            let sum = json!({"sum": SUM}).to_string();
            vec![read(dialect, body(dialect, Some("a"), &[("calculate", &sum), ("manual", "{}")], None))]
        }
    }
}

async fn results(runtime: &Runtime, turn: &Turn) -> Vec<Value> {
    turn.results(&dispatch(runtime, turn.calls()).await)
}

/// With `TOOLWRIGHT_OWN_TOOLS` set, it also writes the exchanges there for the providers' SDKs to check.
#[tokio::test]
async fn every_kind_of_call_is_dispatched_and_answered() {
    let (runtime, mut exchanges) = (runtime(Policy::new()), String::new());
    for dialect in MODEL_DIALECTS {
        let expected: &[&str] = match dialect {
            Dialect::OpenAiResponses => &["calculate", "patch", "run_all", "manual"],
            Dialect::Anthropic => &["calculate", "editor", "run_one", "manual"],
            _ => &["calculate", "manual"],
        };
        let (export, mut replies) = (export(&runtime, dialect), Vec::new());
        for turn in turns(dialect) {
            // As it comes back from a journal.
            let turn: Turn = serde_json::from_str(&json!(export.resolve(turn)).to_string()).unwrap();
            let records = dispatch(&runtime, turn.calls()).await;
            assert!(records.iter().all(|record| record.is_success()) && turn.unanswered().is_none(), "{records:?}");
            assert_eq!(records.iter().map(|record| record.name()).collect::<Vec<_>>(), expected);
            assert_eq!(records[0].input(), json!({"sum": SUM}));
            replies.push(turn.reply(&records));
        }
        assert_eq!(replies.first(), replies.last());
        exchanges += &format!("{}\n", json!({"dialect": dialect, "tools": export.tools(), "reply": replies[0]}));
    }
    if let Some(path) = std::env::var_os("TOOLWRIGHT_OWN_TOOLS") {
        std::fs::write(path, exchanges).unwrap();
    }
}

#[tokio::test]
async fn each_item_of_a_response_gets_a_result_of_its_own_kind() {
    let (runtime, dialect) = (runtime(Policy::new()), Dialect::OpenAiResponses);
    let results = results(&runtime, &export(&runtime, dialect).resolve(turns(dialect).remove(0))).await;
    let exit = |stdout, code| json!({"stdout": stdout, "stderr": "", "outcome": {"type": "exit", "exit_code": code}});
    let exits = [exit("ls Some(4096)", 0), exit("false Some(4096)", 1)];
    let expected = [
        json!({"type": "custom_tool_call_output", "call_id": "sum", "output": format!("{SUM} = 5")}),
        json!({"type": "apply_patch_call_output", "call_id": "patch", "status": "completed", "output": "deleted old.txt"}),
        json!({"type": "shell_call_output", "call_id": "shell", "output": exits, "max_output_length": 4096}),
    ];
    assert_eq!(results[..3], expected);
    assert_eq!(results[3]["caller"], json!({"type": "program", "caller_id": "prog_1"}));
}

#[tokio::test(start_paused = true)]
async fn a_bound_call_takes_the_whole_call_path() {
    let (dialect, open) = (Dialect::OpenAiResponses, runtime(Policy::new()));
    let item = |kind: &str, key: &str, arguments: Value| json!({"type": kind, "call_id": "a", key: arguments});
    let output = [
        item("apply_patch_call", "operation", json!({"type": "delete_file", "path": "new.txt"})),
        item("apply_patch_call", "operation", json!({"type": "delete_file"})),
        item("shell_call", "action", json!({"commands": ["sleep"]})),
    ];
    let turn = export(&open, dialect).resolve(read(dialect, json!({"output": output})));
    let records = dispatch(&open, turn.calls()).await;
    assert_eq!([0, 1, 2].map(|at| records[at].status()), [Status::Failed, Status::Invalid, Status::Timeout]);
    let sent = turn.results(&records);
    assert_eq!(
        [&sent[0]["status"], &sent[1]["status"], &sent[2]["output"][0]["outcome"]["type"]],
        ["failed", "failed", "timeout"]
    );

    let closed = runtime(Policy::new().rule(Rule::deny().pattern("run_all")));
    let denied = &results(&closed, &turn).await[2]["output"][0];
    assert!(denied["outcome"]["exit_code"] == 1 && denied["stderr"].as_str().unwrap().contains("policy"), "{denied}");
    assert!(!export(&closed, dialect).tools().to_string().contains("shell"));
}

#[tokio::test]
async fn an_item_that_nothing_answers_is_named_and_left_in_the_echo() {
    let items = ["shell_call", "apply_patch_call", "mcp_approval_request", "computer_call"];
    for kind in items {
        let turn = read(Dialect::OpenAiResponses, json!({"output": [{"type": kind, "call_id": "a"}]}));
        assert_eq!((turn.unanswered(), turn.calls().len()), (Some(kind), 0));
        assert_eq!(turn.reply(&[]).iter().map(|item| &item["type"]).collect::<Vec<_>>(), [kind]);
    }
}

#[test]
fn a_freeform_tool_is_a_custom_tool_where_there_are_such() {
    let runtime = runtime(Policy::new());
    let first = |options: ExportOptions| runtime.export(options).unwrap().tools()[0].clone();
    let (named, grammar) = ("Work out a sum.", json!({"syntax": "lark", "definition": "start: /.+/s"}));
    let custom = json!({"name": "calculate", "description": named, "format": {"type": "grammar", "grammar": grammar}});
    assert_eq!(first(Dialect::OpenAiChat.into()), json!({"type": "custom", "custom": custom}));
    let format = json!({"type": "grammar", "syntax": "lark", "definition": "start: /.+/s"});
    let custom = json!({"type": "custom", "name": "calculate", "description": named, "format": format});
    assert_eq!(first(Dialect::OpenAiResponses.into()), custom);
    for dialect in Dialect::ALL {
        let function = first(ExportOptions::new(*dialect).custom_tools(false)).to_string();
        assert!(
            function.contains(r#""required":["sum"]"#) && function.contains("Lark grammar:\\nstart: /.+/s"),
            "{function}"
        );
    }
}

#[tokio::test]
async fn freeform_text_is_never_read_as_json() {
    let texts = [r#"{"sum": "1"}"#, r#"{"sum":"1"}"#, ""];
    let records = dispatch(&runtime(Policy::new()), texts.map(|text| Call::freeform("calculate", text)).into()).await;
    assert_eq!(records.iter().map(|record| record.input()["sum"].clone()).collect::<Vec<_>>(), texts);
}

#[test]
fn a_provider_tool_that_cannot_work_is_refused_with_the_reason() {
    let tool = ProviderTool::new;
    let cases = [
        (Dialect::OpenAiResponses, tool(json!({"type": "shell"})), "needs `bound_to`"),
        (Dialect::Anthropic, tool(json!({"type": "memory_20250818", "name": "memory"})), "needs `bound_to`"),
        (Dialect::OpenAiResponses, tool(json!({"type": "web_search"})).bound_to("manual"), "cannot be bound"),
        (Dialect::OpenAiResponses, tool(json!({"type": "computer"})).bound_to("manual"), "cannot be answered"),
        (
            Dialect::Anthropic,
            tool(json!({"type": "web_search_20250305", "name": "manual"})),
            "another tool has this name",
        ),
        (Dialect::Gemini, tool(json!("googleSearch")), "no JSON object"),
    ];
    for (dialect, tool, expected) in cases {
        let error = runtime(Policy::new()).export(dialect).unwrap().with([tool]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_document_travels_in_each_apis_own_form_or_is_named() {
    let url = "data:application/pdf;base64,JVBERg==";
    let places = [
        ("/1/content/1/file/file_data", url),
        ("/0/output/1/file_data", url),
        ("/0/content/0/content/2/source/data", "Hi"),
        ("/1/parts/1/inlineData/data", "JVBERg=="),
        ("/0/content/0/toolResult/content/2/document/format", "txt"),
    ];
    for (position, dialect) in MODEL_DIALECTS.into_iter().enumerate() {
        let turn = read(dialect, body(dialect, Some("a"), &[("manual", "{}")], None));
        let sent = Value::from(results(&runtime(Policy::new()), &turn).await);
        match places.get(position) {
            Some((pointer, expected)) => assert_eq!(sent.pointer(pointer), Some(&json!(expected)), "{sent}"),
            None => {
                assert!(sent.to_string().contains("[document: manual.pdf, application/pdf] cannot be shown"), "{sent}")
            }
        }
    }
}
