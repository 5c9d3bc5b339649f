//! The operator as one job sees it: reads are recorded, and writes go through to the store.

use std::sync::Arc;

use async_trait::async_trait;
use fairlead_core::{
    Api, Class, Error, INSTANCE_LABEL, Key, Kubernetes, Lookup, Next, OWNER_LABEL, Object, ObjectType, Place, Result,
    Rights, Served, Target, Verb, Visitor, World,
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    operator::Operator,
    scheduler::LaneId,
    source::{Role, Source},
    state::{
        Ending, Job,
        readers::Reads,
        store::{NAMED_DEPENDENTS, Store},
    },
};

pub struct JobWorld<'a> {
    pub operator: &'a Operator,
    pub job: &'a Job,
    pub lane: &'a LaneId,
    reads: Mutex<Reads>,
    moved_to: Mutex<Option<LaneId>>,
}

impl<'a> JobWorld<'a> {
    pub fn new(operator: &'a Operator, job: &'a Job, lane: &'a LaneId) -> Self {
        Self { operator, job, lane, reads: Mutex::default(), moved_to: Mutex::default() }
    }

    pub fn end(self, next: Next) -> Ending {
        Ending { next, reads: self.reads.into_inner(), moved_to: self.moved_to.into_inner() }
    }

    /// Counts what was read elsewhere as read by this job.
    pub fn inherit(&self, reads: &Reads) {
        self.reads.lock().extend_from_slice(reads);
    }

    /// Takes the reply to one of our calls into the store, without waking ourselves for it.
    pub fn absorb(&self, reply: Option<Object>) -> Option<Arc<Object>> {
        let object = Arc::new(reply?);
        let defined = self.operator.cluster.defined(object.key.kind());
        let source = self.operator.sources.iter().chain(&defined).find(|source| {
            source.id == object.key.kind()
                && (source.role == Role::Resource
                    || source.role == Role::Owned && object.labels().contains_key(OWNER_LABEL))
        });
        if let Some(source) = source {
            self.offer(source, &object);
        }
        Some(object)
    }

    fn offer(&self, source: &Source, object: &Arc<Object>) {
        self.operator.state.update(|state| source.offer(state, object));
        if source.role != Role::Resource {
            let mut reads = self.reads.lock();
            reads.retain(|read| read.0 != object.key);
            reads.push((object.key.clone(), object.version));
        }
    }

    fn read(&self, store: &Store, key: &Key) -> Option<Arc<Object>> {
        let mut reads = self.reads.lock();
        if !reads.iter().any(|read| read.0 == *key) {
            reads.push((key.clone(), store.stamp(key)));
        }
        store.object(key)
    }
}

#[async_trait]
impl Lookup for JobWorld<'_> {
    fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.read(&self.operator.state.lock().store, key)
    }

    fn siblings(&self, kind: &str, namespace: &str) -> Vec<Arc<Object>> {
        self.operator.state.lock().store.siblings(kind, namespace).cloned().collect()
    }

    fn occupants(&self, place: &Place) -> Vec<Arc<Object>> {
        let store = &self.operator.state.lock().store;
        store.occupants(place).filter_map(|key| self.read(store, key)).collect()
    }

    fn kubernetes(&self) -> Option<&dyn Kubernetes> {
        Some(self)
    }

    async fn secret(&self, key: &Key) -> Result<Option<Arc<Object>>> {
        {
            let store = &self.operator.state.lock().store;
            let known = self.read(store, key).or_else(|| store.input(key));
            if known.is_some() || store.version(Role::Input, key).is_none() {
                return Ok(known);
            }
        }
        let secret = self.operator.cluster.get(key).await?.map(Arc::new);
        Ok(secret.inspect(|secret| self.operator.state.lock().store.keep_input(secret)))
    }
}

