//! Which of several replicas works: the one that holds a Lease.
//!
//! No clocks are compared. A holder counts its term from before it renews, and the others count a longer time from
//! when they see that renewal, so a term is over before anybody else's begins.

use std::{
    future::poll_fn,
    pin::pin,
    sync::Arc,
    task::Poll,
    time::{Duration, Instant},
};

use fairlead_core::root_cause;
use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{
    Api,
    api::PostParams,
    runtime::{WatchStreamExt, watcher::watch_object},
};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout, timeout_at};

use crate::error::StartError;

/// How long the others wait for a renewal.
pub const LEASE: Duration = Duration::from_secs(15);
/// How long a holder works without one.
const TERM: Duration = Duration::from_secs(12);
const RENEWAL: Duration = Duration::from_secs(2);
/// A term has time for two attempts that get no answer.
const ATTEMPT: Duration = Duration::from_secs(4);

/// One replica's part in an election.
pub struct Candidate {
    api: Api<Lease>,
    namespace: String,
    name: String,
    identity: String,
    rival: Rival,
    /// Whether it has ever been let at the Lease. An API server that is starting refuses everybody for a moment.
    has_access: bool,
}

/// What one attempt came to.
enum Outcome {
    /// The Lease is ours, and nobody takes it before this.
    Won(Instant),
    /// It is another's, until this at the least.
    Lost(Instant),
}

impl Candidate {
    pub fn new(client: kube::Client, namespace: String, name: String, identity: String) -> Self {
        Self {
            api: Api::namespaced(client, &namespace),
            namespace,
            name,
            identity,
            rival: Rival::default(),
            has_access: false,
        }
    }

    /// Waits until the Lease is ours.
    pub async fn win(&mut self) -> Result<Term, StartError> {
        // The watch only rings the bell, so that a Lease which is given up is taken at once.
        let mut changes = watch_object(self.api.clone(), &self.name).default_backoff().boxed();
        loop {
            let retry = match self.attempt().await {
                Ok(Outcome::Won(until)) => return Ok(Term(Arc::new(Mutex::new(until)))),
                Ok(Outcome::Lost(until)) => until,
                Err(Some(kube::Error::Api(status))) if matches!(status.code, 403 | 404) && !self.has_access => {
                    let (namespace, cause) = (self.namespace.clone(), status.message);
                    return Err(StartError::NoLease { namespace, cause });
                }
                // Another replica was quicker.
                Err(Some(kube::Error::Api(status))) if status.code == 409 => continue,
                Err(error) => {
                    tracing::warn!(error = describe(error), "cannot read or take the Lease; retrying");
                    Instant::now() + RENEWAL
                }
            };
            let _ = timeout_at(retry.into(), changes.next()).await;
        }
    }

    /// Renews the Lease, and resolves when the term is over all the same.
    pub async fn keep(&mut self, term: &Term) {
        loop {
            let renewal = async {
                sleep(RENEWAL).await;
                self.attempt().await
            };
            match timeout_at(term.end().into(), renewal).await {
                _ if term.is_over() => return,
                Ok(Ok(Outcome::Won(until))) => *term.0.lock() = until,
                Ok(Ok(Outcome::Lost(_))) | Err(_) => return,
                Ok(Err(error)) => tracing::warn!(error = describe(error), "cannot renew the Lease; retrying"),
            }
        }
    }

    /// Lets the next replica begin at once. All work must have ended.
    pub async fn resign(&self) {
        let resignation = async {
            let mut lease = self.api.get(&self.name).await?;
            if holder(&lease) == Some(&self.identity) {
                lease.spec.get_or_insert_default().holder_identity = None;
                self.api.replace(&self.name, &PostParams::default(), &lease).await?;
            }
            Ok(())
        };
        if let Err(error) = in_time(resignation).await {
            tracing::warn!(error = describe(error), "cannot give up the Lease; it will run out");
        }
    }

