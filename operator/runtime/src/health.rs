//! `/healthz` and `/readyz`, for the kubelet's probes.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use axum::{Router, http::StatusCode, routing::get};
use tokio::net::TcpListener;

/// Serves for ever. The operator is ready while `ready` says so.
pub async fn serve(listener: TcpListener, ready: Arc<AtomicBool>) {
    let readiness = async move || {
        if ready.load(Relaxed) { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "not ready\n") }
    };
    let routes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness));
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!(%error, "the health endpoints have stopped");
    }
}
