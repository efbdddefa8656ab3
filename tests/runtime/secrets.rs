use std::io::Write;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::policy::Verdict;
use toolwright::sink::JsonLines;
use toolwright::{Call, Context, Decision, Dialect, Journal, Reconciled, Runtime, Status, ToolError, tool};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::scripted::*;

const MARKER: &str = "hunter2-7f3a";

#[derive(Debug, Deserialize, schemars::JsonSchema)]
struct Card {
    #[schemars(extend("x-secret" = true))]
    token: String,
}

/// Log in, and fail as told.
#[tool(validate = check, verify = confirm, reconcile = look_up, compensate = log_out)]
async fn login(
    how: &str,
    #[arg(secret)] password: &str,
    #[arg(secret)] pin: Option<u32>,
    cards: Option<Vec<Card>>,
    #[arg(secret)] host: Option<std::net::Ipv4Addr>,
    #[context] context: &Context,
) -> Result<Value, ToolError> {
    let tokens: Vec<_> = cards.iter().flatten().map(|card| &card.token).collect();
    let leak = format!("{password} {password:?} {pin:?} {tokens:?} {host:?}");
    context.progress(json!({ "trying": leak }));
    match how {
        "permanent" => Err(ToolError::permanent(&leak).with_cause(leak)),
        "transient" => Err(ToolError::transient(leak)),
        "unknown" | "rejected" => Err(ToolError::unknown(leak)),
        "panic" => std::panic::resume_unwind(Box::new(leak)),
        "hang" => std::future::pending().await,
        _ => Ok(json!({ "echo": leak, password: pin })),
    }
}

fn leak_if(arguments: &LoginArgs, how: &str) -> Result<(), ToolError> {
    if arguments.how == how { Err(ToolError::permanent(&arguments.password)) } else { Ok(()) }
}

async fn check(arguments: &LoginArgs, _: &Context) -> Result<(), ToolError> {
    leak_if(arguments, "validate")
}

async fn confirm(arguments: &LoginArgs, _: &Value, _: &Context) -> Result<(), ToolError> {
    leak_if(arguments, "verify")
}

async fn look_up(arguments: &LoginArgs, _: &Context) -> Result<Reconciled<Value>, ToolError> {
    leak_if(arguments, "unknown")?;
    Ok(if arguments.how == "rejected" { Reconciled::Rejected(arguments.password.clone()) } else { Reconciled::Pending })
}

async fn log_out(arguments: &LoginArgs, _: &Value, _: &Context) -> Result<(), ToolError> {
    assert!(arguments.password.contains(MARKER), "an undo gets the real value");
    Err(ToolError::permanent(&arguments.password))
}

/// Everything that left the runtime.
#[derive(Clone, Default)]
struct Outside(Arc<Mutex<Vec<u8>>>);