    /// Takes or renews the Lease if it is free or ours. The write fails if anybody else's came first.
    async fn attempt(&mut self) -> Result<Outcome, Option<kube::Error>> {
        let began = Instant::now();
        let attempt = async {
            let found = self.api.get_opt(&self.name).await?;
            if let Some(until) = self.rival.holds(found.as_ref(), &self.identity, Instant::now()) {
                return Ok(Outcome::Lost(until));
            }
            let (exists, options) = (found.is_some(), PostParams::default());
            let lease = self.signed(found.unwrap_or_default());
            if exists {
                self.api.replace(&self.name, &options, &lease).await
            } else {
                self.api.create(&options, &lease).await
            }?;
            Ok(Outcome::Won(began + TERM))
        };
        in_time(attempt).await.inspect(|_| self.has_access = true)
    }

    fn signed(&self, mut lease: Lease) -> Lease {
        let (is_renewal, now) = (holder(&lease) == Some(&self.identity), Some(MicroTime(Timestamp::now())));
        let before = lease.spec.take().unwrap_or_default();
        lease.metadata.name = Some(self.name.clone());
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: LEASE.as_secs().try_into().ok(),
            acquire_time: if is_renewal { before.acquire_time } else { now.clone() },
            renew_time: now,
            lease_transitions: Some(
                before.lease_transitions.map_or(0, |count| count.saturating_add((!is_renewal).into())),
            ),
            ..LeaseSpec::default()
        });
        lease
    }
}

/// The last renewal by another that has been seen, and when that runs out.
#[derive(Default)]
struct Rival(Option<(Option<String>, Instant)>);

impl Rival {
    /// Until when another holds the Lease, if one does. A Lease that is deleted still runs out first.
    fn holds(&mut self, lease: Option<&Lease>, identity: &str, now: Instant) -> Option<Instant> {
        match lease {
            Some(lease) if holder(lease).is_none_or(|holder| holder == identity) => self.0 = None,
            Some(Lease { metadata, .. }) if self.0.as_ref().is_none_or(|it| it.0 != metadata.resource_version) => {
                self.0 = Some((metadata.resource_version.clone(), now + LEASE));
            }
            _ => {}
        }
        self.0.as_ref().map(|seen| seen.1).filter(|until| *until > now)
    }
}

/// The time for which this replica may work. Once it is over, it stays so.
#[derive(Clone)]
pub struct Term(Arc<Mutex<Instant>>);

impl Term {
    fn end(&self) -> Instant {
        *self.0.lock()
    }

    fn is_over(&self) -> bool {
        self.end() <= Instant::now()
    }

    /// Runs `work` only while the term lasts. A timer would not do: a process that was frozen wakes up in any order.
    pub async fn bound(self, work: impl Future<Output = ()>) {
        let mut work = pin!(work);
        poll_fn(|context| if self.is_over() { Poll::Ready(()) } else { work.as_mut().poll(context) }).await;
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|identity| !identity.is_empty())
}

/// A call that is not answered in time fails with no error.
async fn in_time<T>(calls: impl Future<Output = kube::Result<T>>) -> Result<T, Option<kube::Error>> {
    timeout(ATTEMPT, calls).await.map_err(|_| None)?.map_err(Some)
}

fn describe(error: Option<kube::Error>) -> String {
    error.map_or_else(|| "the API server did not answer in time".into(), |error| root_cause(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lease(holder: &str, version: &str) -> Lease {
        let manifest =
            serde_json::json!({"metadata": {"resourceVersion": version}, "spec": {"holderIdentity": holder}});
        serde_json::from_value(manifest).unwrap()
    }

    #[test]
    fn a_rivals_lease_runs_from_when_its_renewal_was_first_seen_even_if_it_is_deleted() {
        let (mut rival, start) = (Rival::default(), Instant::now());
        let mut held_until = |lease: Option<Lease>, second| {
            rival.holds(lease.as_ref(), "us", start + Duration::from_secs(second)).map(|it| (it - start).as_secs())
        };
        assert_eq!(held_until(None, 0), None);
        assert_eq!(held_until(Some(lease("them", "1")), 0), Some(15));
        assert_eq!(held_until(Some(lease("them", "2")), 10), Some(25));
        assert_eq!(held_until(Some(lease("them", "2")), 20), Some(25));
        assert_eq!(held_until(None, 24), Some(25));
        assert_eq!(held_until(Some(lease("them", "2")), 25), None);
        assert_eq!(held_until(Some(lease("them", "3")), 26), Some(41));
        assert_eq!(held_until(Some(lease("", "4")), 27), None);
        assert_eq!(held_until(Some(lease("us", "5")), 28), None);
    }
}
