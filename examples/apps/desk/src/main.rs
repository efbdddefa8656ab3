//! A support desk: a chat that asks the customer, takes an approval and survives a kill.

mod script;
mod tools;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::http::header::{AUTHORIZATION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::http::{StatusCode, request::Parts};
use axum::routing::{MethodRouter, get};
use clap::Parser;
use serde_json::json;
use toolwright::agent::{Agent, Budget, Client, Model};
use toolwright::chat::{Chat, Visitor};
use toolwright::{Dialect, Journal, Runtime};

use crate::tools::{Bank, Customer};

const RULES: &str = "You are a shop's support desk. Be brief. For a refund, list the customer's orders, \
    ask which one with `ask_customer`, and then refund it.";

/// Serves a support desk on this machine.
#[derive(Parser)]
struct Options {
    /// Ask a real model, which the environment names, in place of the script
    #[arg(long)]
    dialect: Option<Dialect>,
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// Where the journal and the bank's file go
    #[arg(long, default_value = "target/desk")]
    data: PathBuf,
    /// Dollars for a million tokens that the model reads
    #[arg(long, default_value_t = 3.0)]
    input_price: f64,
    /// Dollars for a million tokens that the model writes
    #[arg(long, default_value_t = 15.0)]
    output_price: f64,
}

/// A stand-in for your sessions: the token is the customer's name.
async fn authenticate(request: Parts) -> Result<Visitor, StatusCode> {
    let token = request.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let customer = token.and_then(Customer::named).ok_or(StatusCode::UNAUTHORIZED)?;
    // The customer confirms their own refund. Leave it out here, and it waits for `toolwright runs approve`.
    Ok(Visitor::new(customer.name).state(customer).may_answer(|wait| matches!(wait.tool(), "ask_customer" | "refund")))
}

fn file(media_type: &'static str, text: impl Into<String>) -> MethodRouter {
    let text = text.into();
    get(async move || ([(CONTENT_TYPE, media_type), (CONTENT_SECURITY_POLICY, "default-src 'self'")], text))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    std::fs::create_dir_all(&options.data).with_context(|| format!("cannot create {}", options.data.display()))?;

    let journal = Journal::sqlite(options.data.join("desk.journal")).await?.with_lease(Duration::from_secs(5));
    let runtime = Runtime::builder()
        .tools(tools::all())
        .state(Bank(options.data.join("payouts.txt")))
        .state_per_run::<Customer>()
        .journal(journal)
        .build()?;
    let model = match options.dialect {
        Some(dialect) => Client::from_env(dialect)?.boxed(),
        None => script::model().boxed(),
    };
    let chat = Chat::new(runtime, Agent::new(model).system(RULES).budget(Budget::tokens(200_000)), authenticate)?;

    let prices = json!({"input": options.input_price, "output": options.output_price});
    let app = Router::new()
        .nest_service("/api/chat", chat.ai_sdk())
        .nest_service("/api/ag-ui", chat.ag_ui())
        .route("/", file("text/html; charset=utf-8", include_str!("../page/index.html")))
        .route("/desk.css", file("text/css", include_str!("../page/desk.css")))
        .route("/desk.js", file("text/javascript", include_str!("../page/desk.js")))
        .route("/chat.js", file("text/javascript", include_str!("../page/chat.js")))
        .route("/prices.json", file("application/json", prices.to_string()));

    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {}", options.port))?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
