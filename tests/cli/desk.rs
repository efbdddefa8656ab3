//! An empty folder to run commands in.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

pub const TOOLWRIGHT: &str = env!("CARGO_BIN_EXE_toolwright-under-test");
pub const SHOP: &str = env!("CARGO_BIN_EXE_shop");
pub const CARD: &str = "4111-2222-3333-4444";

pub struct Desk(tempfile::TempDir);

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn save(&self, name: &str, value: &Value) {
        self.write(name, value.to_string());
    }

    pub fn files(&self) -> Vec<String> {
        self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// What the shop's tools have done.
    pub fn effects(&self) -> Vec<String> {
        std::fs::read_to_string(self.path("effects.log")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// `line` is split at spaces.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(&self.0).env_remove("TOOLWRIGHT_JOURNAL");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn pipe(&self, program: &str, line: &str, stdin: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(program, line).spawn().unwrap();
        // A command may well end without reading all of it.
        child.stdin.take().unwrap().write_all(stdin.as_ref()).ok();
        child.wait_with_output().unwrap().into()
    }

    pub fn toolwright(&self, line: &str) -> Ran {
        self.pipe(TOOLWRIGHT, line, "")
    }

    pub fn shop(&self, line: &str) -> Ran {
        self.pipe(SHOP, line, "")
    }

    /// Adds a turn to a run of `runs.db`.
    pub fn turn(&self, run: &str, calls: &[(&str, Value)]) -> Ran {
        let line = format!("dispatch --dialect anthropic - --journal runs.db --run {run} --append");
        self.pipe(SHOP, &line, response(calls).to_string())
    }

    /// A `runs` command of the plain binary, on `runs.db`.
    pub fn runs(&self, line: &str) -> Ran {
        self.toolwright(&format!("runs {line} --journal runs.db"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "no {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn hides(self, words: &str) -> Self {
        assert!(!self.stdout.contains(words) && !self.stderr.contains(words), "{words:?} in {self:#?}");
        self
    }

    /// It could not run, printed no data, and gave this cause.
    #[track_caller]
    pub fn refuses(self, cause: &str) -> Self {
        assert_eq!(self.stdout, "");
        self.exits(2).says(cause)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The words of the table's row that begins with `first`.
    #[track_caller]
    pub fn row(&self, first: &str) -> Vec<&str> {
        let mut rows = self.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        rows.find(|row| row.first() == Some(&first)).unwrap_or_else(|| panic!("no row {first} in {self:#?}"))
    }
}

#[cfg(unix)]
pub fn signal(child: &std::process::Child, signal: &str) {
    let kill = format!("kill {signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// An Anthropic response with these calls.
pub fn response(calls: &[(&str, Value)]) -> Value {
    let block = |(position, (name, input)): (usize, &(&str, Value))| {
        let id = format!("toolu_{position}");
        json!({ "type": "tool_use", "id": id, "name": name, "input": input })
    };
    let content: Vec<_> = calls.iter().enumerate().map(block).collect();
    json!({ "type": "message", "role": "assistant", "stop_reason": "tool_use", "content": content })
}

/// An OpenAI Chat response with one call, whose arguments are any text.
pub fn chat_response(name: &str, arguments: &str) -> Value {
    let call = json!({ "id": "call_1", "type": "function", "function": { "name": name, "arguments": arguments } });
    json!({ "choices": [{ "finish_reason": "tool_calls", "message": { "role": "assistant", "tool_calls": [call] } }] })
}

/// One plain definition.
pub fn forecast() -> Value {
    json!({
        "name": "forecast",
        "description": "Das Wetter für morgen.",
        "parameters": {
            "type": "object",
            "properties": { "city": { "type": "string" }, "days": { "type": "integer", "maximum": 9 } },
            "required": ["city"],
            "additionalProperties": false,
        },
    })
}
