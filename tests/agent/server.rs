//! A loopback server that gives scripted answers and keeps what it was asked.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Response, Uri};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::net::TcpListener;

pub struct Server {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

#[derive(Clone)]
pub struct Asked {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub at: Instant,
}

impl Server {
    pub async fn start(answers: impl IntoIterator<Item = Response<Body>>) -> Self {
        let answers = Arc::new(Mutex::new(VecDeque::from_iter(answers)));
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = asked.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let body = serde_json::from_slice(&body).unwrap();
            log.lock().unwrap().push(Asked { path: uri.to_string(), headers, body, at: Instant::now() });
            answers.lock().unwrap().pop_front().expect("an answer for every request")
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self { url, asked }
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

pub fn status(code: u16, headers: &[(&str, &str)], body: impl ToString) -> Response<Body> {
    let response = headers.iter().fold(Response::builder(), |response, (name, value)| response.header(*name, *value));
    response.status(code).body(body.to_string().into()).unwrap()
}

fn pieces(text: &str) -> impl futures_util::Stream<Item = io::Result<Bytes>> + use<> {
    let pieces: Vec<_> = text.as_bytes().chunks(5).map(Bytes::copy_from_slice).collect();
    stream::iter(pieces).then(|piece| async {
        tokio::task::yield_now().await;
        Ok(piece)
    })
}

pub fn streamed(text: &str) -> Response<Body> {
    Response::new(Body::from_stream(pieces(text)))
}

/// Sends `text`, then drops the connection.
pub fn broken(text: &str) -> Response<Body> {
    let failure = pieces(" ").map(|_| Err(io::Error::other("the connection is lost")));
    Response::new(Body::from_stream(pieces(text).chain(failure)))
}

pub fn stalled() -> Response<Body> {
    Response::new(Body::from_stream(pieces(": wait\n\n").chain(stream::pending())))
}
