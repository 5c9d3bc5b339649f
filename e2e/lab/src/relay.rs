//! An HTTP relay that records every call, and can hang, fail or drop the reply to any of them.

use std::{
    net::Ipv4Addr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use reqwest::{Body, Certificate, Client, redirect::Policy};
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    runtime::{Builder, Runtime},
    sync::Notify,
};

use crate::{Authority, Call, Watches, neighbours::DELETIONS};

/// What a relay does with a call instead of simply passing it on.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Neither passes it on nor answers.
    Hang,
    /// Passes it on, and never answers.
    HangAfter,
    /// Passes it on, and closes the connection.
    DropReply,
    /// Answers by itself, with this status and body.
    Answer(u16, &'static str),
    /// Passes it on, and then answers by itself.
    AnswerAfter(u16, &'static str),
    /// Passes it on, and gives half of the reply as if that were all.
    Halve,
    /// Refuses it as Keycloak and AWS do, and quotes all of it.
    Quote,
    /// Passes it on after a while.
    Delay(Duration),
}

type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;
type Route = Box<dyn Fn(&Call) -> String + Send + Sync>;

fn always(upstream: &str) -> Route {
    let upstream = upstream.to_owned();
    Box::new(move |_| upstream.clone())
}

struct Shared {
    upstream: Route,
    /// The base path that callers use and the upstream does not.
    prefix: &'static str,
    http: Client,
    calls: Mutex<Vec<Call>>,
    rule: Mutex<Option<Rule>>,
    hanging: AtomicUsize,
    healed: Notify,
    watches: Watches,
}

/// A running relay.
pub struct Relay {
    /// The address to call.
    pub url: String,
    shared: Arc<Shared>,
    _runtime: Runtime,
}

impl Relay {
    /// A relay to a plain HTTP server.
    pub fn to(upstream: &str) -> Result<Self> {
        Self::start(always(upstream), None, "", None)
    }

    pub(crate) fn routing(route: impl Fn(&Call) -> String + Send + Sync + 'static) -> Result<Self> {
        Self::start(Box::new(route), None, "", None)
    }

    /// A relay as a company has before its servers: a base path, a private authority and client certificates.
    pub fn gateway(upstream: &str, prefix: &'static str, authority: &Authority) -> Result<Self> {
        Self::start(always(upstream), None, prefix, Some(authority))
    }

    pub(crate) fn trusting(upstream: &str, authority: &str) -> Result<Self> {
        Self::start(always(upstream), Some(Certificate::from_pem(authority.as_bytes())?), "", None)
    }

    fn start(
        upstream: Route,
        trusted: Option<Certificate>,
        prefix: &'static str,
        tls: Option<&Authority>,
    ) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let url = format!("{}://{}{prefix}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
        let (calls, rule, hanging, healed, watches) = Default::default();
        let http = Client::builder().tls_certs_only(trusted).redirect(Policy::none()).build()?;
        let shared = Arc::new(Shared { upstream, prefix, http, calls, rule, hanging, healed, watches });

        let (acceptor, serving) = (tls.map(Authority::acceptor).transpose()?, shared.clone());
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (acceptor, shared, _) = (acceptor.clone(), serving.clone(), stream.set_nodelay(true));
                tokio::spawn(async move {
                    match acceptor {
                        Some(acceptor) => shared.serve(acceptor.accept(stream).await?).await,
                        None => shared.serve(stream).await,
                    }
                });
            }
        });
        Ok(Self { url, shared, _runtime: runtime })
    }

    /// Has `rule` decide the fate of each call from now on.
    pub fn intercept(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.shared.rule.lock() = Some(Box::new(rule));
    }

    /// Passes everything on again, and closes the connections of calls that hang.
    pub fn heal(&self) {
        *self.shared.rule.lock() = None;
        self.shared.hanging.store(0, SeqCst);
        self.shared.healed.notify_waiters();
    }

    /// How many calls it has made hang since it was last healed.
    pub fn hung(&self) -> usize {
        self.shared.hanging.load(SeqCst)
    }

    /// The watches that go through it.
    pub fn watches(&self) -> &Watches {
        &self.shared.watches
    }

    /// The calls so far.
    pub fn calls(&self) -> Vec<Call> {
        self.shared.calls.lock().clone()
    }

    /// How many of them there are of some sort.
    pub fn count(&self, is_counted: impl Fn(&Call) -> bool) -> usize {
        self.shared.calls.lock().iter().filter(|call| is_counted(call)).count()
    }

    /// The calls that come while `work` runs.
    pub fn calls_during(&self, work: impl FnOnce()) -> Vec<Call> {
        let before = self.shared.calls.lock().len();
        work();
        self.shared.calls.lock()[before..].to_vec()
    }

    /// The writes so far, each as its operation, or its method and path.
    pub fn writes(&self) -> Vec<String> {
        writes_among(&self.shared.calls.lock())
    }

    /// The same, but only those that come while `work` runs.
    pub fn writes_during(&self, work: impl FnOnce()) -> Vec<String> {
        writes_among(&self.calls_during(work))
    }

    /// Forgets the calls so far.
    pub fn forget(&self) {
        self.shared.calls.lock().clear();
    }
}

