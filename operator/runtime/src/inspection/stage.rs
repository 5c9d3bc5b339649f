//! The cluster as it will be once some manifests are applied, and the world that a preview sees there.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use async_trait::async_trait;
use fairlead_core::{
    Api, Error, Key, Kubernetes, Lookup, OWNER_LABEL, Object, ObjectType, Place, Result, Strings, UNKNOWN, World,
    digest, pass::Registry,
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Snapshot, snapshot::role_of};
use crate::state::store::{NAMED_DEPENDENTS, Store};

pub struct Stage<'a> {
    pub registry: &'a Registry,
    pub present: &'a Snapshot,
    /// The objects as the previews so far have left them.
    pub store: Store,
    /// The Secrets among the manifests.
    secrets: HashMap<Key, Arc<Object>>,
    /// The Secrets that the manifests bring in a form that cannot be read.
    pub veiled: BTreeSet<Key>,
    /// The owner labels of the resources that go.
    leaving: BTreeSet<String>,
    /// The open connections.
    pub apis: HashMap<Key, Result<Api>>,
    /// Who makes each thing that does not exist yet.
    pub makers: BTreeMap<Place, Key>,
    /// Who has each thing, and each object that is yet to be written.
    pub claims: HashMap<String, Key>,
}

impl<'a> Stage<'a> {
    pub fn new(registry: &'a Registry, present: &'a Snapshot, manifests: &[Arc<Object>]) -> Self {
        let (store, secrets, veiled, leaving, apis, makers, claims) = Default::default();
        let mut stage = Self { registry, present, store, secrets, veiled, leaving, apis, makers, claims };
        present.objects().for_each(|object| stage.put(object.clone()));
        for manifest in manifests {
            stage.apply(manifest);
        }
        stage
    }

    pub fn apply(&mut self, manifest: &Arc<Object>) {
        match self.present.get(&manifest.key) {
            _ if manifest.key.kind() == ObjectType::SECRET.kind => {
                self.secrets.insert(manifest.key.clone(), manifest.clone());
            }
            Some(existing) if !existing.deleting => self.put(existing.applying(manifest).into()),
            _ => self.put(manifest.clone()),
        }
    }

    pub fn put(&mut self, object: Arc<Object>) {
        self.store.insert(role_of(self.registry, &object.key), object);
    }

    /// Asks for the deletion of a resource, and tells whether there is one.
    pub fn delete(&mut self, key: &Key) -> bool {
        let Some(mut object) = self.store.object(key).map(Arc::unwrap_or_clone) else { return false };
        object.deleting = true;
        self.put(object.into());
        self.leaving.insert(digest(key.as_str()))
    }

    /// Gives a connection the outputs of its probe.
    pub fn publish(&mut self, connection: &Key, outputs: &Strings) {
        if let Some(object) = self.store.object(connection) {
            self.put(object.after(&Place::on(connection), outputs).into());
        }
    }

    pub fn view(&self) -> View<'_> {
        View { stage: self, reads: Mutex::default(), guessed_labels: AtomicBool::new(false) }
    }
}

/// The stage as one preview sees it.
pub struct View<'a> {
    stage: &'a Stage<'a>,
    pub reads: Mutex<Vec<Key>>,
    /// Whether a grant selects by the labels of a namespace that nothing is known of.
    pub guessed_labels: AtomicBool,
}

