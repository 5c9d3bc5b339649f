//! What a relay records of a call, and what sort of call it is.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU16, Ordering::SeqCst},
};

use http::{StatusCode, request::Parts};

/// A call that came to a relay.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its method.
    pub method: String,
    /// Its path and query.
    pub path: String,
    /// Its body.
    pub body: String,
    /// The operation, if it is a call to AWS.
    pub operation: Option<String>,
    status: Arc<AtomicU16>,
    took_effect: Arc<AtomicBool>,
}

impl Call {
    /// One that has not been passed on yet.
    pub(crate) fn new(head: &Parts, path: String, body: &[u8]) -> Self {
        let body = String::from_utf8_lossy(body).into_owned();
        let target = head.headers.get("x-amz-target").and_then(|target| target.to_str().ok()?.rsplit('.').next());
        let operation = target.or_else(|| body.strip_prefix("Action=")?.split('&').next()).map(String::from);
        let (status, took_effect) = Default::default();
        Self { method: head.method.to_string(), path, body, operation, status, took_effect }
    }

    pub(crate) fn note_answered(&self, status: StatusCode) {
        self.took_effect.store(status.is_success(), SeqCst);
    }

    pub(crate) fn note_passed_on(&self, status: StatusCode) {
        self.status.store(status.as_u16(), SeqCst);
    }

    /// The server's status, if that has been passed on. A call without one may or may not have had an effect.
    pub fn status(&self) -> Option<StatusCode> {
        StatusCode::from_u16(self.status.load(SeqCst)).ok()
    }

    /// Whether the server carried it out, whatever the caller was told.
    pub fn took_effect(&self) -> bool {
        self.took_effect.load(SeqCst)
    }

    /// Whether it could change anything. A login, a question to a hook or about rights, and a Lease do not count.
    pub fn is_write(&self) -> bool {
        match &self.operation {
            Some(name) => !["Describe", "List", "Get", "AssumeRole"].iter().any(|verb| name.starts_with(verb)),
            None => self.method != "GET" && !self.is_question() && !self.is_login() && !self.is_housekeeping(),
        }
    }

    fn is_question(&self) -> bool {
        ["/observe", "/sync", "/customize"].contains(&&*self.path)
    }

    fn is_housekeeping(&self) -> bool {
        ["/apis/authorization.k8s.io/", "/apis/coordination.k8s.io/"].iter().any(|group| self.path.starts_with(group))
    }

    /// Whether it is about a connection as such, and about no thing.
    pub fn is_probe(&self) -> bool {
        self.is_login()
            || ["/admin/realms/master", "/healthz"].contains(&&*self.path)
            || self.operation.as_deref() == Some("GetCallerIdentity")
    }

    /// Whether it asks Keycloak for a token.
    pub fn is_login(&self) -> bool {
        self.path.ends_with("/openid-connect/token")
    }
}
