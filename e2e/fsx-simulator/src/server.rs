//! The wire protocol, AWS JSON 1.1, on a loopback port.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::refusal::Evidence::{Assumed, Documented};
use crate::refusal::{Outcome, Refusal};
use crate::world::World;

/// Serves from a thread of its own until it is dropped.
pub(crate) struct Server {
    pub address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(world: Arc<Mutex<World>>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let _inside = runtime.enter();
        let router = Router::new().fallback(respond).with_state(world);
        runtime.spawn(axum::serve(tokio::net::TcpListener::from_std(listener)?, router).into_future());

        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("fsx-simulator".into()).spawn(move || {
            let _ = runtime.block_on(stopped);
        })?;
        Ok(Self { address, running: Some((stop, thread)) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Every client error, not-found included, is HTTP 400. Evidence: recorded.
async fn respond(State(world): State<Arc<Mutex<World>>>, headers: HeaderMap, body: Bytes) -> Response {
    let (status, reply) = match answer(&world, &headers, &body) {
        Ok(reply) => (StatusCode::OK, reply),
        Err(Refusal { code, message, .. }) => {
            let status = match code.as_str() {
                "InternalServerError" => StatusCode::INTERNAL_SERVER_ERROR,
                _ => StatusCode::BAD_REQUEST,
            };
            (status, json!({"__type": code, "Message": message}))
        }
    };
    (status, [(header::CONTENT_TYPE, "application/x-amz-json-1.1")], reply.to_string()).into_response()
}

fn answer(world: &Mutex<World>, headers: &HeaderMap, body: &[u8]) -> Outcome<Value> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let operation = header("x-amz-target")
        .strip_prefix("AWSSimbaAPIService_v20180301.")
        .ok_or_else(|| Refusal::new("UnknownOperationException", Assumed, "This is not an FSx request."))?;
    let (access_key_id, region) = credential(header("authorization"))
        .ok_or_else(|| Refusal::new("MissingAuthenticationToken", Documented, "The request is not signed."))?;
    let request = serde_json::from_slice(body)
        .ok()
        .filter(Value::is_object)
        .ok_or_else(|| Refusal::new("SerializationException", Assumed, "The body is not a JSON object."))?;
    world.lock().serve(access_key_id, region, operation, request)
}

/// The key and the region in `Credential=<key>/<date>/<region>/fsx/aws4_request`.
fn credential(authorization: &str) -> Option<(&str, &str)> {
    let mut parts = authorization.split_once("Credential=")?.1.split('/');
    Some((parts.next()?, parts.nth(1)?))
}
