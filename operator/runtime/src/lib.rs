//! Runs any set of kinds as a Kubernetes operator. Knows no provider.
//!
//! ```text
//! watch --> state (store, readers) --> scheduler --> job: a pass, a probe or a survey --> status
//!   ^------------------ replies to our own writes, through the job's world ----------------'
//! ```
//!
//! All shared memory is one `State` behind one lock, which is never held across I/O. `state` and `scheduler`
//! decide, `watch` and `cluster` talk to the API server, and `jobs` joins the two. Every replica fills its
//! store, and the one that holds the `lease` runs jobs.
//!
//! [`inspection`] runs the same passes once and without a write, for the command line.

mod cluster;
mod defined;
mod endpoints;
pub mod inspection;
mod jobs;
mod lease;
mod metrics;
mod objects;
mod readers;
mod rights;
mod scheduler;
mod state;
mod store;
mod watch;
mod world;

use std::{
    collections::HashMap,
    pin::pin,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use fairlead_core::{Key, ObjectType, Rights, pass::Registry};
use parking_lot::Mutex;
use tokio::{
    net::TcpListener,
    sync::{Notify, OnceCell, mpsc},
    task::JoinSet,
};

pub use crate::{cluster::Cluster, rights::needed_by as rights};
use crate::{
    defined::Watch,
    endpoints::Ready,
    lease::{Candidate, Term},
    metrics::Metrics,
    scheduler::LaneId,
    state::State,
    store::Role,
    watch::Source,
};

/// How long running passes get to end after a stop, while the standby waits. Cutting one short is safe, as a crash is.
const GRACE: Duration = Duration::from_secs(1);

/// What tells one running operator from the others in its cluster.
pub struct Replica {
    /// The namespace of its Lease.
    pub namespace: String,
    /// The shard whose connections it serves, or nothing for those that name none.
    pub shard: Option<String>,
    /// Its name in the Lease. No two that run at once may share one.
    pub identity: String,
}

/// Why the operator cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The kubeconfig cannot be turned into a client.
    #[error("cannot use the Kubernetes configuration: {0}")]
    Configuration(#[from] kube::Error),
    /// The first call to the API server failed.
    #[error("cannot use the API server. {0}")]
    Unidentified(String),
    /// A CustomResourceDefinition is not installed.
    #[error(
        "the cluster does not know {0}. Install the CRDs: fairlead crds | kubectl apply --server-side -f -, or leave its provider out of --providers"
    )]
    MissingDefinition(&'static str),
    /// The operator's account is not allowed all that its kinds need.
    #[error("this account lacks rights. Give it these rules in a ClusterRole, or name fewer --providers: [{0}]")]
    Unauthorized(Rights),
    /// The API server refused a listing all the same.
    #[error("the API server refused a listing: {0}. Check the operator's account")]
    Refused(String),
    /// The Lease cannot be had.
    #[error(
        "cannot hold a Lease in the namespace {namespace}: {cause}. Create that namespace and allow get, list, watch, \
         create and update on its leases, or pass another with --namespace"
    )]
    NoLease {
        /// Where it was tried.
        namespace: String,
        /// What the API server said.
        cause: String,
    },
}

