//! The HTTP interface. Any replica can take any request. Put your own authentication in front of it.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::journal::JournalError;
use toolwright::{Call, Decision, Journal, RunError, Runtime};

use crate::runs;

#[derive(Clone)]
pub struct Service {
    pub runtime: Runtime,
    pub journal: Journal,
}

pub fn routes(service: Service) -> Router {
    Router::new()
        .route("/refunds/{order}", get(show).put(request))
        .route("/refunds/{order}/approvals/{approval}", post(decide))
        .with_state(service)
}

#[derive(Serialize, Deserialize)]
struct Return {
    sku: String,
    cents: u32,
    email: String,
}

impl Return {
    /// In an agent, a model would ask for these.
    fn calls(&self, order: &str) -> [Call; 3] {
        let call = |name: &str, arguments: Value| Call::new(name, arguments.to_string());
        [
            call("restock", json!({ "order": order, "sku": self.sku })),
            call("acknowledge", json!({ "order": order, "email": self.email })),
            call("refund", json!({ "order": order, "cents": self.cents })),
        ]
    }
}

/// The order is the run's id, so a client may repeat a request as often as it likes.
async fn request(
    service: State<Service>,
    order: Path<String>,
    Json(body): Json<Return>,
) -> Result<Json<Value>, Refusal> {
    let run = service.runtime.run(order.as_str()).request(&body).resumed_by(runs::RESUMER).open().await?;
    let dispatched = run.dispatch(body.calls(&order)).await;
    runs::leave(run, dispatched).await?;
    show(service, order).await
}

async fn show(service: State<Service>, order: Path<String>) -> Result<Json<Value>, Refusal> {
    let report = service.journal.report(order.as_str()).await?;
    Ok(Json(json!({ "status": report.status(), "calls": report.records(), "approvals": report.approvals() })))
}

#[derive(Deserialize)]
struct Verdict {
    approve: bool,
}

/// Only stores the answer. That makes the run due, and some replica goes on with it.
async fn decide(
    service: State<Service>,
    Path((order, approval)): Path<(String, String)>,
    Json(verdict): Json<Verdict>,
) -> Result<StatusCode, Refusal> {
    let decision = if verdict.approve { Decision::Approve } else { Decision::abort("the refund was declined") };
    service.journal.decide(order, &approval, decision).await?;
    Ok(StatusCode::ACCEPTED)
}

struct Refusal(RunError);

impl<E: Into<RunError>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match &self.0 {
            RunError::InvalidId => StatusCode::BAD_REQUEST,
            RunError::Busy(_) => StatusCode::LOCKED,
            RunError::Journal(JournalError::NotFound(_) | JournalError::NoSuchApproval(..)) => StatusCode::NOT_FOUND,
            RunError::Journal(JournalError::Storage(_) | JournalError::LeaseLost(_)) => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::CONFLICT,
        };
        (status, Json(json!({ "error": self.0.to_string() }))).into_response()
    }
}