#[async_trait]
impl World for JobWorld<'_> {
    fn cluster(&self) -> &str {
        &self.operator.cluster_id
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn api(&self, place: &Place, deleting: bool) -> Result<Api> {
        let key = place.connection().ok_or_else(|| Error::failed("The place has no connection."))?;
        if *self.lane != LaneId::Of(key.clone()) {
            *self.moved_to.lock() = Some(LaneId::Of(key));
            return Err(Error::interrupted("the pass belongs in another lane"));
        }
        let state = self.operator.state.lock();
        self.read(&state.store, &key);
        let Some(link) = state.links.get(&key) else {
            return Err(Error::missing(format!("{key} does not exist. Create it.")));
        };
        match (&link.open, &link.fault) {
            (Some(open), None) => Ok(open.api.clone()),
            (Some(open), Some(Error { class: Class::Waiting(..), .. })) if deleting => Ok(open.api.clone()),
            (_, Some(fault)) => Err(Error::unavailable(format!("{key} is not ready: {fault}"))),
            (None, None) => Err(Error::interrupted("the connection has not been opened yet")),
        }
    }

    fn claim(&self, exclusion: &str) -> Result<()> {
        let granted = self.operator.state.lock().scheduler.claim(self.job, exclusion);
        granted.then_some(()).ok_or_else(|| Error::interrupted("another pass holds the exclusion"))
    }

    fn dependents(&self, place: &Place) -> Vec<Key> {
        let store = &self.operator.state.lock().store;
        let below = store.dependents(place).take(NAMED_DEPENDENTS);
        below.filter_map(|key| self.read(store, key)).map(|object| object.key.clone()).collect()
    }

    fn claimants(&self, kind: &str, namespace: &str, place: &Place) -> Vec<Arc<Object>> {
        self.operator.state.lock().store.claimants(kind, namespace, place)
    }

    fn owned(&self, label: &str) -> Vec<Arc<Object>> {
        let store = &self.operator.state.lock().store;
        store.owned(label).filter_map(|key| self.read(store, key)).collect()
    }

    async fn fetch(&self, key: &Key) -> Result<Option<Arc<Object>>> {
        Ok(self.absorb(self.operator.cluster.get(key).await?))
    }

    async fn create(&self, key: &Key, body: Value) -> Result<Option<Arc<Object>>> {
        Ok(self.absorb(self.operator.cluster.create(key, body).await?))
    }

    async fn patch(&self, key: &Key, patch: &Value) -> Result<Option<Arc<Object>>> {
        Ok(self.absorb(self.operator.cluster.patch(key, patch).await?))
    }

    async fn delete(&self, object: &Object) -> Result<()> {
        self.operator.cluster.delete(object).await
    }
}

#[async_trait]
impl Kubernetes for JobWorld<'_> {
    async fn require(&self, rights: Rights) -> Result<()> {
        self.operator.cluster.require(rights).await
    }

    async fn discover(&self, api_version: &str) -> Result<Vec<Served>> {
        self.operator.cluster.discover(api_version).await
    }

    async fn watch_children(&self, object_type: ObjectType) -> Result<()> {
        self.operator.watch_for_good(object_type, Role::Child).await
    }

    fn children(&self, label: &str) -> Vec<Arc<Object>> {
        let store = &self.operator.state.lock().store;
        store.children(label).iter().filter_map(|key| self.read(store, key)).collect()
    }

    async fn follow(&self, target: Target<'_>) -> Result<()> {
        self.operator.watch_for_good(target.object_type, Role::Input).await?;
        self.get(&target.key());
        Ok(())
    }

    async fn call(&self, target: Target<'_>, verb: Verb<'_>) -> Result<Option<Value>> {
        let reply = self.operator.cluster.call(target, verb).await?;
        if let Some(source) = self.operator.source_of_children(target.object_type)
            && let Some(child) = reply.as_ref().filter(|it| it["metadata"]["labels"].get(INSTANCE_LABEL).is_some())
            && !matches!(verb, Verb::Delete(_))
        {
            self.offer(&source, &source.object(child.clone()).into());
        }
        Ok(reply)
    }

    async fn each(&self, target: Target<'_>, selector: &str, visit: &mut Visitor<'_>) -> Result<()> {
        self.operator.cluster.select(target, selector, visit).await
    }
}
