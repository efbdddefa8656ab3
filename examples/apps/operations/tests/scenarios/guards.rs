//! The limits that each tool keeps, and outcomes that `verify` must not let through.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::response::{Html, Redirect};
use axum::routing::get;
use reqwest::Method;
use serde_json::{Value, json};
use toolwright::agent::AgentErrorKind::CallFailed;
use toolwright::sandbox::Sandbox;
use toolwright::{Context, ContextBuilder, Effect, ToolError};
use toolwright_operations::Example;
use toolwright_operations::examples::browser::{Browser, browser_export};
use toolwright_operations::examples::code::{TimeLimit, run_code};
use toolwright_operations::examples::database::{Database, order_lookup};
use toolwright_operations::examples::desktop::{Desktop, desktop_note_tool};
use toolwright_operations::examples::selection::inventory_lookup_tool;
use toolwright_operations::services::Server;
use toolwright_operations::support::{Api, Terms};

use crate::relay::Fault;
use crate::world::World;

async fn python(code: &str) -> Result<String, ToolError> {
    Ok(run_code(code, &TimeLimit(Duration::from_secs(12))).await?.stdout)
}

fn context(world: &World) -> ContextBuilder {
    let effects = [Effect::Write, Effect::Network];
    let sandbox = Sandbox::builder().effects(effects).origins(["*"]).workspace(world.host.folder.workspace());
    Context::builder().scope("acme").sandbox(sandbox.build().unwrap())
}

/// A server that counts the requests that reach it.
async fn bystander() -> (Server, Arc<AtomicUsize>) {
    let count = Arc::new(AtomicUsize::new(0));
    let shared = Arc::clone(&count);
    let routes = Router::new().fallback(async move || shared.fetch_add(1, Ordering::SeqCst).to_string());
    (Server::start(routes).await.unwrap(), count)
}