impl Shared {
    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
        Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(|call| self.relay(call))).await?)
    }

    async fn relay(&self, request: Request<Incoming>) -> Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let Some(path) = head.uri.to_string().strip_prefix(self.prefix).map(String::from) else {
            return answer(404, "<h1>Not Found</h1>");
        };
        let call = Call::new(&head, path, &body);
        let request = self.http.request(head.method, format!("{}{}", (self.upstream)(&call), call.path));
        let request = request.headers(head.headers).body(body);
        let forward = async {
            let reply = loop {
                let attempt = DELETIONS.attempt(&call.method, &call.path);
                let reply = request.try_clone().context("a request of bytes can be repeated")?.send().await?;
                if !attempt.was_disturbed(reply.status()) {
                    break reply;
                }
            };
            call.note_answered(reply.status());
            anyhow::Ok(reply)
        };

        let healed = self.healed.notified();
        let fault = self.rule.lock().as_mut().and_then(|rule| rule(&call));
        self.calls.lock().push(call.clone());
        match fault {
            None => return self.pass_on(&call, forward.await?),
            Some(Fault::Delay(wait)) => {
                tokio::time::sleep(wait).await;
                return self.pass_on(&call, forward.await?);
            }
            Some(Fault::Answer(status, body)) => return answer(status, body),
            Some(Fault::AnswerAfter(status, body)) => return forward.await.and_then(|_| answer(status, body)),
            Some(Fault::Quote) => {
                let refusal = json!({"__type": "BadRequest", "message": call.body, "errorMessage": call.body});
                return answer(400, refusal.to_string());
            }
            Some(Fault::Halve) => {
                let reply = forward.await?;
                let (status, whole) = (reply.status().as_u16(), reply.bytes().await?);
                return answer(status, whole.slice(..whole.len() / 2));
            }
            Some(Fault::HangAfter | Fault::DropReply) => drop(forward.await?.bytes().await),
            Some(Fault::Hang) => {}
        }
        if !matches!(fault, Some(Fault::DropReply)) {
            self.hanging.fetch_add(1, SeqCst);
            healed.await;
        }
        bail!("the reply is dropped")
    }

    fn pass_on(&self, call: &Call, reply: reqwest::Response) -> Result<Response<Body>> {
        call.note_passed_on(reply.status());
        let is_watch = call.path.contains("watch=true") && reply.status().is_success();
        if is_watch { answer(200, self.watches.pass_on(reply)) } else { Ok(reply.into()) }
    }
}

fn writes_among(calls: &[Call]) -> Vec<String> {
    let name = |call: &Call| call.operation.clone().unwrap_or_else(|| format!("{} {}", call.method, call.path));
    calls.iter().filter(|call| call.is_write()).map(name).collect()
}

fn answer(status: u16, body: impl Into<Body>) -> Result<Response<Body>> {
    Ok(Response::builder().status(status).body(body.into())?)
}
