//! Runs any set of kinds as a Kubernetes operator. Knows no provider.
//!
//! ```text
//! watch --> state (store, readers) --> scheduler --> job: a pass, a probe or a survey --> status
//!   ^------------------ replies to our own writes, through the job's world ----------------'
//! ```
//!
//! From the bottom up: a `source` is a watched type, and `cluster` calls the API server. `state` holds all shared memory
//! behind one lock, which is never held across I/O; it and its `scheduler` decide, and do no I/O. `watch` fills the
//! state, `operator` holds all of these, and `jobs` runs what is due. Every replica fills its store, and the one that
//! holds the `lease` runs jobs.
//!
//! [`inspection`] runs the same passes once and without a write, for the command line.

mod cluster;
mod endpoints;
mod error;
pub mod inspection;
mod jobs;
mod lease;
mod metrics;
mod operator;
mod scheduler;
mod source;
mod state;
mod watch;

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use fairlead_core::pass::Registry;
use tokio::{net::TcpListener, task::JoinSet};

pub use crate::{
    cluster::{Cluster, rights::needed_by as rights},
    error::StartError,
};
use crate::{endpoints::Ready, lease::Candidate, operator::Operator, state::State};

/// How long running passes get to end after a stop, while the standby waits. Cutting one short is safe, as a crash is.
const GRACE: Duration = Duration::from_secs(1);

/// What tells one running operator from the others in its cluster.
pub struct Replica {
    /// What the operator is called. Its Lease has this name, and that of the shard.
    pub name: &'static str,
    /// The namespace of its Lease.
    pub namespace: String,
    /// The shard whose connections it serves, or nothing for those that name none.
    pub shard: Option<String>,
    /// Its name in the Lease. No two that run at once may share one.
    pub identity: String,
}

/// Runs the operator until `stop` resolves, with its health and metrics endpoints on `listener`.
pub async fn run(
    registry: Registry,
    config: kube::Config,
    Replica { name, namespace, shard, identity }: Replica,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> Result<(), StartError> {
    let (ready, mut background, mut stop) = (Ready::default(), JoinSet::new(), pin!(stop));
    background.spawn(endpoints::serve(listener, ready.clone()));

    let lease = shard.as_ref().map_or(name.into(), |shard| format!("{name}-{shard}"));
    let operator = tokio::select! {
        operator = Operator::start(registry, config, shard, &mut background) => Arc::new(operator?),
        () = &mut stop => return Ok(()),
    };
    *ready.lock() = Some(operator.clone());
    tracing::info!(cluster = operator.cluster_id, lease, identity, "ready; waiting for the Lease");

    let (mut candidate, mut running) =
        (Candidate::new(operator.cluster.client.clone(), namespace, lease, identity), JoinSet::new());
    loop {
        let term = tokio::select! {
            term = candidate.win() => term?,
            () = &mut stop => break,
        };
        tracing::info!("leading");
        operator.state.update(|state| state.start(Instant::now()));
        tokio::select! {
            () = jobs::dispatch(&operator, &term, &mut running) => {}
            () = candidate.keep(&term) => {}
            () = &mut stop => break,
        }
        running.shutdown().await;
        operator.state.update(State::stand_by);
        tracing::warn!("the Lease was not renewed; all work has stopped until it is ours again");
    }

    *ready.lock() = None;
    let in_time = tokio::time::timeout(GRACE, async { while running.join_next().await.is_some() {} }).await.is_ok();
    running.shutdown().await;
    candidate.resign().await;
    tracing::info!(passes_cut_short = !in_time, "stopped");
    Ok(())
}
