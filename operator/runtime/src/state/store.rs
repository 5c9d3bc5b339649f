//! What the watches have seen, with the indexes that passes need.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use fairlead_core::{INSTANCE_LABEL, Key, Memo, OWNER_LABEL, Object, Place, Reason, SECRET_SINCE};
use jiff::Timestamp;

use crate::source::Role;

/// The label by which a connection, with all that uses it, goes to the operator that has this `--shard`.
const SHARD_LABEL: &str = "fairlead.dev/shard";

/// How many dependents a message names.
pub const NAMED_DEPENDENTS: usize = 3;

/// Stands for what a reader of an object can depend on. It is zero for an object that does not exist.
pub type Stamp = u64;

pub struct Stored {
    pub object: Arc<Object>,
    /// Changes when a person edits the resource, and not when a pass does.
    pub edition: u64,
    /// Where the thing of a resource that we hold lives.
    pub place: Option<Place>,
    /// The shard that a connection's label names.
    pub shard: Option<Box<str>>,
    /// The reason of a resource's Ready condition.
    pub reason: Option<Reason>,
    /// The second since which a generated Secret has had its secret values.
    pub secret_since: Option<i64>,
    role: Role,
    stamp: Stamp,
    owner: Option<String>,
}

impl Stored {
    fn new(role: Role, object: Arc<Object>) -> Self {
        let (edition, place, shard, reason, secret_since, owner) = Default::default();
        let mut stored =
            Self { stamp: object.version, object, edition, place, shard, reason, secret_since, role, owner };
        let object = &stored.object;
        match role {
            Role::Resource => {
                let (mut annotations, labels, status) = (object.annotations(), object.labels(), object.status());
                annotations.remove(Memo::ANNOTATION);
                let identity = (&object.uid, object.generation, object.deleting);
                stored.edition = hash((identity, annotations, &labels));
                stored.place = object.memo().filter(|_| object.is_held()).map(|memo| memo.place);
                stored.shard = labels.get(SHARD_LABEL).map(|name| name.as_str().into());
                stored.reason = status.ready().map(|ready| ready.reason);
                stored.stamp = hash((identity, &stored.place, &stored.shard, status.outputs));
            }
            Role::Namespace => stored.stamp = hash((&object.uid, object.deleting, object.labels())),
            Role::Child => stored.owner = object.labels().remove(INSTANCE_LABEL).map(|label| children_of(&label)),
            Role::Owned | Role::Input => {
                let since = object.annotations().get(SECRET_SINCE).and_then(|time| time.parse().ok());
                (stored.owner, stored.secret_since) =
                    (object.labels().remove(OWNER_LABEL), since.map(Timestamp::as_second));
            }
        }
        stored
    }
}

#[derive(Default)]
pub struct Store {
    objects: BTreeMap<Key, Stored>,
    /// The version of each Secret that is not ours, and the Secret itself once it has been read.
    inputs: HashMap<Key, (u64, Option<Arc<Object>>)>,
    /// How often the inputs of a kind have changed, in one namespace or in all, under a key with no name.
    collections: HashMap<Key, Stamp>,
    by_owner: BTreeSet<(String, Key)>,
    by_place: BTreeSet<(Place, Key)>,
    unplaced: BTreeSet<Key>,
}

impl Store {
    pub fn insert(&mut self, role: Role, object: Arc<Object>) {
        let key = object.key.clone();
        self.remove(role, &key);
        if role == Role::Input {
            self.inputs.insert(key, (object.version, None));
            return;
        }
        let stored = Stored::new(role, object);
        self.by_owner.extend(stored.owner.clone().map(|owner| (owner, key.clone())));
        self.by_place.extend(stored.place.clone().map(|place| (place, key.clone())));
        self.unplaced.extend((role == Role::Resource && stored.place.is_none()).then(|| key.clone()));
        self.objects.insert(key, stored);
    }