#[tokio::test]
async fn a_program_gets_neither_environment_nor_files_nor_network() {
    assert!(std::env::var_os("PATH").is_some());
    assert_eq!(python("import os; print(sorted(os.environ))").await.unwrap(), "['LC_CTYPE', 'PWD']\n");
    let file = tempfile::NamedTempFile::new().unwrap();
    let (server, reached) = bystander().await;
    for (code, words) in [
        (format!("open({:?})", file.path()), "FileNotFoundError"),
        ("open('/note', 'w')".into(), "Read-only file system"),
        (format!("import urllib.request as u; u.urlopen({:?})", server.url()), "Connection refused"),
        ("bytearray(200 << 20)".into(), "MemoryError"),
        ("while True: print('x' * 1000)".into(), "printed over 65536 bytes"),
    ] {
        let error = python(&code).await.unwrap_err();
        assert!(error.message().contains(words), "{code}: {error}");
    }
    assert_eq!(reached.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn an_endless_program_times_out_and_leaves_no_process() {
    let marker = format!("endless-{}", std::process::id());
    let is_running = || {
        let mut commands =
            fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| fs::read(entry.path().join("cmdline")));
        commands.any(|command| command.starts_with(marker.as_bytes()))
    };
    let becomes = async |expected: bool| {
        while is_running() != expected {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    // A child with a name that can be looked for.
    let code = format!("import os\nif not os.fork(): os.execv('/usr/bin/sleep', [{marker:?}, '600'])\nos.wait()");
    let (limit, patience) = (TimeLimit(Duration::from_secs(12)), Duration::from_secs(60));
    let (result, seen) = tokio::join!(run_code(&code, &limit), tokio::time::timeout(patience, becomes(true)));
    seen.expect("the program never ran");
    assert!(result.unwrap_err().message().contains("timed out"));
    tokio::time::timeout(patience, becomes(false)).await.expect("a process is left");
}

#[tokio::test]
async fn a_program_that_prints_the_wrong_total_is_not_published() {
    let world = World::start(Example::Code).await;
    world.model.alter_call(|call| call["arguments"]["code"] = json!("print(3 + 1250)"));
    world.fails(CallFailed, "verification failed").await;
}

#[tokio::test]
async fn wrong_answers_from_services_are_not_published() {
    let world = World::start(Example::Database).await;
    world.shop_database().execute_batch("UPDATE orders SET total_cents = 1").unwrap();
    world.fails(CallFailed, "verification failed").await;

    let world = World::start(Example::Browser).await;
    world.shop_database().execute_batch("UPDATE orders SET total_cents = 1").unwrap();
    world.fails(CallFailed, "verification failed").await;

    let world = World::start(Example::Api).await;
    let answer = "HTTP/1.1 200 OK\r\ncontent-length: 29\r\n\r\n{\"currency\":\"USD\",\"rate\":0.1}";
    world.service.set(Fault::Refuse { request: "GET", answer });
    world.fails(CallFailed, "verification failed").await;

    let world = World::start(Example::Crm).await;
    let answer = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 71\r\n\r\n\
        {\"id\":\"T-77\",\"status\":\"resolved\",\"note\":\"Replacement sent\",\"version\":2}";
    world.service.set(Fault::Refuse { request: "PATCH", answer });
    world.fails(CallFailed, "the ticket does not show the change").await;
}

#[tokio::test]
async fn queries_bind_their_values_and_keep_to_the_tenant() {
    let world = World::start(Example::Selection).await;
    let database = Database(world.host.folder.shop_database());
    let look_up = async |tenant: &str, id: &str| {
        order_lookup(id.into(), &database, &Context::builder().scope(tenant).build())
            .await
            .map(|order| order.total_cents)
    };
    assert_eq!(look_up("abacus", "A-1042").await.unwrap(), 90);
    assert!(look_up("nobody", "A-1042").await.unwrap_err().message().contains("no order"));
    assert!(look_up("acme", "' OR ''='").await.unwrap_err().message().contains("no order"));

    let arguments = json!({ "sku": "LAMP-7" });
    let ctx = context(&world).state(database).state(Terms(arguments.clone())).build();
    assert_eq!(inventory_lookup_tool().call(arguments, &ctx).await.unwrap()["available"], 12);
}

#[tokio::test]
async fn a_large_draft_and_an_existing_output_are_refused() {
    let world = World::start(Example::Files).await;
    let workspace = world.host.folder.workspace();
    fs::write(workspace.join("final.txt"), "someone else's").unwrap();
    world.fails(CallFailed, "already exists with other content").await;
    assert_eq!(fs::read(workspace.join("final.txt")).unwrap(), b"someone else's");
    fs::write(workspace.join("draft.txt"), [b'x'; 16 * 1024 + 1]).unwrap();
    world.fails(CallFailed, "over 16384 bytes").await;
}

#[tokio::test]
async fn http_calls_follow_no_redirect_and_keep_to_their_origin_and_size() {
    let (other, reached) = bystander().await;
    let routes =
        Router::new().route("/moved", get(Redirect::to(&other.url()))).route("/large", get("1".repeat(70_000)));
    let server = Server::start(routes).await.unwrap();
    let ctx = Context::builder().sandbox(Sandbox::builder().origins([server.url()]).build().unwrap()).build();
    for (base, path, words) in [(&server, "moved", "303"), (&server, "large", "65536"), (&other, "", "does not grant")]
    {
        let api = Api::new(&base.url()).unwrap();
        let error = api.get::<Value>(api.url(&[path], &[]), &ctx).await.unwrap_err();
        assert!(error.message().contains(words), "{error}");
    }
    assert_eq!(reached.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn the_browser_reaches_no_other_origin() {
    let world = World::start(Example::Browser).await;
    let (other, reached) = bystander().await;
    let page = format!("<img src={}/a.png>{}", other.url(), include_str!("../../src/services/export.html"));
    let download = ([("content-disposition", "attachment; filename=order.csv")], "csv");
    let routes = Router::new().route("/", get(Html(page))).route("/export/order.csv", get(download));
    let site = Server::start(routes).await.unwrap();
    let browser = Browser { webdriver: world.host.addresses.webdriver.clone(), page: site.url().parse().unwrap() };
    let exported = browser_export("A-1042", &browser, &context(&world).build()).await.unwrap();
    assert_eq!((exported.file.bytes, reached.load(Ordering::SeqCst)), (3, 0));
}

#[tokio::test]
async fn a_note_is_typed_as_text_and_never_as_keys() {
    let world = World::start(Example::Desktop).await;
    let write = async |title: &str, body: &str| {
        let note = json!({ "title": title, "body": body });
        let desktop =
            Desktop { display: world.host.addresses.display.clone(), saved_note: world.host.folder.saved_note() };
        desktop_note_tool().call(note.clone(), &context(&world).state(desktop).state(Terms(note)).build()).await
    };
    write("--help", "$1 [exit] \"key\" ctrl+n").await.unwrap();
    assert_eq!(world.saved_note(), "--help\n\n$1 [exit] \"key\" ctrl+n\n");
    assert!(write("a\tb", "c").await.unwrap_err().message().contains("plain text"));
}

#[tokio::test]
async fn the_crm_answers_a_repeated_key_as_before_and_refuses_it_for_another_change() {
    let world = World::start(Example::Crm).await;
    let (crm, ctx) = (Api::new(&world.host.addresses.shop).unwrap(), Context::builder().build());
    let change = async |note: &str| {
        let request = crm.request(Method::PATCH, crm.url(&["tickets", "T-77"], &[]), &ctx).unwrap();
        let change = json!({ "status": "resolved", "note": note });
        Api::send::<Value>(request.header("Idempotency-Key", "same").json(&change)).await
    };
    assert_eq!(change("first").await.unwrap(), change("first").await.unwrap());
    assert!(change("second").await.unwrap_err().message().contains("409"));
    assert_eq!(world.ticket(), ("resolved".into(), "first".into(), 2, 1));
}
