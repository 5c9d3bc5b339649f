//! What all jobs share: the kinds, the API server, the state, and the watches that fill it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fairlead_core::{Error, Key, ObjectType, Reason, Result, Rights, pass::Registry};
use parking_lot::Mutex;
use tokio::{
    sync::{OnceCell, mpsc},
    task::JoinSet,
};

use crate::{
    cluster::{Cluster, rights},
    error::StartError,
    metrics::Metrics,
    source::{Role, Source, sources},
    state::{Shared, State, Watch},
};

/// How long a first listing may take, and how soon one that was refused is tried again at the latest.
const PATIENCE: Duration = Duration::from_secs(30);

/// Whoever needs it first starts it.
type SharedWatch = Arc<OnceCell<Watch>>;

pub struct Operator {
    pub registry: Registry,
    pub cluster: Cluster,
    pub cluster_id: String,
    pub state: Arc<Shared>,
    pub metrics: Metrics,
    /// What is watched from the start.
    pub sources: Vec<Arc<Source>>,
    /// The watches of children and of related objects, by role and qualified kind. They last as long as the operator.
    further: Mutex<HashMap<(Role, String), SharedWatch>>,
}

impl Operator {
    /// Checks its rights, starts the watches, and waits until the store is full.
    pub async fn start(
        registry: Registry,
        config: kube::Config,
        shard: Option<String>,
        tasks: &mut JoinSet<()>,
    ) -> Result<Self, StartError> {
        let cluster = Cluster::new(&registry, config)?;
        let unidentified = |error: Error| StartError::Unidentified(error.message);
        let lacking = cluster.lacking(rights::needed_by(&registry)).await.map_err(unidentified)?;
        if !lacking.is_empty() {
            return Err(StartError::Unauthorized(lacking));
        }
        let system =
            cluster.get(&Key::global(ObjectType::NAMESPACE.kind, "kube-system")).await.map_err(unidentified)?;
        let cluster_id = system.ok_or_else(|| StartError::Unidentified("It has no namespace kube-system".into()))?.uid;

        let state = Arc::new(Shared::new(State::new(&registry, shard)));
        let sources: Vec<Arc<Source>> = sources(&registry).into_iter().map(Arc::new).collect();
        let (sender, mut synced) = mpsc::channel(sources.len());
        for source in &sources {
            tasks.spawn(source.clone().watch(cluster.client.clone(), state.clone(), sender.clone()));
        }
        drop(sender);
        while synced.recv().await.transpose()?.is_some() {}
        let metrics = Metrics::new(&registry);
        Ok(Self { registry, cluster, cluster_id, state, metrics, sources, further: Mutex::default() })
    }

    /// Starts one more watch, and waits for its first listing.
    pub async fn watch(&self, source: Arc<Source>) -> Result<Watch> {
        let needed = if source.role == Role::Resource { Rights::to_operate } else { Rights::to_watch };
        self.cluster.require(needed(source.object_type)).await?;
        let ((sender, mut synced), mut task) = (mpsc::channel(1), JoinSet::new());
        task.spawn(source.clone().watch(self.cluster.client.clone(), self.state.clone(), sender));
        if let Ok(Some(Ok(()))) = tokio::time::timeout(PATIENCE, synced.recv()).await {
            return Ok(Watch { source, task });
        }
        let ObjectType { group, plural, .. } = source.object_type;
        let message = format!("The API server does not serve {plural} in {group:?} yet.");
        Err(Error::settling(Reason::WaitingForReference, PATIENCE, message))
    }

    /// Has a type watched in this role from now on, unless it is already.
    pub async fn watch_for_good(&self, object_type: ObjectType, role: Role) -> Result<()> {
        let cell = self.further.lock().entry((role, object_type.qualified())).or_default().clone();
        cell.get_or_try_init(|| self.watch(Source::qualified(object_type, role).into())).await.map(drop)
    }

    /// The watch of the children of this type, if there is one.
    pub fn source_of_children(&self, object_type: ObjectType) -> Option<Arc<Source>> {
        Some(self.further.lock().get(&(Role::Child, object_type.qualified()))?.get()?.source.clone())
    }
}