#[async_trait]
impl Lookup for View<'_> {
    fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.reads.lock().push(key.clone());
        self.stage.store.object(key)
    }

    async fn secret(&self, key: &Key) -> Result<Option<Arc<Object>>> {
        let Stage { present, secrets, leaving, .. } = self.stage;
        self.reads.lock().push(key.clone());
        let is_staying = |it: &Arc<Object>| it.labels().get(OWNER_LABEL).is_none_or(|owner| !leaving.contains(owner));
        let existing = match present.secret(key).await {
            Err(error) if error.is_forbidden() => None,
            found => found?.filter(is_staying),
        };
        let Some(given) = secrets.get(key).filter(|it| existing.as_ref().is_none_or(|old| old.data() != it.data()))
        else {
            return Ok(existing);
        };
        // Without a cluster to compare it with, it has no revision, and counts as unchanged.
        let mut given = Object::clone(given);
        if present.is_live() && (existing.is_some() || present.lacks(key)) {
            given.uid = UNKNOWN.into();
        }
        Ok(Some(given.into()))
    }

    fn siblings(&self, kind: &str, namespace: &str) -> Vec<Arc<Object>> {
        self.stage.store.siblings(kind, namespace).cloned().collect()
    }

    fn occupants(&self, place: &Place) -> Vec<Arc<Object>> {
        self.stage.store.occupants(place).filter_map(|key| self.get(key)).filter(|it| !it.deleting).collect()
    }

    fn kubernetes(&self) -> Option<&dyn Kubernetes> {
        Some(self.stage.present)
    }

    fn maker(&self, place: &Place) -> Option<Key> {
        self.stage.makers.get(place).cloned()
    }

    fn may_have_missed(&self, secret: &Key) -> bool {
        let Stage { present, veiled, claims, .. } = self.stage;
        !present.lacks(secret) || veiled.contains(secret) || claims.contains_key(&secret.to_string())
    }

    fn labels_of(&self, namespace: &str) -> Option<Strings> {
        let known = self.get(&Key::global(ObjectType::NAMESPACE.kind, namespace));
        self.guessed_labels.fetch_or(known.is_none(), Relaxed);
        let mut labels = known.map(|it| it.labels()).unwrap_or_default();
        labels.insert("kubernetes.io/metadata.name".into(), namespace.into());
        Some(labels)
    }

    fn namespace(&self, name: &str) -> Option<Arc<Object>> {
        let kind = ObjectType::NAMESPACE.kind;
        let new = || Object::from_value(&json!({"kind": kind, "metadata": {"name": name}})).into();
        Some(self.stage.store.object(&Key::global(kind, name)).unwrap_or_else(new))
    }
}

#[async_trait]
impl World for View<'_> {
    fn cluster(&self) -> &str {
        self.stage.present.cluster_id()
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn api(&self, place: &Place, _: bool) -> Result<Api> {
        let key = place.connection().ok_or_else(|| Error::failed("The place has no connection."))?;
        self.reads.lock().push(key.clone());
        let api = self.stage.apis.get(&key).and_then(|api| api.clone().ok());
        api.ok_or_else(|| Error::missing(format!("{key} cannot be used.")))
    }

    fn claim(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn dependents(&self, place: &Place) -> Vec<Key> {
        let store = &self.stage.store;
        let stays = |key: &&Key| store.get(key).is_some_and(|it| !it.object.deleting);
        store.dependents(place).filter(stays).take(NAMED_DEPENDENTS).cloned().collect()
    }

    fn claimants(&self, kind: &str, namespace: &str, place: &Place) -> Vec<Arc<Object>> {
        self.stage.store.claimants(kind, namespace, place)
    }

    fn owned(&self, label: &str) -> Vec<Arc<Object>> {
        self.stage.store.owned(label).filter_map(|key| self.stage.store.object(key)).collect()
    }

    async fn fetch(&self, key: &Key) -> Result<Option<Arc<Object>>> {
        Ok(self.get(key))
    }

    async fn create(&self, key: &Key, _: Value) -> Result<Option<Arc<Object>>> {
        Err(no_write(key))
    }

    async fn patch(&self, key: &Key, _: &Value) -> Result<Option<Arc<Object>>> {
        Err(no_write(key))
    }

    async fn delete(&self, object: &Object) -> Result<()> {
        Err(no_write(&object.key))
    }
}

fn no_write(key: &Key) -> Error {
    Error::failed(format!("A preview tried to write {key}, and was stopped. Please report this."))
}