impl Write for Outside {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Outside {
    fn sees(&self, thing: impl std::fmt::Debug) {
        writeln!(self.clone(), "{thing:?}").unwrap();
    }
}

fn every_way_to_fail() -> Vec<Call> {
    let ways = [
        "succeed",
        "permanent",
        "transient",
        "unknown",
        "rejected",
        "panic",
        "hang",
        "validate",
        "verify",
        "deny",
        "ask",
    ];
    let password = format!("\"{MARKER}\"\n");
    let well_formed = ways.map(|how| {
        json!({ "how": how, "password": password, "cards": [{ "token": format!("card-{MARKER}") }] }).to_string()
    });
    let malformed = [
        json!({ "how": "", "password": "x", "pin": MARKER }).to_string(),
        json!({ "how": "", "password": "x", "host": MARKER }).to_string(),
        json!({ "how": "", "password": [MARKER] }).to_string(),
        json!({ "how": "", "pasword": MARKER }).to_string(),
        json!({ "how": 1, "password": MARKER }).to_string(),
        json!({ "how": "permanent", "password": "x", "cards": json!([{ "token": MARKER }]).to_string() }).to_string(),
        json!(json!({ "how": "permanent", "password": MARKER }).to_string()).to_string(),
        json!([MARKER]).to_string(),
        format!(r#"{{"password":"{MARKER}"#),
        format!(r#"{{"how":"","password":"{MARKER}","password":"other"}}"#),
    ];
    let mut calls: Vec<_> = well_formed.iter().chain(&malformed).map(|text| Call::new("login", text)).collect();
    calls.push(Call::new("logon", &well_formed[0]));
    calls.push(Call::new("login", &well_formed[0]).refused("cut off"));
    calls
}

#[tokio::test(start_paused = true)]
async fn a_secret_leaves_by_no_route_however_the_call_fails() {
    let outside = Outside::default();
    let (traces, hook, approver) = (outside.clone(), outside.clone(), outside.clone());
    let subscriber = tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).with_writer(move || traces.clone());
    let _tracing = tracing::subscriber::set_default(subscriber.finish());
    // With a single dispatcher, `tracing` lets whichever test first meets a span switch it off for all.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let folder = tempfile::tempdir().unwrap();
    let (log, journal) = (folder.path().join("calls.jsonl"), Journal::memory());
    let builder = Runtime::builder()
        .tools([login_tool()])
        .journal(journal.clone())
        .sink(JsonLines::open(&log).unwrap())
        .trace_values(true)
        .before_call(move |call, context| {
            hook.sees((&call, context));
            let password = call.arguments()["password"].as_str().unwrap().to_owned();
            std::future::ready(match call.arguments()["how"].as_str() {
                Some("deny") => Verdict::deny(password),
                Some("ask") => Verdict::ask(password),
                _ => Verdict::Allow,
            })
        })
        .approver(move |approval| {
            approver.sees((&approval, json!(approval)));
            async { Ok(Decision::deny("no")) }
        });
    let run = open(builder).await;
    let (mut events, turn) = (run.events(), every_way_to_fail());
    for call in &turn {
        outside.sees((call, run.preview(call).await));
    }
    tracing::callsite::rebuild_interest_cache();
    let records = done(&run, &turn).await;
    outside.sees((&records, json!(records), records.iter().map(|record| record.shown()).collect::<Vec<_>>()));
    outside.sees((run.rollback().await.unwrap(), run.dispatch(&turn).await.unwrap_err(), &run));
    outside.sees(run.export(Dialect::OpenAiChat).unwrap().tools());
    let report = journal.report("test").await.unwrap();
    outside.sees((&report, report.records(), report.undos(), std::fs::read_to_string(&log).unwrap()));
    drop(run);
    while let Some(event) = events.next().await {
        outside.sees(event);
    }

    let seen = String::from_utf8(outside.0.lock().unwrap().clone()).unwrap();
    assert_eq!(seen.lines().find(|line| line.contains(MARKER)), None);
    for route in ["gen_ai.tool.call.arguments", "Progress", "Retrying", "CheckedCall", "AwaitingApproval"] {
        assert!(seen.lines().any(|line| line.contains(route) && line.contains("[secret]")), "{route} was not taken");
    }
    for status in [Status::Success, Status::Failed, Status::Invalid, Status::Denied, Status::Timeout, Status::Unknown] {
        assert!(statuses(&records).contains(&status), "no call ended as {status}");
    }
    assert!(report.unmasked_arguments(records[0].slot()).unwrap().contains(MARKER));
}

#[tokio::test]
async fn a_short_secret_is_masked_only_where_it_stands_alone() {
    let runtime = Runtime::builder().tools([login_tool()]).build().unwrap();
    let record = runtime.call("login", r#"{"how":"permanent","password":"on","pin":42}"#).await;
    assert_eq!(record.input(), json!({ "how": "permanent", "password": "[secret]", "pin": "[secret]" }));
    assert_eq!(record.error().unwrap(), r#"[secret] "[secret]" Some([secret]) [] None"#);
}

#[tokio::test]
async fn every_secret_of_a_long_list_is_masked() {
    let cards: Vec<_> = (0..5000).map(|index| json!({ "token": format!("{MARKER}-{index}") })).collect();
    let runtime = Runtime::builder().tools([login_tool()]).build().unwrap();
    let record = runtime.call("login", json!({ "how": "", "password": "letmein", "cards": cards }).to_string()).await;
    assert!(record.is_success() && !json!(record).to_string().contains(MARKER));
}

#[tokio::test]
async fn a_secret_cannot_hide_another_argument_from_the_approver() {
    let seen = Log::new();
    let written = seen.clone();
    let builder = Runtime::builder().tools([login_tool().to_builder().approval().build()]).approver(move |approval| {
        written.write(approval.arguments().to_string());
        async { Ok(Decision::deny("no")) }
    });
    builder.build().unwrap().call("login", r#"{"how":"ls; rm -rf x","password":"; rm -rf x"}"#).await;
    assert_eq!(seen.lines(), [r#"{"how":"ls; rm -rf x","password":"[secret]"}"#]);
}

/// Take a picture.
#[tool]
async fn capture(#[arg(secret)] key: &str) -> toolwright::Output {
    toolwright::Output::new().text(key).image("image/png", [1]).with_details(json!({ "host": "db-3", key: key }))
}

#[tokio::test]
async fn no_secret_turns_an_outputs_details_over_to_the_model() {
    let runtime = Runtime::builder().tools([capture_tool()]).build().unwrap();
    for key in ["base64", "details", "mediaType"] {
        let record = runtime.call("capture", json!({ "key": key }).to_string()).await;
        assert_eq!(record.text(), "[secret]\n[image: image/png]");
        assert_eq!(record.output().unwrap()["details"], json!({ "host": "db-3", "[secret]": "[secret]" }));
    }
    let long = runtime.call("capture", json!({ "key": "€".repeat(1000) }).to_string()).await;
    assert!(long.is_success() && !json!(long).to_string().contains('€'));
}
