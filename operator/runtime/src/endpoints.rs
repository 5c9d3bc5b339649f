//! `/healthz` and `/readyz` for the kubelet, and `/metrics` for Prometheus.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::get,
};
use parking_lot::Mutex;
use tokio::net::TcpListener;

use crate::operator::Operator;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The operator, from when its caches are full until it is told to stop. A standby is ready too.
pub type Ready = Arc<Mutex<Option<Arc<Operator>>>>;

/// Serves for ever.
pub async fn serve(listener: TcpListener, ready: Ready) {
    let routes = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(async |State(ready)| operator(&ready).map(|_| "ok\n")))
        .route("/metrics", get(metrics));
    if let Err(error) = axum::serve(listener, routes.with_state(ready)).await {
        tracing::error!(%error, "the health and metrics endpoints have stopped");
    }
}

async fn metrics(State(ready): State<Ready>) -> impl IntoResponse {
    operator(&ready).map(|it| ([(CONTENT_TYPE, OPEN_METRICS)], it.metrics.scrape(&it.state.lock())))
}

fn operator(ready: &Ready) -> Result<Arc<Operator>, (StatusCode, &'static str)> {
    ready.lock().clone().ok_or((StatusCode::SERVICE_UNAVAILABLE, "not ready\n"))
}
