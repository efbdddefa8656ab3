//! Stands in for Ollama, with the replies that a real model gave to a page's program.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::{fs, io, thread};

use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;

/// Serves the lines of `replies/PAGE.jsonl`, one for each request, and gives the address.
pub fn serve(page: &str) -> io::Result<String> {
    let recorded = fs::read_to_string(format!("{}/replies/{page}.jsonl", env!("CARGO_MANIFEST_DIR")));
    let replies: Vec<_> = recorded.unwrap_or_default().lines().rev().map(str::to_owned).collect();
    let replies = Arc::new(Mutex::new(replies));
    let chat = post(async move || replies.lock().unwrap().pop().ok_or(StatusCode::GONE));

    let listener = TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let (address, runtime) =
        (listener.local_addr()?, tokio::runtime::Builder::new_current_thread().enable_all().build()?);
    let serving = async {
        axum::serve(tokio::net::TcpListener::from_std(listener)?, Router::new().route("/api/chat", chat)).await
    };
    thread::spawn(move || runtime.block_on(serving));
    Ok(address.to_string())
}
