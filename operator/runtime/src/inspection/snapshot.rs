//! What a cluster holds at one moment, or what files would have it hold.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use async_trait::async_trait;
use fairlead_core::{
    Error, Key, Kubernetes, Lookup, Mark, OWNER_LABEL, Object, ObjectType, Place, Result, Served, pass::Registry,
};
use futures::future::try_join_all;
use parking_lot::Mutex;

use crate::{
    cluster::Cluster,
    source::{Role, sources},
    state::store::Store,
};

/// Resources, namespaces and Secrets.
#[derive(Default)]
pub struct Snapshot {
    store: Store,
    /// Where further Secrets come from.
    pub(super) cluster: Option<Cluster>,
    /// What it answered when it was asked for them.
    secrets: Mutex<HashMap<Key, Result<Option<Arc<Object>>>>>,
    /// The kinds that could not be read somewhere, each with that namespace.
    unseen: BTreeSet<(&'static str, String)>,
    is_partial: bool,
    /// Whether what resources own is of interest.
    pub(super) with_owned: bool,
    /// The children of instances, and the types that have been listed for them.
    pub(super) children: Mutex<(Store, BTreeSet<String>)>,
    /// Types that are taken to be served, since files have objects of them.
    pub presumed: Vec<Served>,
}

impl Snapshot {
    /// These objects and no others.
    pub fn of(registry: &Registry, objects: impl IntoIterator<Item = Arc<Object>>) -> Self {
        let mut store = Store::default();
        objects.into_iter().for_each(|object| store.insert(role_of(registry, &object.key), object));
        Self { store, ..Self::default() }
    }

    /// Reads the resources and the namespaces and, if asked to, what the resources own. What may not be read in all
    /// namespaces is read in those given.
    pub async fn read(
        registry: &Registry,
        cluster: Cluster,
        namespaces: &BTreeSet<String>,
        with_owned: bool,
    ) -> Result<Self> {
        let is_wanted = |role| role != Role::Input && (with_owned || role != Role::Owned);
        let sources = sources(registry).into_iter().filter(|source| is_wanted(source.role));
        let mut snapshot = Self { cluster: Some(cluster), with_owned, ..Self::default() };
        snapshot.add(registry, sources.map(|it| (it.object_type, it.role)), namespaces).await.map(|()| snapshot)
    }

    /// Reads the resources of the kinds that `registry` has gained since `before`.
    pub async fn catch_up(
        &mut self,
        before: &Registry,
        registry: &Registry,
        namespaces: &BTreeSet<String>,
    ) -> Result<()> {
        let gained = registry.types().filter(|it| !before.has(it.kind));
        self.add(registry, gained.map(|it| (it, Role::Resource)), namespaces).await
    }

    async fn add(
        &mut self,
        registry: &Registry,
        types: impl Iterator<Item = (ObjectType, Role)>,
        namespaces: &BTreeSet<String>,
    ) -> Result<()> {
        let Some(cluster) = &self.cluster else { return Ok(()) };
        let reading = Reading { cluster, namespaces, unseen: Mutex::default(), is_partial: Mutex::default() };
        let lists =
            types.map(|(object_type, role)| reading.all(object_type, role, registry.is_global(object_type.kind)));
        for object in try_join_all(lists).await?.into_iter().flatten() {
            self.store.insert(role_of(registry, &object.key), object.into());
        }
        self.unseen.extend(reading.unseen.into_inner());
        self.is_partial |= reading.is_partial.into_inner();
        Ok(())
    }

    /// All but the Secrets that no resource owns.
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.store.objects()
    }

    /// The id in the marks of this cluster, if the ids of all its namespaces are known as well.
    pub fn cluster_id(&self) -> &str {
        let system = self.store.get(&Key::global(ObjectType::NAMESPACE.kind, "kube-system"));
        let is_known = self.is_live() && self.unseen.iter().all(|(kind, _)| *kind != ObjectType::NAMESPACE.kind);
        system.filter(|_| is_known).map_or(Mark::NOWHERE, |stored| &stored.object.uid)
    }

    /// The kinds that may not be read somewhere, each with that namespace.
    pub fn unseen(&self) -> impl Iterator<Item = (&str, &str)> {
        self.unseen.iter().map(|(kind, namespace)| (*kind, namespace.as_str()))
    }

    /// Whether some kind could be read in the given namespaces at most.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// Whether it is that of a cluster.
    pub(super) fn is_live(&self) -> bool {
        self.cluster.is_some()
    }

    /// Whether it would have this object, if that existed and a resource owned it.
    pub(super) fn shows(&self, kind: &'static str, namespace: &str) -> bool {
        self.is_live() && !self.unseen.contains(&(kind, namespace.into()))
    }

    /// Whether a Secret that was asked for is certainly absent.
    pub(super) fn lacks(&self, secret: &Key) -> bool {
        matches!(self.secrets.lock().get(secret), Some(Ok(None)))
    }
}

pub(super) fn role_of(registry: &Registry, key: &Key) -> Role {
    match key.kind() {
        kind if kind == ObjectType::NAMESPACE.kind => Role::Namespace,
        kind if registry.has(kind) => Role::Resource,
        _ => Role::Owned,
    }
}

struct Reading<'a> {
    cluster: &'a Cluster,
    namespaces: &'a BTreeSet<String>,
    unseen: Mutex<BTreeSet<(&'static str, String)>>,
    is_partial: Mutex<bool>,
}

impl Reading<'_> {
    async fn all(&self, object_type: ObjectType, role: Role, is_global: bool) -> Result<Vec<Object>> {
        let labels = if role == Role::Owned { OWNER_LABEL } else { "" };
        let namespaces: Vec<&str> = match self.cluster.list(object_type, "", labels).await {
            Err(error) if error.is_forbidden() && is_global => vec![""],
            Err(error) if error.is_forbidden() => {
                let system = (role == Role::Namespace).then_some("kube-system");
                self.namespaces.iter().map(String::as_str).chain(system).collect()
            }
            listed => return listed,
        };
        *self.is_partial.lock() = true;
        let within = async |namespace: &str| {
            let found = match role {
                Role::Namespace => {
                    self.cluster.peek(&Key::global(object_type.kind, namespace)).await.map(Vec::from_iter)
                }
                _ => self.cluster.list(object_type, namespace, labels).await,
            };
            if found.as_ref().is_err_and(Error::is_forbidden) {
                self.unseen.lock().insert((object_type.kind, namespace.into()));
                return Ok(Vec::new());
            }
            found
        };
        Ok(try_join_all(namespaces.into_iter().map(within)).await?.concat())
    }
}

#[async_trait]
impl Lookup for Snapshot {
    fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.store.object(key)
    }

    fn kubernetes(&self) -> Option<&dyn Kubernetes> {
        Some(self)
    }

    async fn secret(&self, key: &Key) -> Result<Option<Arc<Object>>> {
        let (None, Some(cluster)) = (self.get(key), &self.cluster) else { return Ok(self.get(key)) };
        if let Some(answer) = self.secrets.lock().get(key) {
            return answer.clone();
        }
        let answer = cluster.peek(key).await.map(|secret| secret.map(Arc::new));
        self.secrets.lock().insert(key.clone(), answer.clone());
        answer
    }

    fn siblings(&self, kind: &str, namespace: &str) -> Vec<Arc<Object>> {
        self.store.siblings(kind, namespace).cloned().collect()
    }

    fn occupants(&self, place: &Place) -> Vec<Arc<Object>> {
        self.store.occupants(place).filter_map(|key| self.get(key)).collect()
    }
}
