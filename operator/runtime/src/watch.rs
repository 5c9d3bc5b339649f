//! Feeds the store from the API server, and from the replies to our own writes.

use std::{
    borrow::Cow,
    collections::HashSet,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use fairlead_core::{Key, Manifest, OWNER_LABEL, Object, ObjectType};
use futures::StreamExt;
use kube::{
    Api, Resource,
    core::{DynamicResourceScope, ObjectMeta},
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use serde::Deserialize;
use tokio::sync::mpsc;

use crate::{Operator, StartError, state::State, store::Role};

/// Larger pages raise the peak of memory, and are hardly faster.
const PAGE_SIZE: u32 = 100;

/// One watch.
pub struct Source {
    pub object_type: ObjectType,
    pub role: Role,
    /// The latest version that the watch has delivered. A reply up to that one is old news.
    delivered: AtomicU64,
}

impl Source {
    pub fn new(object_type: ObjectType, role: Role) -> Self {
        Self { object_type, role, delivered: AtomicU64::new(0) }
    }

    /// Watches for ever. Reports to `synced` when the first listing is in, or cannot be had.
    pub async fn watch(&self, operator: &Operator, synced: mpsc::Sender<Result<(), StartError>>) {
        match self.role {
            Role::Input => self.watch_as::<true>(operator, synced).await,
            _ => self.watch_as::<false>(operator, synced).await,
        }
    }

    async fn watch_as<const METADATA: bool>(&self, operator: &Operator, synced: mpsc::Sender<Result<(), StartError>>) {
        let config = watcher::Config::default().page_size(PAGE_SIZE);
        let config = match self.role {
            Role::Owned => config.labels(OWNER_LABEL),
            Role::Input => config.labels(&format!("!{OWNER_LABEL}")),
            Role::Resource | Role::Namespace => config,
        };
        let api = Api::<Watched<METADATA>>::all_with(operator.cluster.client.clone(), &self.object_type);
        let mut events = watcher::watcher(api, config).default_backoff().boxed();
        let (mut synced, mut listed) = (Some(synced), HashSet::new());
        while let Some(event) = events.next().await {
            let news = match event {
                Ok(event) => operator.update(|state| self.ingest(state, event, &mut listed)).then_some(Ok(())),
                Err(error) => {
                    tracing::warn!(kind = self.object_type.kind, error = describe(&error), "watch failed; retrying");
                    self.diagnose(&error).map(Err)
                }
            };
            if let Some(news) = news
                && let Some(synced) = synced.take()
            {
                // Nobody listens if another watch has already failed.
                let _ = synced.send(news).await;
            }
        }
    }

    /// Applies one event, and tells whether it ended a listing.
    fn ingest<const M: bool>(&self, state: &mut State, event: Event<Watched<M>>, listed: &mut HashSet<Key>) -> bool {
        let object = |watched: Watched<M>| Arc::new(Object::new(self.object_type.kind, watched.manifest));
        match event {
            Event::Init => {
                listed.clear();
                self.delivered.store(0, Relaxed);
            }
            Event::InitApply(watched) => {
                let object = object(watched);
                listed.insert(object.key.clone());
                // A listing is believed even if it is older, as it is after etcd was restored.
                if state.store.version(self.role, &object.key) != Some(object.version) {
                    state.upsert(self.role, &object);
                }
            }
            Event::InitDone => {
                let listed = std::mem::take(listed);
                for key in state.store.keys(self.role, self.object_type.kind).iter().filter(|key| !listed.contains(key))
                {
                    state.remove(self.role, key);
                }
                return true;
            }
            Event::Apply(watched) => {
                let object = object(watched);
                self.offer(state, &object);
                self.delivered.store(object.version, Relaxed);
            }
            Event::Delete(watched) => {
                let object = object(watched);
                if state.store.version(self.role, &object.key) <= Some(object.version) {
                    state.remove(self.role, &object.key);
                }
                self.delivered.store(object.version, Relaxed);
            }
        }
        false
    }

    /// Stores an object unless a later version has been seen, so a pass always sees its own writes.
    pub fn offer(&self, state: &mut State, object: &Arc<Object>) {
        let newest = state.store.version(self.role, &object.key).unwrap_or_default().max(self.delivered.load(Relaxed));
        if object.version > newest {
            state.upsert(self.role, object);
        }
    }

    /// What keeps the operator from starting, if waiting cannot mend it.
    fn diagnose(&self, error: &watcher::Error) -> Option<StartError> {
        let watcher::Error::InitialListFailed(kube::Error::Api(status)) = error else { return None };
        match status.code {
            404 => Some(StartError::MissingDefinition(self.object_type.kind)),
            401 | 403 => Some(StartError::Refused(status.message.clone())),
            _ => None,
        }
    }
}

/// A parser's message can quote what it read, and that may be a Secret.
fn describe(error: &watcher::Error) -> String {
    use watcher::Error::{InitialListFailed, WatchFailed};
    match error {
        InitialListFailed(kube::Error::SerdeError(_)) | WatchFailed(kube::Error::SerdeError(_)) => {
            "unreadable reply".into()
        }
        other => other.to_string(),
    }
}

/// A manifest in the shape that kube's watcher wants, which reads nothing but the version.
#[derive(Clone, Deserialize)]
#[serde(from = "Manifest")]
struct Watched<const METADATA: bool> {
    meta: ObjectMeta,
    manifest: Manifest,
}

impl<const M: bool> From<Manifest> for Watched<M> {
    fn from(manifest: Manifest) -> Self {
        Self {
            meta: ObjectMeta { resource_version: Some(manifest.version().into()), ..ObjectMeta::default() },
            manifest,
        }
    }
}

impl<const M: bool> fmt::Debug for Watched<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "version {}", self.manifest.version())
    }
}

impl<const METADATA: bool> Resource for Watched<METADATA> {
    type DynamicType = ObjectType;
    type Scope = DynamicResourceScope;

    fn kind(object_type: &ObjectType) -> Cow<'_, str> {
        object_type.kind.into()
    }

    fn group(object_type: &ObjectType) -> Cow<'_, str> {
        object_type.group.into()
    }

    fn version(object_type: &ObjectType) -> Cow<'_, str> {
        object_type.version.into()
    }

    fn plural(object_type: &ObjectType) -> Cow<'_, str> {
        object_type.plural.into()
    }

    fn metadata_api() -> bool {
        METADATA
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
