//! The client that providers call users' own web services with. It is no provider itself.
//!
//! Such a service is often a few lines on Python's `http.server`, which takes one request at a time and lets five wait.
//! So only a few calls are under way at once, and each has a connection of its own.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use fairlead_core::{
    Class, Error, Lookup, Pace, Reason, Result,
    spec::{GlobalSecretRef, Interval},
};
use reqwest::{Certificate, RequestBuilder, StatusCode, header::RETRY_AFTER, redirect::Policy};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{net::TcpStream, sync::Semaphore};
use url::Url;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_CALLS: usize = 4;
const LARGEST_REPLY: usize = 8 << 20;
/// How soon a call that has timed out is repeated, at the latest.
const RETRY: Duration = Duration::from_secs(10);

/// How to call a service.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// How long a call may take. The default is 10s.
    timeout: Option<Interval>,
    /// How many calls may be under way at once. The default is 4.
    #[schemars(range(min = 1, max = 256))]
    max_calls: Option<usize>,
    /// PEM certificates to trust besides the system's.
    ca_bundle_ref: Option<GlobalSecretRef>,
    /// A token to send in the Authorization header.
    bearer_token_ref: Option<GlobalSecretRef>,
}

fairlead_core::text_type!(
    /// An http:// or https:// address.
    pub Address,
    ("maxLength" = 2048, "pattern" = r"^https?://[^/@?# ]+(/[^# ]*)?$")
);

/// One service.
pub struct Service {
    url: Url,
    /// Where its address is in the spec.
    field: String,
    http: reqwest::Client,
    token: Option<SecretString>,
    turns: Arc<Semaphore>,
    /// Whether the last call got no reply, or only a gateway's.
    is_suspect: Arc<AtomicBool>,
}

impl Service {
    /// Reads the Secrets that the settings at `field` refer to. Makes no call.
    pub async fn open(field: &str, url: &str, settings: &Settings, lookup: &dyn Lookup) -> Result<Self> {
        let url = Url::parse(url)
            .map_err(|error| Error::invalid(format!("{field} leads to {url:?}: {error}. Correct it.")))?;
        let timeout = settings.timeout.map_or(DEFAULT_TIMEOUT, |it| *it);
        // A redirect could carry the request, and its token, to another host.
        let mut builder =
            reqwest::Client::builder().redirect(Policy::none()).timeout(timeout).pool_max_idle_per_host(0);
        if let Some(reference) = &settings.ca_bundle_ref {
            let pem = reference.read(&format!("{field}.caBundleRef"), lookup).await?.text;
            builder = builder
                .tls_certs_merge(Certificate::from_pem_bundle(pem.expose_secret().as_bytes()).unwrap_or_default());
        } else if url.scheme() == "http" {
            // The system's authorities take megabytes.
            builder = builder.tls_certs_only([]);
        }
        let mut token = None;
        if let Some(reference) = &settings.bearer_token_ref {
            token = Some(reference.read(&format!("{field}.bearerTokenRef"), lookup).await?.text);
        }
        // Python's server and others look headers up as they are usually spelled.
        let http = builder.http1_title_case_headers().user_agent("fairlead").build();
        let http = http.map_err(|_| Error::invalid(format!("TLS cannot be set up. Check {field}.caBundleRef.")))?;
        Ok(Self {
            url,
            field: field.into(),
            http,
            token,
            turns: Semaphore::new(settings.max_calls.unwrap_or(DEFAULT_CALLS)).into(),
            is_suspect: Arc::default(),
        })
    }

    /// Counts its calls, and their failures, with those of another, if one server is behind both.
    pub fn take_turns_with(&mut self, other: &Self) {
        if self.url.origin() == other.url.origin() {
            (self.turns, self.is_suspect) = (other.turns.clone(), other.is_suspect.clone());
        }
    }

    /// Succeeds if something listens at its address. That may be a gateway with nothing behind it, so while calls get no
    /// reply of the service's own, a GET must get one. A service that has no GET may refuse that in any way.
    pub async fn knock(&self) -> Result<()> {
        if self.is_suspect.load(Relaxed) {
            return match self.http.get(self.url.clone()).send().await {
                Ok(reply) if is_from_gateway(reply.status()) => Err(behind_gateway(reply.status())),
                Err(error) if error.is_connect() || error.is_timeout() => Err(self.unreachable(&error)),
                _ => {
                    self.is_suspect.store(false, Relaxed);
                    Ok(())
                }
            };
        }
        let address = format!(
            "{}:{}",
            self.url.host_str().unwrap_or_default(),
            self.url.port_or_known_default().unwrap_or_default()
        );
        TcpStream::connect(address).await.map(drop).map_err(|error| self.unreachable(&error))
    }

