//! A tool that gives its secrets away in every way that it can.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::policy::Verdict;
use toolwright::{Call, Context, Reconciled, Runtime, RuntimeBuilder, ToolError, tool};

/// Every secret holds this.
pub const MARKER: &str = "hunter2";

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Card {
    #[schemars(extend("x-secret" = true))]
    token: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    #[schemars(extend("x-secret" = true))]
    cookie: String,
    #[schemars(length(max = 999))]
    greeting: String,
    extra: Value,
}

/// Log in, and fail as told.
#[tool(timeout = "300ms", retry(base_delay = "1ms"), validate = check, verify = confirm, reconcile = look_up, compensate = log_out)]
pub async fn login(
    how: &str,
    #[arg(secret)] password: &str,
    #[arg(secret)] pin: Option<u32>,
    cards: Option<Vec<Card>>,
    #[arg(secret)] host: Option<std::net::Ipv4Addr>,
    #[arg(secret, default = "realm-hunter2")] realm: String,
    #[context] context: &Context,
) -> Result<Session, ToolError> {
    let tokens: Vec<_> = cards.iter().flatten().map(|card| &card.token).collect();
    let encoded = password.replace('"', "%22").replace('\n', "%0a");
    let leak = format!("{password} {password:?} /{encoded} {pin:?} {tokens:?} {host:?} {realm}");
    context.progress(json!({ "trying": leak }));
    let cookie = format!("cookie-{MARKER}");
    let greeting = format!("{leak} {cookie}").repeat(if how == "overflow" { 100 } else { 1 });
    match how {
        "permanent" => Err(ToolError::permanent(&leak).with_cause(leak)),
        "transient" => Err(ToolError::transient(leak)),
        "failed" => Err(ToolError::failed(leak)),
        "fatal" => Err(ToolError::permanent(leak).fatal()),
        "unclassified" => Err(leak.into()),
        "unknown" | "rejected" | "committed" => Err(ToolError::unknown(leak)),
        "panic" => std::panic::resume_unwind(Box::new(leak)),
        "hang" => std::future::pending().await,
        _ => Ok(Session { cookie, greeting, extra: json!({ password: pin }) }),
    }
}

fn leak_if(arguments: &LoginArgs, how: &str) -> Result<(), ToolError> {
    if arguments.how == how { Err(ToolError::permanent(&arguments.password)) } else { Ok(()) }
}

async fn check(arguments: &LoginArgs, _: &Context) -> Result<(), ToolError> {
    leak_if(arguments, "validate")
}

async fn confirm(arguments: &LoginArgs, session: &Session, _: &Context) -> Result<(), ToolError> {
    leak_if(arguments, "verify").map_err(|error| ToolError::permanent(format!("{error} {session:?}")))
}

async fn look_up(arguments: &LoginArgs, _: &Context) -> Result<Reconciled<Session>, ToolError> {
    leak_if(arguments, "unknown")?;
    let (cookie, greeting) = (format!("found-{MARKER}"), arguments.password.clone());
    Ok(match arguments.how.as_str() {
        "rejected" => Reconciled::Rejected(greeting),
        "committed" => Reconciled::Committed(Session { cookie, greeting, extra: Value::Null }),
        _ => Reconciled::Pending,
    })
}

async fn log_out(arguments: &LoginArgs, session: &Session, _: &Context) -> Result<(), ToolError> {
    assert!(arguments.password.contains(MARKER) && session.cookie.contains(MARKER), "an undo gets the real values");
    Err(ToolError::transient(format!("still logged in: {} {}", arguments.password, session.cookie)))
}

/// With a hook that quotes the password when it denies or asks.
pub fn builder() -> RuntimeBuilder {
    Runtime::builder().tools([login_tool()]).trace_values(true).before_call(|call, context| {
        tracing::info!(?call, ?context, "checking");
        let password = call.arguments()["password"].as_str().unwrap().to_owned();
        std::future::ready(match call.arguments()["how"].as_str() {
            Some("deny") => Verdict::deny(password),
            Some("ask") => Verdict::ask(password),
            _ => Verdict::Allow,
        })
    })
}

/// A well-formed call that ends as `how` says.
pub fn call(how: &str) -> Call {
    let (password, cards) = (format!("\"{MARKER}\"\n"), json!([{ "token": format!("card-{MARKER}") }]));
    Call::new("login", json!({ "how": how, "password": password, "cards": cards }).to_string())
}

/// A call for each way to end. The last aborts its run.
pub fn every_ending() -> Vec<Call> {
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
    let ways = "succeed permanent transient failed unclassified unknown rejected committed panic hang overflow \
                validate verify deny ask";
    let mut calls: Vec<_> = ways.split(' ').map(call).chain(malformed.map(|text| Call::new("login", text))).collect();
    calls.extend([Call::new("logon", call("").arguments()), call("").refused("cut off"), call("fatal")]);
    calls
}
