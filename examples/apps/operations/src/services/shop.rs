//! One small HTTP service in the roles of carrier, bank, web shop and CRM.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use axum::{Json, Router};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::Folder;
use crate::host::TENANT;

/// An HTTP server on a free loopback port. It stops accepting connections when dropped.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    task: JoinHandle<std::io::Result<()>>,
}

impl Server {
    pub async fn start(routes: Router) -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self { address: listener.local_addr()?, task: tokio::spawn(axum::serve(listener, routes).into_future()) })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Clone)]
struct Shop(Arc<Mutex<Connection>>);

impl Shop {
    fn database(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn start(folder: &Folder) -> anyhow::Result<Server> {
    let database = Connection::open(folder.shop_database())?;
    database.execute_batch(include_str!("shop.sql"))?;
    let routes = Router::new()
        .route("/quotes", post(quote))
        .route("/rates/{currency}", get(rate))
        .route("/export", get(Html(include_str!("export.html"))))
        .route("/export/order.csv", get(export))
        .route("/tickets/{id}", get(show_ticket).patch(change_ticket))
        .route("/operations/{key}", get(show_operation));
    Ok(Server::start(routes.with_state(Shop(Arc::new(Mutex::new(database))))).await?)
}

fn status_of(error: rusqlite::Error) -> StatusCode {
    match error {
        rusqlite::Error::QueryReturnedNoRows => StatusCode::NOT_FOUND,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

#[derive(Deserialize)]
struct Parcel {
    weight: u16,
    service: String,
}

async fn quote(Json(parcel): Json<Parcel>) -> Json<Value> {
    Json(json!({ "cents": 125 * u32::from(parcel.weight) + if parcel.service == "express" { 400 } else { 0 } }))
}

async fn rate(Path(currency): Path<String>) -> Result<Json<Value>, StatusCode> {
    let rate = match currency.as_str() {
        "USD" => 7.2,
        "EUR" => 7.8,
        _ => return Err(StatusCode::NOT_FOUND),
    };
    Ok(Json(json!({ "currency": currency, "rate": rate })))
}

#[derive(Deserialize)]
struct ExportForm {
    order: String,
}

async fn export(State(shop): State<Shop>, Query(form): Query<ExportForm>) -> Result<impl IntoResponse, StatusCode> {
    let sql = "SELECT total_cents FROM orders WHERE tenant = ?1 AND id = ?2";
    let total: u32 = shop.database().query_row(sql, [TENANT, &form.order], |row| row.get(0)).map_err(status_of)?;
    let headers = [(header::CONTENT_TYPE, "text/csv"), (header::CONTENT_DISPOSITION, "attachment; filename=order.csv")];
    Ok((headers, format!("orderId,totalCents\n{},{total}\n", form.order)))
}

const TICKET: &str = "json_object('id', id, 'status', status, 'note', note, 'version', version)";

fn json_text(text: String) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], text)
}

async fn show_ticket(State(shop): State<Shop>, Path(id): Path<String>) -> impl IntoResponse {
    let sql = format!("SELECT {TICKET} FROM tickets WHERE id = ?1");
    shop.database().query_row(&sql, [id], |row| row.get(0)).map(json_text).map_err(status_of)
}

async fn show_operation(State(shop): State<Shop>, Path(key): Path<String>) -> impl IntoResponse {
    let sql = "SELECT response FROM operations WHERE key = ?1";
    shop.database().query_row(sql, [key], |row| row.get(0)).map(json_text).map_err(status_of)
}

#[derive(Serialize, Deserialize)]
struct Change {
    status: String,
    note: String,
}

async fn change_ticket(
    State(shop): State<Shop>,
    Path(id): Path<String>,
    headers: HeaderMap,
    Json(change): Json<Change>,
) -> Result<impl IntoResponse, StatusCode> {
    let key = headers.get("Idempotency-Key").and_then(|key| key.to_str().ok()).ok_or(StatusCode::BAD_REQUEST)?;
    let response = change_once(&mut shop.database(), key, &id, &change).map_err(status_of)?;
    response.map(json_text).ok_or(StatusCode::CONFLICT)
}

/// Gives a repeated request its first answer, and nothing to another request under the same key.
fn change_once(database: &mut Connection, key: &str, id: &str, change: &Change) -> rusqlite::Result<Option<String>> {
    let (transaction, request) = (database.transaction()?, json!([id, change]).to_string());
    let sql = "SELECT CASE request WHEN ?2 THEN response END FROM operations WHERE key = ?1";
    if let Some(earlier) = transaction.query_row(sql, [key, &request], |row| row.get(0)).optional()? {
        return Ok(earlier);
    }
    let sql =
        format!("UPDATE tickets SET status = ?2, note = ?3, version = version + 1 WHERE id = ?1 RETURNING {TICKET}");
    let response: String = transaction.query_row(&sql, [id, &change.status, &change.note], |row| row.get(0))?;
    transaction.execute("INSERT INTO operations VALUES (?1, ?2, ?3)", [key, &request, &response])?;
    transaction.commit()?;
    Ok(Some(response))
}
