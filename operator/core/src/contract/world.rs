//! Kubernetes and the scheduler, as a pass sees them.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

use crate::{Api, Error, Key, Kubernetes, Mark, Object, ObjectType, Place, Result, Strings};

/// Reads what a resource refers to. Every read is recorded, so that a change wakes the reader.
#[async_trait]
pub trait Lookup: Send + Sync {
    /// A Fairlead resource, a namespace, or an object that a resource owns.
    fn get(&self, key: &Key) -> Option<Arc<Object>>;

    /// Any Secret, with its data.
    async fn secret(&self, key: &Key) -> Result<Option<Arc<Object>>>;

    /// The resources of one kind and namespace. This alone is not recorded, and wakes nobody.
    fn siblings(&self, kind: &str, namespace: &str) -> Vec<Arc<Object>>;

    /// The resources whose memo puts their thing at this very place. Anybody can write such a memo.
    fn occupants(&self, place: &Place) -> Vec<Arc<Object>>;

    /// The resource that will make the thing at this place. Only a preview knows of any.
    fn maker(&self, _place: &Place) -> Option<Key> {
        None
    }

    /// Whether a Secret that [`Self::secret`] does not give may exist all the same, as in a preview with no cluster.
    fn may_have_missed(&self, _secret: &Key) -> bool {
        false
    }

    /// Objects of any type, where there is a cluster.
    fn kubernetes(&self) -> Option<&dyn Kubernetes> {
        None
    }

    /// The parent that `field` of `child` leads to. One that is being deleted takes no new children.
    fn follow(&self, child: &Object, field: &str, key: &Key) -> Result<Arc<Object>> {
        let state = match self.get(key) {
            Some(parent) if !parent.deleting || child.is_held() => return Ok(parent),
            Some(_) => "is being deleted",
            None => "does not exist",
        };
        Err(Error::missing(format!("{field} leads to {key}, which {state}. Create it, or name another.")))
    }

    /// The resource that the owner in a mark stands for.
    fn owner(&self, owner: &str) -> Option<Arc<Object>> {
        let mut parts = owner.splitn(3, '/');
        let [kind, namespace, name] = [(); 3].map(|()| parts.next().unwrap_or_default());
        let shortened = || {
            let mut keys = self.siblings(kind, namespace).into_iter().map(|sibling| sibling.key.clone());
            keys.find(|key| Mark::owner_of(key) == owner)
        };
        let key = if name.contains('_') { shortened() } else { Some(Key::new(kind, namespace, name)) };
        self.get(&key?)
    }

    /// The labels by which a grant may select a namespace.
    fn labels_of(&self, namespace: &str) -> Option<Strings> {
        self.namespace(namespace).map(|it| it.labels())
    }

    /// A namespace.
    fn namespace(&self, name: &str) -> Option<Arc<Object>> {
        self.get(&Key::global(ObjectType::NAMESPACE.kind, name))
    }
}

/// All else that a pass needs. Kinds never see it.
#[async_trait]
pub trait World: Lookup {
    /// The UID that tells this cluster from others.
    fn cluster(&self) -> &str;

    /// The time.
    fn now(&self) -> Timestamp;

    /// The open connection to a place. A deletion may use one whose credentials have since been deleted.
    fn api(&self, place: &Place, deleting: bool) -> Result<Api>;

    /// Keeps other passes on this connection from claiming the same until this one ends.
    fn claim(&self, exclusion: &str) -> Result<()>;

    /// Some of the resources whose memo puts their thing below `place`.
    fn dependents(&self, place: &Place) -> Vec<Key>;

    /// The resources of one kind and namespace that have no memo yet, or one for `place`.
    fn claimants(&self, kind: &str, namespace: &str, place: &Place) -> Vec<Arc<Object>>;

    /// The objects whose owner label has this value.
    fn owned(&self, label: &str) -> Vec<Arc<Object>>;

    /// Reads an object from the API server, past any cache.
    async fn fetch(&self, key: &Key) -> Result<Option<Arc<Object>>>;

    /// Creates an object. Gives nothing if its name is taken.
    async fn create(&self, key: &Key, body: Value) -> Result<Option<Arc<Object>>>;

    /// Applies a merge patch. Gives nothing if the object is gone, and is interrupted if a precondition fails.
    async fn patch(&self, key: &Key, patch: &Value) -> Result<Option<Arc<Object>>>;

    /// Deletes an object, unless it has changed since it was read.
    async fn delete(&self, object: &Object) -> Result<()>;
}