/// Runs the operator until `stop` resolves, with its health and metrics endpoints on `listener`.
pub async fn run(
    registry: Registry,
    config: kube::Config,
    Replica { namespace, shard, identity }: Replica,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> Result<(), StartError> {
    let (ready, mut background, mut stop) = (Ready::default(), JoinSet::new(), pin!(stop));
    background.spawn(endpoints::serve(listener, ready.clone()));

    let lease = shard.as_ref().map_or("fairlead".into(), |shard| format!("fairlead-{shard}"));
    let operator = tokio::select! {
        operator = Operator::start(registry, config, shard, &mut background) => operator?,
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
        operator.update(|state| state.start(Instant::now()));
        tokio::select! {
            () = operator.dispatch(&term, &mut running) => {}
            () = candidate.keep(&term) => {}
            () = &mut stop => break,
        }
        running.shutdown().await;
        operator.update(State::stand_by);
        tracing::warn!("the Lease was not renewed; all work has stopped until it is ours again");
    }

    *ready.lock() = None;
    let in_time = tokio::time::timeout(GRACE, async { while running.join_next().await.is_some() {} }).await.is_ok();
    running.shutdown().await;
    candidate.resign().await;
    tracing::info!(passes_cut_short = !in_time, "stopped");
    Ok(())
}

/// Whoever needs it first starts it.
type SharedWatch = Arc<OnceCell<Watch>>;

struct Operator {
    registry: Registry,
    cluster: Cluster,
    cluster_id: String,
    sources: Vec<Source>,
    state: Mutex<State>,
    metrics: Metrics,
    changed: Notify,
    /// The watches of children and of related objects, by role and qualified kind. They last as long as the operator.
    further: Mutex<HashMap<(Role, String), SharedWatch>>,
    itself: Weak<Self>,
}

impl Operator {
    /// Checks its rights, starts the watches, and waits until the store is full.
    async fn start(
        registry: Registry,
        config: kube::Config,
        shard: Option<String>,
        tasks: &mut JoinSet<()>,
    ) -> Result<Arc<Self>, StartError> {
        let (cluster, sources) = (Cluster::new(&registry, config)?, sources(&registry));
        match cluster.lacking(rights(&registry)).await {
            Ok(lacking) if lacking.is_empty() => {}
            Ok(lacking) => return Err(StartError::Unauthorized(lacking)),
            Err(error) => return Err(StartError::Unidentified(error.message)),
        }
        let cluster_id = match cluster.get(&Key::global(ObjectType::NAMESPACE.kind, "kube-system")).await {
            Ok(Some(namespace)) => namespace.uid,
            Ok(None) => return Err(StartError::Unidentified("It has no namespace kube-system".into())),
            Err(error) => return Err(StartError::Unidentified(error.message)),
        };
        let (state, metrics) = (Mutex::new(State::new(&registry, shard)), Metrics::new(&registry));
        let operator = Arc::new_cyclic(|itself| {
            let (changed, further, itself) = (Notify::new(), Mutex::default(), itself.clone());
            Self { registry, cluster, cluster_id, sources, state, metrics, changed, further, itself }
        });

        let (sender, mut synced) = mpsc::channel(operator.sources.len());
        for index in 0..operator.sources.len() {
            let (operator, sender) = (operator.clone(), sender.clone());
            tasks.spawn(async move { operator.sources[index].watch(&operator, sender).await });
        }
        drop(sender);
        while synced.recv().await.transpose()?.is_some() {}
        Ok(operator)
    }

    /// Starts each job when the scheduler says so, for ever.
    async fn dispatch(self: &Arc<Self>, term: &Term, running: &mut JoinSet<()>) {
        loop {
            let deadline = {
                let (mut state, now) = (self.state.lock(), Instant::now());
                while let Some((job, lane, waited)) = state.scheduler.next(now) {
                    if let LaneId::Of(connection) = &lane
                        && state.has_lane(connection)
                    {
                        self.metrics.waited(connection, waited);
                    }
                    running.spawn(term.clone().bound(Box::pin(jobs::run(self.clone(), job, lane))));
                }
                state.scheduler.deadline(now).unwrap_or(now + Duration::from_hours(1))
            };
            while running.try_join_next().is_some() {}
            let _ = tokio::time::timeout_at(deadline.into(), self.changed.notified()).await;
        }
    }

    /// Changes the state in a way that may give the dispatcher something to do.
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_one();
        result
    }
}

/// Everything that these kinds need watched.
fn sources(registry: &Registry) -> Vec<Source> {
    let infos = || registry.managed.iter().map(|kind| kind.info());
    let mut owned: Vec<ObjectType> = infos().flat_map(|info| info.owns).copied().chain([ObjectType::SECRET]).collect();
    owned.sort_by_key(|object_type| object_type.kind);
    owned.dedup();

    let mut sources: Vec<Source> =
        registry.types().map(|object_type| Source::new(object_type, Role::Resource)).collect();
    sources.extend(owned.into_iter().map(|object_type| Source::new(object_type, Role::Owned)));
    sources.extend([Source::new(ObjectType::SECRET, Role::Input), Source::new(ObjectType::NAMESPACE, Role::Namespace)]);
    sources
}
