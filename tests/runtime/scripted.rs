//! Tools that do what a test tells them to, and remember what happened.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::time::Instant;
use toolwright::{
    Call, Dispatched, Effect, Record, Run, Runtime, RuntimeBuilder, Status, Tool, ToolBuilder, ToolError,
};

pub type Arguments = Map<String, Value>;
pub type Draft = ToolBuilder<Arguments, Value>;

/// What one attempt does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Act {
    Succeed,
    /// Succeeds after this many seconds.
    Take(u64),
    Permanent,
    Transient,
    Failed,
    Unknown,
    Unclassified,
    Io(std::io::ErrorKind),
    Hang,
    Panic,
    BadOutput,
}

/// Lines that tools and hooks write, each with the second at which it was written.
#[derive(Clone)]
pub struct Log {
    lines: Arc<Mutex<Vec<(u64, String)>>>,
    began: Instant,
}

impl Log {
    pub fn new() -> Self {
        Self { lines: Arc::default(), began: Instant::now() }
    }

    pub fn write(&self, line: impl Into<String>) {
        self.lines.lock().unwrap().push((self.began.elapsed().as_secs(), line.into()));
    }

    pub fn lines(&self) -> Vec<String> {
        self.lines.lock().unwrap().iter().map(|(_, line)| line.clone()).collect()
    }

    /// The seconds at which `line` was written.
    pub fn times(&self, line: &str) -> Vec<u64> {
        self.lines.lock().unwrap().iter().filter(|(_, each)| each == line).map(|(second, _)| *second).collect()
    }

    /// A tool that writes its name and then follows the script, whose last act repeats.
    pub fn tool(&self, name: &'static str, script: impl IntoIterator<Item = Act>) -> Draft {
        let (log, script) = (self.clone(), Script::new(script));
        Tool::builder(name, "Follows a script.", move |_: Arguments, _| {
            log.write(name);
            perform(script.next())
        })
        .output_schema(json!({ "type": "string" }))
    }

    pub fn reader(&self, name: &'static str, script: impl IntoIterator<Item = Act>) -> Draft {
        self.tool(name, script).effects([Effect::Read])
    }

    pub fn writer(&self, name: &'static str, script: impl IntoIterator<Item = Act>) -> Draft {
        self.tool(name, script).effects([Effect::Write])
    }
}

/// Hands out values in turn, and the last one for ever.
pub struct Script<T>(Mutex<VecDeque<T>>);

impl<T: Clone> Script<T> {
    pub fn new(values: impl IntoIterator<Item = T>) -> Self {
        Self(Mutex::new(values.into_iter().collect()))
    }

    pub fn next(&self) -> T {
        let mut values = self.0.lock().unwrap();
        if values.len() > 1 { values.pop_front().unwrap() } else { values[0].clone() }
    }
}

pub async fn perform(act: Act) -> Result<Value, ToolError> {
    match act {
        Act::Succeed => Ok(json!("done")),
        Act::Take(time) => {
            tokio::time::sleep(seconds(time)).await;
            Ok(json!("done"))
        }
        Act::Permanent => Err(ToolError::permanent("no such order")),
        Act::Transient => Err(ToolError::transient("busy")),
        Act::Failed => Err(ToolError::failed("exit 2")),
        Act::Unknown => Err(ToolError::unknown("the reply was lost")),
        Act::Unclassified => Err("something broke".into()),
        Act::Io(kind) => Err(std::io::Error::from(kind).into()),
        Act::Hang => std::future::pending().await,
        // Unlike `panic!`, this prints nothing.
        Act::Panic => std::panic::resume_unwind(Box::new("index 3 is out of range")),
        Act::BadOutput => Ok(json!(7)),
    }
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn with(tools: impl IntoIterator<Item = Draft>) -> RuntimeBuilder {
    Runtime::builder().tools(tools.into_iter().map(Draft::build))
}

pub async fn call_once(tool: Draft) -> Record {
    let tool = tool.build();
    Runtime::builder().tools([tool.clone()]).build().unwrap().call(tool.name(), "{}").await
}

pub async fn open(builder: RuntimeBuilder) -> Run {
    builder.build().unwrap().run("test").open().await.unwrap()
}

pub fn calls(names: &[&str]) -> Vec<Call> {
    names.iter().map(|name| Call::new(*name, "{}")).collect()
}

pub async fn done(run: &Run, calls: impl AsRef<[Call]>) -> Vec<Record> {
    match run.dispatch(calls).await.unwrap() {
        Dispatched::Done(records) => records,
        Dispatched::Waiting(approvals) => panic!("the turn waits for {approvals:?}"),
    }
}

pub fn statuses(records: &[Record]) -> Vec<Status> {
    records.iter().map(Record::status).collect()
}

pub fn cancel_after(run: &Run, time: u64) {
    let run = run.clone();
    tokio::spawn(async move {
        tokio::time::sleep(seconds(time)).await;
        run.cancel();
    });
}
