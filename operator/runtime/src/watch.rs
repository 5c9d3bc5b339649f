//! Feeds the store from the API server, and from the replies to our own writes.

use std::{
    borrow::Cow,
    collections::HashSet,
    fmt,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use backon::ExponentialBuilder;
use fairlead_core::{INSTANCE_LABEL, Key, Manifest, OWNER_LABEL, Object, ObjectType};
use futures::StreamExt;
use kube::{
    Api, Resource,
    core::{DynamicResourceScope, ObjectMeta},
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::{
    error::StartError,
    source::{Role, Source},
    state::{Shared, State},
};

/// Larger pages raise the peak of memory, and are hardly faster.
const PAGE_SIZE: u32 = 100;
/// Between two attempts at a watch. Jitter can double it.
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// Is told how a first listing has gone.
pub type Synced = mpsc::Sender<Result<(), StartError>>;

/// How much of each object a watch reads.
const METADATA: u8 = 0;
const PARTS: u8 = 1;
const WHOLE: u8 = 2;

impl Source {
    /// Reports to `synced` when the first listing is in, and then watches for ever; or that it cannot be had.
    pub async fn watch(self: Arc<Self>, client: kube::Client, state: Arc<Shared>, synced: Synced) {
        match self.role {
            Role::Input => self.watch_as::<METADATA>(client, &state, synced).await,
            _ if self.keeps_whole => self.watch_as::<WHOLE>(client, &state, synced).await,
            _ => self.watch_as::<PARTS>(client, &state, synced).await,
        }
    }

    async fn watch_as<const M: u8>(&self, client: kube::Client, state: &Shared, synced: Synced) {
        let config = watcher::Config::default().page_size(PAGE_SIZE);
        let config = match self.role {
            Role::Owned => config.labels(OWNER_LABEL),
            Role::Child => config.labels(INSTANCE_LABEL),
            Role::Input if self.id == ObjectType::SECRET.kind => config.labels(&format!("!{OWNER_LABEL}")),
            Role::Input | Role::Resource | Role::Namespace => config,
        };
        let api = Api::<Watched<M>>::all_with(client, &self.object_type);
        // kube's default would leave a watch deaf for up to two minutes after the API server is back.
        let pauses = ExponentialBuilder::new().with_max_delay(LONGEST_PAUSE).without_max_times().with_jitter();
        let mut events = watcher::watcher(api, config).backoff(watcher::ExponentialBackoff::from(pauses)).boxed();
        let (mut synced, mut listed) = (Some(synced), HashSet::new());
        while let Some(event) = events.next().await {
            let news = match event {
                Ok(event) => state.update(|state| self.ingest(state, event, &mut listed)).then_some(Ok(())),
                Err(error) => {
                    let obstacle = self.diagnose(&error).filter(|_| synced.is_some());
                    if obstacle.is_none() {
                        tracing::warn!(
                            kind = self.object_type.kind,
                            error = describe(&error),
                            "watch failed; retrying"
                        );
                    }
                    obstacle.map(Err)
                }
            };
            if let Some(news) = news
                && let Some(synced) = synced.take()
            {
                let has_failed = news.is_err();
                // Nobody listens if another watch has already failed.
                if synced.send(news).await.is_err() || has_failed {
                    return;
                }
            }
        }
    }

    /// Applies one event, and tells whether it ended a listing.
    fn ingest<const M: u8>(&self, state: &mut State, event: Event<Watched<M>>, listed: &mut HashSet<Key>) -> bool {
        let object = |watched: Watched<M>| match watched.content {
            Content::Parts(manifest) => Arc::new(Object::new(self.id, *manifest)),
            Content::Whole(value) => Arc::new(self.object(value)),
        };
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
                for key in state.store.keys(self.role, self.id).iter().filter(|key| !listed.contains(key)) {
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
#[derive(Clone)]
struct Watched<const M: u8> {
    meta: ObjectMeta,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Parts(Box<Manifest>),
    Whole(Value),
}

impl<'de, const M: u8> Deserialize<'de> for Watched<M> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (version, content) = if M == WHOLE {
            let whole = Value::deserialize(deserializer)?;
            (whole["metadata"]["resourceVersion"].as_str().map(String::from), Content::Whole(whole))
        } else {
            let manifest = Box::<Manifest>::deserialize(deserializer)?;
            (Some(manifest.version().into()), Content::Parts(manifest))
        };
        Ok(Self { meta: ObjectMeta { resource_version: version, ..ObjectMeta::default() }, content })
    }
}

impl<const M: u8> fmt::Debug for Watched<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "version {:?}", self.meta.resource_version)
    }
}

impl<const M: u8> Resource for Watched<M> {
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
        M == METADATA
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