    /// Succeeds if a GET of `path` gets any reply below 500.
    pub async fn check(&self, path: &str) -> Result<()> {
        let reply =
            self.signed(self.http.get(self.below(path))).send().await.map_err(|error| self.unreachable(&error))?;
        if reply.status().is_server_error() {
            return Err(Error::unavailable(format!("The hook answers {} at {path}. Check its log.", reply.status())));
        }
        Ok(())
    }

    /// Posts to `path` below its address, or to the address itself. A reply with no body counts as `null`.
    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value, pace: &Pace) -> Result<T> {
        let _turn = self.turns.acquire().await;
        let _call = pace.wait().await;
        let broken = |error: reqwest::Error| match self.unreachable(&error) {
            // It may be only this request that the hook cannot take, so the lane is not suspected.
            Error { message, .. } if !error.is_connect() => {
                Error::settling(Reason::ProviderUnavailable, RETRY, message)
            }
            error => error,
        };
        let reply = self.signed(self.http.post(self.below(path))).json(body).send().await;
        self.is_suspect.store(reply.as_ref().map_or(true, |reply| is_from_gateway(reply.status())), Relaxed);
        let mut reply = reply.map_err(broken)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(broken)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > LARGEST_REPLY {
                return Err(Error::failed("The hook's reply is larger than 8 MiB. Have it send less."));
            }
        }
        let status = reply.status();
        if status.is_success() {
            return parse(if bytes.trim_ascii().is_empty() { b"null" } else { &bytes });
        }
        let pause =
            reply.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok()).map(Duration::from_secs);
        let said = serde_json::from_slice::<Value>(&bytes).ok().and_then(|it| it["message"].as_str().map(String::from));
        Err(match (status, said) {
            (StatusCode::TOO_MANY_REQUESTS, _) => Error::new(Class::Throttled(pause), "The hook asks for fewer calls."),
            (StatusCode::UNPROCESSABLE_ENTITY, Some(said)) => {
                Error::invalid(format!("The hook refuses the spec: {said}"))
            }
            (StatusCode::CONFLICT, Some(said)) => {
                Error::settling(Reason::WaitingForReference, RETRY, format!("The hook waits: {said}"))
            }
            _ if is_from_gateway(status) => behind_gateway(status),
            // Any other body may be a stack trace, with secrets in it.
            _ => Error::failed(format!("The hook answers {status}. Check its log, and {}.", self.field)),
        })
    }

    fn below(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        if let Some(mut segments) = url.path_segments_mut().ok().filter(|_| !path.is_empty()) {
            segments.pop_if_empty().push(path);
        }
        url
    }

    fn signed(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.token {
            Some(token) => request.bearer_auth(token.expose_secret()),
            None => request,
        }
    }

    fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        let cause = fairlead_core::root_cause(error);
        Error::unavailable(format!("The hook does not answer: {cause}. Check that it runs, and {}.", self.field))
    }
}

fn is_from_gateway(status: StatusCode) -> bool {
    (502..=504).contains(&status.as_u16())
}

fn behind_gateway(status: StatusCode) -> Error {
    Error::unavailable(format!("The hook answers {status}. Check it."))
}

/// The parser's own message could quote a secret, so only the place is told.
fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let value: Value =
        serde_json::from_slice(bytes).map_err(|_| Error::failed("The hook's reply is not JSON. Check its log."))?;
    serde_path_to_error::deserialize(&value).map_err(|error| {
        Error::failed(match (&value, error.inner().to_string()) {
            (Value::Null, _) => "The hook's reply is empty. Have it send a JSON object.".into(),
            (_, cause) if cause.starts_with("missing field") => {
                format!("The hook's reply has a {cause}. Have it send that.")
            }
            _ => format!(
                "The hook's reply has a value of the wrong type at {}. Have it follow the protocol.",
                error.path()
            ),
        })
    })
}
