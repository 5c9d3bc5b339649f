//! Runs any set of kinds as a Kubernetes operator. Knows no provider.
//!
//! ```text
//! watch --> state (store, readers) --> scheduler --> job: a pass, a probe or a survey --> status
//!   ^------------------ replies to our own writes, through the job's world ----------------'
//! ```
//!
//! All shared memory is one `State` behind one lock, which is never held across I/O. `state` and `scheduler`
//! decide, `watch` and `cluster` talk to the API server, and `jobs` joins the two.
//!
//! [`inspection`] runs the same passes once and without a write, for the command line.

mod cluster;
mod defined;
mod health;
pub mod inspection;
mod jobs;
mod objects;
mod readers;
mod scheduler;
mod state;
mod store;
mod watch;
mod world;

use std::{
    collections::HashMap,
    pin::pin,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use fairlead_core::{Key, ObjectType, pass::Registry};
use parking_lot::Mutex;
use tokio::{
    net::TcpListener,
    sync::{Notify, OnceCell, mpsc},
    task::JoinSet,
};

pub use crate::cluster::Cluster;
use crate::{defined::Watch, state::State, store::Role, watch::Source};

/// How long running passes get to end after a stop. Cutting one short is safe, as a crash is.
const GRACE: Duration = Duration::from_secs(5);

/// Why the operator cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The kubeconfig cannot be turned into a client.
    #[error("cannot use the Kubernetes configuration: {0}")]
    Configuration(#[from] kube::Error),
    /// The first call to the API server failed.
    #[error("cannot learn which cluster this is. {0}")]
    Unidentified(String),
    /// A CustomResourceDefinition is not installed.
    #[error("the cluster does not know {0}. Install the CRDs: fairlead crds | kubectl apply --server-side -f -")]
    MissingDefinition(&'static str),
    /// The operator may not list something that it needs.
    #[error("the API server refused a listing: {0}. Grant the operator get, list and watch on it")]
    Refused(String),
}

/// Runs the operator until `stop` resolves, with its health endpoints on `listener`.
pub async fn run(
    registry: Registry,
    config: kube::Config,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> Result<(), StartError> {
    let ready = Arc::new(AtomicBool::new(false));
    let (mut background, mut running, mut stop) = (JoinSet::new(), JoinSet::new(), pin!(stop));
    background.spawn(health::serve(listener, ready.clone()));

    let operator = tokio::select! {
        operator = Operator::start(registry, config, &mut background) => operator?,
        () = &mut stop => return Ok(()),
    };
    ready.store(true, Relaxed);
    tracing::info!(cluster = operator.cluster_id, "ready");

    tokio::select! {
        () = operator.dispatch(&mut running) => {}
        () = stop => {}
    }
    ready.store(false, Relaxed);
    let in_time = tokio::time::timeout(GRACE, running.join_all()).await.is_ok();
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
    changed: Notify,
    /// The watches of children and of related objects, by role and qualified kind. They last as long as the operator.
    further: Mutex<HashMap<(Role, String), SharedWatch>>,
    itself: Weak<Self>,
}

impl Operator {
    /// Starts the watches, and queues the first work once the store is full.
    async fn start(registry: Registry, config: kube::Config, tasks: &mut JoinSet<()>) -> Result<Arc<Self>, StartError> {
        let (cluster, sources) = (Cluster::new(&registry, config)?, sources(&registry));
        let cluster_id = match cluster.get(&Key::global(ObjectType::NAMESPACE.kind, "kube-system")).await {
            Ok(Some(namespace)) => namespace.uid,
            Ok(None) => return Err(StartError::Unidentified("It has no namespace kube-system".into())),
            Err(error) => return Err(StartError::Unidentified(error.message)),
        };
        let state = Mutex::new(State::new(&registry));
        let operator = Arc::new_cyclic(|itself| {
            let (changed, further, itself) = (Notify::new(), Mutex::default(), itself.clone());
            Self { registry, cluster, cluster_id, sources, state, changed, further, itself }
        });

        let (sender, mut synced) = mpsc::channel(operator.sources.len());
        for index in 0..operator.sources.len() {
            let (operator, sender) = (operator.clone(), sender.clone());
            tasks.spawn(async move { operator.sources[index].watch(&operator, sender).await });
        }
        drop(sender);
        while synced.recv().await.transpose()?.is_some() {}

        operator.update(|state| {
            let kinds = operator.sources.iter().filter(|source| source.role == Role::Resource);
            let resources = kinds.flat_map(|source| state.store.keys(source.role, source.object_type.kind)).collect();
            state.start(resources, Instant::now());
        });
        Ok(operator)
    }

    /// Starts each job when the scheduler says so, for ever.
    async fn dispatch(self: &Arc<Self>, running: &mut JoinSet<()>) {
        loop {
            let deadline = {
                let (scheduler, now) = (&mut self.state.lock().scheduler, Instant::now());
                while let Some((job, lane)) = scheduler.next(now) {
                    running.spawn(jobs::run(self.clone(), job, lane));
                }
                scheduler.deadline(now).unwrap_or(now + Duration::from_hours(1))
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