    pub fn remove(&mut self, role: Role, key: &Key) {
        if role == Role::Input {
            self.inputs.remove(key);
        } else if let Some(Stored { owner, place, .. }) = self.objects.remove(key) {
            owner.map(|owner| self.by_owner.remove(&(owner, key.clone())));
            place.map(|place| self.by_place.remove(&(place, key.clone())));
            self.unplaced.remove(key);
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Stored> {
        self.objects.get(key)
    }

    pub fn object(&self, key: &Key) -> Option<Arc<Object>> {
        self.get(key).map(|stored| stored.object.clone())
    }

    /// The resource to which this version of an owned object goes from another.
    pub fn heir(&self, object: &Object) -> Option<Key> {
        let former = self.get(&object.key).filter(|it| it.role == Role::Owned)?.owner.as_ref()?;
        let has_moved = object.labels().get(OWNER_LABEL) != Some(former);
        let owner = has_moved.then(|| object.owner_references().pop())??;
        Some(Key::new(owner["kind"].as_str()?, object.key.namespace(), owner["name"].as_str()?))
    }

    pub fn version(&self, role: Role, key: &Key) -> Option<u64> {
        match role {
            Role::Input => self.inputs.get(key).map(|input| input.0),
            _ => self.get(key).map(|stored| stored.object.version),
        }
    }

    pub fn stamp(&self, key: &Key) -> Stamp {
        match (self.get(key), self.version(Role::Input, key)) {
            // One watch is ahead of the other, so what is read now is stale, and must count as changed when that catches up.
            (Some(stored), Some(input)) if input > stored.object.version => hash((stored.stamp, input)),
            (Some(stored), _) => stored.stamp,
            (None, input) => input.or_else(|| self.collections.get(key).copied()).unwrap_or_default(),
        }
    }

    /// Counts a change of an input against the collections that it is in, and gives those.
    pub fn stir(&mut self, input: &Key) -> [Key; 2] {
        [input.namespace(), ""].map(|namespace| Key::new(input.kind(), namespace, "")).map(|collection| {
            *self.collections.entry(collection.clone()).or_default() += 1;
            collection
        })
    }

    pub fn children(&self, label: &str) -> Vec<Key> {
        self.owned(&children_of(label)).cloned().collect()
    }

    /// A Secret that is not ours, if it has been read since it last changed.
    pub fn input(&self, key: &Key) -> Option<Arc<Object>> {
        self.inputs.get(key)?.1.clone()
    }

    pub fn keep_input(&mut self, secret: &Arc<Object>) {
        if let Some((_, kept)) = self.inputs.get_mut(&secret.key).filter(|input| input.0 == secret.version) {
            *kept = Some(secret.clone());
        }
    }

    /// All but the Secrets that are not ours.
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.values().map(|stored| &stored.object)
    }

    /// Those of all our kinds, connections included.
    pub fn resources(&self) -> impl Iterator<Item = (&Key, &Stored)> {
        self.objects.iter().filter(|entry| entry.1.role == Role::Resource)
    }

    /// All that one watch has delivered.
    pub fn keys(&self, role: Role, kind: &str) -> Vec<Key> {
        let keys: Box<dyn Iterator<Item = &Key>> =
            if role == Role::Input { Box::new(self.inputs.keys()) } else { Box::new(self.objects.keys()) };
        keys.filter(|key| key.kind() == kind).cloned().collect()
    }

    pub fn siblings(&self, kind: &str, namespace: &str) -> impl Iterator<Item = &Arc<Object>> {
        let first = Key::new(kind, namespace, "");
        let objects = self.objects.range(first.clone()..).map(|entry| &entry.1.object);
        objects.take_while(move |object| object.key.as_str().starts_with(first.as_str()))
    }

    /// The resources of one kind and namespace that have no place.
    fn unplaced(&self, kind: &str, namespace: &str) -> impl Iterator<Item = &Key> {
        let first = Key::new(kind, namespace, "");
        self.unplaced.range(first.clone()..).take_while(move |key| key.as_str().starts_with(first.as_str()))
    }

    /// The resources at or below a place, with their own places.
    pub fn within(&self, place: &Place) -> impl Iterator<Item = &(Place, Key)> {
        self.by_place.range((place.clone(), Key::global("", ""))..).take_while(|entry| place.contains(&entry.0))
    }

    /// The resources at this very place.
    pub fn occupants(&self, place: &Place) -> impl Iterator<Item = &Key> {
        self.within(place).take_while(move |entry| entry.0 == *place).map(|entry| &entry.1)
    }

    /// The resources below a place.
    pub fn dependents(&self, place: &Place) -> impl Iterator<Item = &Key> {
        self.within(place).filter(move |entry| entry.0 != *place).map(|entry| &entry.1)
    }

    /// The resources of one kind and namespace that have this place, or none.
    pub fn claimants(&self, kind: &str, namespace: &str, place: &Place) -> Vec<Arc<Object>> {
        let placed = self.occupants(place).filter(|key| key.kind() == kind && key.namespace() == namespace);
        placed.chain(self.unplaced(kind, namespace)).filter_map(|key| self.object(key)).collect()
    }

    pub fn owned(&self, label: &str) -> impl Iterator<Item = &Key> {
        let entries = self.by_owner.range((label.to_owned(), Key::global("", ""))..);
        entries.take_while(move |entry| entry.0 == label).map(|entry| &entry.1)
    }
}

/// Keeps children apart from the objects with the owner label, in the one index.
fn children_of(label: &str) -> String {
    format!("{INSTANCE_LABEL}={label}")
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use fairlead_core::ObjectType;
    use serde_json::json;

    use super::*;

    fn secret(version: u64) -> Arc<Object> {
        let metadata = json!({"namespace": "shop", "name": "login", "resourceVersion": version.to_string()});
        Object::keeping_whole("Secret", ObjectType::SECRET, json!({"metadata": metadata})).into()
    }

    #[test]
    fn whoever_reads_an_object_while_one_of_its_two_watches_lags_is_behind_when_that_catches_up() {
        let key = secret(1).key.clone();
        let catching_up: [fn(&mut Store); 2] =
            [|store| store.remove(Role::Owned, &secret(2).key), |store| store.insert(Role::Owned, secret(2))];
        for catch_up in catching_up {
            let mut store = Store::default();
            store.insert(Role::Owned, secret(1));
            store.insert(Role::Input, secret(2));
            let seen = store.stamp(&key);
            catch_up(&mut store);
            assert_ne!(store.stamp(&key), seen);
        }
    }
}
