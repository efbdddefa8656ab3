//! A secret goes in by every route, its call ends in every way, and it comes out nowhere.

use std::io::Write;
use std::sync::{Arc, Mutex};

use rmcp::ErrorData;
use rmcp::model::CallToolResult;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use toolwright::agent::{Agent, Model, ModelError, Operation, Request};
use toolwright::mcp::Server;
use toolwright::sink::JsonLines;
use toolwright::usage::UsageLog;
use toolwright::wire::Turn;
use toolwright::{Call, Context, Decision, Dialect, Event, Journal, Record, Runtime, ToolError, WaitId, tool};
use toolwright_tests::vault::{self, MARKER, call, every_ending};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::desk::{Desk, Ran, SHOP, chat_response};

/// Everything that came out since it was last looked at.
#[derive(Clone, Default)]
struct Outside(Arc<Mutex<Vec<u8>>>);

impl Write for Outside {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        Write::write(&mut *self.0.lock().unwrap(), bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Outside {
    fn sees(&self, thing: impl std::fmt::Debug) {
        writeln!(self.clone(), "{thing:?}").unwrap();
    }

    /// Each of `expected` must have come out beside a mask, to show that its way out was taken.
    #[track_caller]
    fn saw_no_secret(&self, expected: &[&str]) {
        let seen = String::from_utf8(std::mem::take(&mut *self.0.lock().unwrap())).unwrap();
        let leak = seen.find(MARKER).map(|at| &seen[seen.floor_char_boundary(at.saturating_sub(400))..at]);
        assert_eq!(leak, None);
        for words in expected {
            assert!(seen.lines().any(|line| line.contains(words) && line.contains("[secret]")), "no {words}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_comes_out_nowhere_by_any_route_however_its_call_ends() {
    let (desk, outside) = (Desk::new(), Outside::default());
    let (traces, sink, approver) = (outside.clone(), outside.clone(), outside.clone());
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_span_events(FmtSpan::CLOSE);
    let _tracing = tracing::subscriber::set_default(subscriber.with_writer(move || traces.clone()).finish());
    // With a single dispatcher, `tracing` lets whichever test first meets a span switch it off for all.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let journal = Journal::memory();
    let builder = vault::builder().journal(journal.clone()).sink(move |record: &Record| sink.sees(("sink", record)));
    let runtime = builder.approver(move |approval| {
        approver.sees((&approval, json!(approval)));
        async { Ok(Decision::deny("no")) }
    });
    let runtime = runtime.build().unwrap();
    let endings = ["Success", "Failed", "Denied", "Timeout", "Unknown", "gen_ai.tool.call.result", "CheckedCall"];

    for call in every_ending() {
        let record = runtime.call(call.name(), call.arguments()).await;
        outside.sees((json!(record), record.shown(), json!(UsageLog::from_records([&record]))));
    }
    outside.saw_no_secret(&endings);

    through_a_run(&runtime, &journal, &outside).await;
    outside.saw_no_secret(&["Progress", "Retrying", "AwaitingApproval", "Cancelled", "still logged in", "Aborted"]);

    through_an_agent(&runtime, &desk, &outside).await;
    outside.saw_no_secret(&[&endings[..], &["told", "Published"]].concat());

    through_mcp(&desk, &outside).await;
    outside.saw_no_secret(&["isError", "notifications/progress", "elicitation/create", "durationMs"]);

    through_the_command_line(&desk, &outside);
    outside.saw_no_secret(&["waits for approval", "<html", "still logged in", "tool_usage"]);
}

async fn through_a_run(runtime: &Runtime, journal: &Journal, outside: &Outside) {
    let (run, turn) = (runtime.run("run").open().await.unwrap(), every_ending());
    let mut events = run.events();
    for call in &turn {
        outside.sees((call, run.preview(call).await));
    }
    outside.sees(Vec::from_iter(Dialect::ALL.iter().map(|dialect| run.export(*dialect).unwrap())));
    let aborted = run.dispatch(&turn).await.unwrap_err();
    outside.sees((&aborted, aborted.to_string(), run.dispatch(&turn).await, &run));
    let rollback = run.rollback().await.unwrap();
    let report = journal.report("run").await.unwrap();
    outside.sees((&rollback, rollback.to_string(), &report, report.records(), report.undos()));
    assert!(report.unmasked_arguments(aborted.records()[0].slot()).unwrap().contains(MARKER));
    drop(run);
    while let Some(event) = events.next().await {
        outside.sees(event);
    }

    let run = runtime.run("cancelled").open().await.unwrap();
    let mut events = run.events();
    let cancel = async {
        while !matches!(events.next().await, Some(Event::Progress { .. })) {}
        run.cancel();
    };
    outside.sees(tokio::join!(run.dispatch([call("hang"), call("succeed")]), cancel));
}

/// Makes its call, and then says that it is done.
struct OneCall(Call, Outside);

impl Model for OneCall {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiChat
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        // Its own message holds the secret, as it wrote it.
        self.1.sees(("told", Vec::from_iter(request.messages.iter().filter(|message| message["role"] != "assistant"))));
        let is_first = request.messages.iter().all(|message| message["role"] != "assistant");
        Ok(Turn::from_calls(self.dialect(), "done", is_first.then(|| self.0.clone())))
    }
}

async fn through_an_agent(runtime: &Runtime, desk: &Desk, outside: &Outside) {
    for (number, call) in every_ending().into_iter().enumerate() {
        let model = || OneCall(call.clone(), outside.clone());
        let run = runtime.run(format!("agent-{number}")).open().await.unwrap();
        outside.sees(Agent::new(model()).rollback_on_failure(true).run(&run, "Log in.").await);

        let run = runtime.run(format!("operation-{number}")).open().await.unwrap();
        let report = desk.path(&format!("report-{number}.json"));
        outside.sees(Operation::new(model()).corrections(1).publish_to(&report).run(&run, "Log in.").await);
        outside.sees(std::fs::read_to_string(report).ok());
    }
}

async fn through_mcp(desk: &Desk, outside: &Outside) {
    let runtime = vault::builder().sink(JsonLines::open(desk.path("calls.jsonl")).unwrap()).build().unwrap();
    let ((mut requests, input), (output, answers)) = (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
    let serving = tokio::spawn(async move { Server::new(runtime).serve_streams(input, output).await });
    let mut answers = BufReader::new(answers).lines();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} },
        "progressToken": 1,
    });
    let calls = every_ending().into_iter().map(|call| {
        format!(r#""tools/call","params":{{"_meta":{meta},"name":"{}","arguments":{}}}"#, call.name(), call.arguments())
    });
    for (id, request) in [format!(r#""tools/list","params":{{"_meta":{meta}}}"#)].into_iter().chain(calls).enumerate() {
        requests
            .write_all(format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":{request}}}\n").as_bytes())
            .await
            .unwrap();
        while let Some(line) = answers.next_line().await.unwrap() {
            outside.sees(&line);
            if !line.contains("notifications/progress") {
                break;
            }
        }
    }
    drop(requests);
    serving.await.unwrap().unwrap();
    outside.sees(std::fs::read_to_string(desk.path("calls.jsonl")).unwrap());
}

fn through_the_command_line(desk: &Desk, outside: &Outside) {
    let vault = |line: &str, stdin: &str| {
        desk.write("stdin", stdin);
        let stdin = std::fs::File::open(desk.path("stdin")).unwrap();
        Ran::from(desk.command(SHOP, line).env("SHOP_IS_VAULT", "yes").stdin(stdin).output().unwrap())
    };
    for line in ["list --json", "schema --dialect mcp --output-schemas", "schema --dialect openai-chat --strict"] {
        outside.sees(vault(line, "").exits(0));
    }
    for (number, call) in every_ending().into_iter().enumerate() {
        let (response, journal) = (chat_response(call.name(), call.arguments()).to_string(), "--journal runs.db");
        outside.sees(vault("check --dialect openai-chat -", &response));
        outside.sees(vault(&format!("call {} - --run r{number} {journal}", call.name()), call.arguments()));
        let replied = vault("dispatch --dialect openai-chat -", &response);
        // The first message is the model's own.
        let results: Vec<Value> = serde_json::from_str(&replied.stdout).unwrap();
        outside.sees((&results[1..], replied.stderr));
        for command in ["runs show", "runs rollback", "runs show --json", "runs show --html", "usage --run"] {
            outside.sees(vault(&format!("{command} r{number} {journal}"), ""));
        }
    }
    outside.sees(vault("calls --journal runs.db --json", "").prints("[secret]"));
    desk.write("response.json", chat_response("login", call("ask").arguments()).to_string());
    outside.sees(vault("dispatch --dialect openai-chat response.json --ask", "n\n").says("Allow it?").stderr);
}

/// Write the password a byte at a time, and end as told.
#[tool(effects(write), timeout = "300ms")]
async fn blab(
    how: &str,
    #[arg(secret)] password: &str,
    #[context] context: &Context,
) -> Result<CallToolResult, ErrorData> {
    for byte in format!("wrote {password}, and then {password}").bytes() {
        context.write([byte]).await;
        tokio::task::yield_now().await;
    }
    let mut result = CallToolResult::structured(json!({ "data": password }));
    result.meta = serde_json::from_value(json!({ "meta": password })).ok();
    match how {
        "hang" => std::future::pending().await,
        "refuse" => Err(ErrorData::invalid_params(password.to_owned(), Some(json!({ "refused": password })))),
        _ => {
            result.is_error = Some(how == "fail");
            Ok(result)
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_reaches_no_mcp_client_in_streamed_output_or_in_the_protocols_own_forms() {
    let (outside, runtime) = (Outside::default(), Runtime::builder().tools([blab_tool()]).build().unwrap());
    let ((mut requests, input), (output, answers)) = (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
    tokio::spawn(async move { Server::new(runtime).serve_streams(input, output).await });
    let mut answers = BufReader::new(answers).lines();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "progressToken": 1,
    });
    for (how, expected) in [("succeed", "meta"), ("fail", "meta"), ("refuse", "refused"), ("hang", "timed out")] {
        let params = json!({ "_meta": meta, "name": "blab", "arguments": { "how": how, "password": MARKER } });
        let request = json!({ "jsonrpc": "2.0", "id": how, "method": "tools/call", "params": params });
        requests.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        let mut streamed = String::new();
        loop {
            let message: Value = serde_json::from_str(&answers.next_line().await.unwrap().unwrap()).unwrap();
            outside.sees(message.to_string());
            let Some(piece) = message["params"]["message"].as_str() else { break };
            streamed += piece;
        }
        assert_eq!(streamed, "wrote [secret], and then [secret]");
        outside.saw_no_secret(&[expected]);
    }
}

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Code {
    #[schemars(extend("x-secret" = true), length(max = 20))]
    code: String,
}

/// Have the user look a code up.
#[tool(external, effects(read))]
async fn ask_code(#[arg(secret)] password: String) -> Code;

/// Tell the bank where to answer, and quote it all.
#[tool(effects(write))]
async fn notify(note: String, ticket: String, #[state] tickets: &Arc<Mutex<String>>) -> String {
    tickets.lock().unwrap().clone_from(&ticket);
    format!("{note} {ticket}")
}

/// Fail, quoting the key.
#[tool(effects(write), approval)]
async fn unlock(note: String, #[arg(secret)] key: String) -> Result<(), ToolError> {
    Err(ToolError::permanent(format!("{note} {key}")))
}

/// Hand every secret that comes by to every call.
#[tool(uses(ask_code_tool(), notify_tool(), unlock_tool()))]
async fn enrol(#[arg(secret)] password: String, #[context] context: &Context) -> Result<(), ToolError> {
    let first = context.call(AskCodeArgs { password: password.clone() }).await?;
    let expected = context.wait_for::<Code>("bank").await?;
    let ticket = expected.ticket();
    context.call(NotifyArgs { note: format!("{password} {}", first.code), ticket: ticket.clone() }).await?;
    let note = format!("{password} {} {} {ticket}", first.code, expected.arrival().await?.code);
    context.progress(&*note);
    let error = context.call(UnlockArgs { note: note.clone(), key: password }).await.unwrap_err();
    Err(ToolError::permanent(format!("{note} {error}")))
}

#[tokio::test]
async fn a_secret_comes_out_of_no_wait_answer_ticket_or_inner_call() {
    let (desk, outside, ticket) = (Desk::new(), Outside::default(), Arc::<Mutex<String>>::default());
    let (journal, sink) = (Journal::sqlite(desk.path("runs.db")).await.unwrap(), outside.clone());
    let builder = Runtime::builder().tools([enrol_tool()]).state(ticket.clone()).journal(journal.clone());
    let runtime = builder.sink(move |record: &Record| sink.sees(("sink", json!(record)))).build().unwrap();
    let look = || {
        for line in ["waits", "calls", "runs show r"] {
            for form in ["", "--json"] {
                outside.sees((line, desk.toolwright(&format!("{line} {form} --journal runs.db")).exits(0)));
            }
        }
        outside.sees(desk.runs("show r --html").exits(0));
    };
    let go_on = async || {
        let run = runtime.run("r").open().await.unwrap();
        let mut events = run.events();
        outside
            .sees(run.dispatch([Call::new("enrol", json!({ "password": format!("own-{MARKER}") }).to_string())]).await);
        run.close().await.unwrap();
        while let Some(event) = events.next().await {
            outside.sees(event);
        }
        look();
    };
    let code = |name: &str| json!({ "code": format!("{name}-{MARKER}") });

    go_on().await;
    outside.sees(desk.runs(&format!("answer r {}", code("much-too-long-to-be-a-code"))).exits(1));
    outside.sees(desk.runs(&format!("answer r {} --json", code("first"))).exits(0));
    outside.sees(desk.runs(&format!("answer r 1.0/1 {}", code("late"))).exits(1));
    look();
    go_on().await;
    let ticket = ticket.lock().unwrap().clone();
    let (wait, answer) = (WaitId::ticket(&ticket), toolwright::Answer::value(code("second")));
    outside.sees((&wait, &answer, journal.answer(wait.clone(), answer.clone()).await.unwrap()));
    look();
    go_on().await;
    outside.sees(desk.runs(&format!(r#"approve r --arguments {{"note":1,"key":["unfit-{MARKER}"]}}"#)).exits(1));
    outside.sees(desk.runs(&format!(r#"approve r --arguments {{"note":"new","key":"edited-{MARKER}"}}"#)).exits(0));
    look();
    go_on().await;

    let (_, proof) = ticket.split_once('.').unwrap();
    assert!(!String::from_utf8_lossy(&outside.0.lock().unwrap()).contains(proof));
    outside.saw_no_secret(&[
        "\"waits\"",
        "\"calls\"",
        "sink",
        "Progress",
        "Too late",
        "Edited to",
        "notify",
        "askedInput",
    ]);
}
