//! All that the operator holds in memory, and how a change in Kubernetes turns into work. No I/O.

mod link;
pub mod readers;
mod shared;
pub mod store;
mod timing;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Instant,
};

use fairlead_core::{Hint, Key, Object, ObjectType, Place, pass::Registry};

pub use self::{
    link::{Defined, Link, Opened, Watch},
    shared::Shared,
    timing::Ending,
};
use self::{
    readers::{Readers, Reads},
    store::{Store, Stored},
};
use crate::{
    scheduler::{Health, LaneId, Scheduler, Urgency, Work},
    source::Role,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Job {
    /// A pass over a resource or a connection.
    Pass(Key),
    /// A listing of one kind's things below a place.
    Survey(String, Place),
    /// A read of the changes that a connection tells of.
    Feed(Key),
}

impl Work for Job {
    fn namespace(&self) -> &str {
        match self {
            Self::Pass(key) => key.namespace(),
            Self::Survey(..) | Self::Feed(_) => "",
        }
    }
}

pub struct State {
    pub store: Store,
    pub scheduler: Scheduler<Job>,
    pub links: HashMap<Key, Link>,
    /// Resources that only a survey has to look at.
    pub resting: HashSet<Key>,
    /// Resources that have turned out to be another shard's.
    pub foreign: HashSet<Key>,
    pub shard: Option<String>,
    readers: Readers,
    surveyed: Vec<&'static str>,
    connections: Vec<&'static str>,
    /// When work began. While the store fills, and while another replica leads, there is none.
    started: Option<Instant>,
}

impl State {
    pub fn new(registry: &Registry, shard: Option<String>) -> Self {
        let surveyed = registry.managed.iter().map(|kind| kind.info()).filter(|info| info.surveyed);
        Self {
            store: Store::default(),
            scheduler: Scheduler::new(fastrand::Rng::new()),
            links: HashMap::new(),
            resting: HashSet::new(),
            foreign: HashSet::new(),
            shard,
            readers: Readers::default(),
            surveyed: surveyed.map(|info| info.object_type.kind).collect(),
            connections: registry.connections.iter().map(|kind| kind.object_type().kind).collect(),
            started: None,
        }
    }

    /// Queues the work that a restart owes. What was settled waits for a survey, where its kind has one.
    pub fn start(&mut self, now: Instant) {
        self.started = Some(now);
        self.scheduler.lane(&LaneId::Probes).concurrency = usize::MAX;
        for resource in self.store.resources().map(|entry| entry.1.object.clone()).collect::<Vec<_>>() {
            let key = resource.key.clone();
            let status = resource.status();
            let is_seen = status.observed_generation == resource.generation;
            let urgency = match is_seen && status.last_handled_reconcile == resource.request() {
                true if status.is_settled(resource.generation) => Urgency::Drift,
                true => Urgency::Retry,
                false => Urgency::Edit,
            };
            self.admit(&resource, true);
            match self.survey_of(&key).filter(|_| urgency == Urgency::Drift) {
                Some(survey) => {
                    self.resting.insert(key);
                    self.scheduler.wake(&survey, urgency);
                }
                None => self.wake(&key, urgency),
            }
        }
    }

    /// Drops all work and all connections, and keeps the store. No job may be running.
    pub fn stand_by(&mut self) {
        for connection in self.links.keys().cloned().collect::<Vec<_>>() {
            self.close(&connection);
        }
        (self.started, self.links, self.resting, self.foreign, self.readers) = Default::default();
        self.scheduler = Scheduler::new(fastrand::Rng::new());
    }

    pub fn is_leading(&self) -> bool {
        self.started.is_some()
    }

    /// Whether a connection is this shard's. One that does not exist is left to the operator without a shard.
    pub fn serves(&self, connection: Option<&Key>) -> bool {
        connection.and_then(|key| self.store.get(key)?.shard.as_deref()) == self.shard.as_deref()
    }

    /// Whether a connection exists, and this replica is at work for it.
    pub fn has_lane(&self, connection: &Key) -> bool {
        self.links.contains_key(connection) && self.serves(Some(connection))
    }

    /// Stops using a connection that is gone, or is another shard's.
    pub fn close(&mut self, connection: &Key) {
        let Some(link) = self.links.get_mut(connection).map(std::mem::take) else { return };
        for instance in link.defined.map(|it| self.store.keys(Role::Resource, it.kind())).unwrap_or_default() {
            self.remove(Role::Resource, &instance);
        }
        // Its resources must run, to find that out.
        self.scheduler.set_health(&LaneId::Of(connection.clone()), Health::Up);
    }

    /// Takes in a version of an object that is newer than the stored one.
    pub fn upsert(&mut self, role: Role, object: &Arc<Object>) {
        let key = &object.key;
        let marks = |store: &Store| {
            store
                .get(key)
                .map(|it| (it.edition, (it.object.uid.clone(), it.object.generation, it.shard.clone())))
                .unzip()
        };
        let (edition, spec) = marks(&self.store);
        let (stamp, heir) = (self.store.stamp(key), self.store.heir(object));
        self.store.insert(role, object.clone());
        if self.started.is_none() {
            return;
        }
        if role == Role::Resource {
            let (new_edition, new_spec) = marks(&self.store);
            self.admit(object, spec != new_spec);
            if edition != new_edition {
                self.wake(key, Urgency::Edit);
            } else if !self.scheduler.is_running(&Job::Pass(key.clone())) {
                // No pass of ours wrote this, so somebody may have touched the status, memo or finalizer.
                self.wake(key, Urgency::Retry);
            }
        }
        // It has not read what is handed over to it, so nothing else would tell it.
        heir.inspect(|heir| self.wake(heir, Urgency::Edit));
        if stamp != self.store.stamp(key) {
            self.spread(role, key);
        }
    }

    /// The kind with this name that a connection defines, and that connection.
    pub fn defined(&self, kind: &str) -> Option<(&Key, &Defined)> {
        self.links.iter().find_map(|(key, link)| Some((key, link.defined.as_ref().filter(|it| it.kind() == kind)?)))
    }

    /// Whether the resources of the kind that a connection defines are in the store.
    pub fn watches_kind_of(&self, connection: &Key) -> bool {
        self.links.get(connection).and_then(|link| link.defined.as_ref()?.watch.as_ref()).is_some()
    }

    /// The connections of all shards.
    pub fn connections(&self) -> impl Iterator<Item = &Stored> {
        self.store.resources().filter(|(key, _)| self.connections.contains(&key.kind())).map(|(_, stored)| stored)
    }

    fn spread(&mut self, role: Role, changed: &Key) {
        self.wake_readers(changed);
        if role == Role::Input && changed.kind() != ObjectType::SECRET.kind {
            for collection in self.store.stir(changed) {
                self.wake_readers(&collection);
            }
        }
    }

    pub fn remove(&mut self, role: Role, key: &Key) {
        self.store.remove(role, key);
        if role == Role::Resource {
            self.scheduler.forget(&Job::Pass(key.clone()));
            self.resting.remove(key);
            self.readers.set(key, Reads::new());
            self.foreign.remove(key);
            self.close(key);
            if self.links.remove(key).is_some() {
                self.scheduler.forget(&Job::Feed(key.clone()));
            }
        }
        self.spread(role, key);
    }

    pub fn wake(&mut self, key: &Key, urgency: Urgency) {
        self.resting.remove(key);
        let job = Job::Pass(key.clone());
        self.scheduler.wake(&job, self.promote(&job, urgency));
    }

    /// A deletion also runs in a lane that is down, since it may need no call, or have credentials that still work.
    fn promote(&self, job: &Job, urgency: Urgency) -> Urgency {
        match job {
            Job::Pass(key) if self.store.get(key).is_some_and(|stored| stored.object.deleting) => Urgency::Edit,
            _ => urgency,
        }
    }

    /// Brings forward the drift checks that a hint is about.
    pub fn heed(&mut self, hint: &Hint) {
        let within = self.store.within(&hint.within).map(|(_, key)| key);
        let keys: Vec<Key> = within.filter(|key| key.kind() == hint.kind).cloned().collect();
        for key in keys {
            match self.survey_of(&key).filter(|_| hint.is_listed && self.resting.contains(&key)) {
                Some(survey) => self.scheduler.wake(&survey, Urgency::Retry),
                None => self.wake(&key, Urgency::Retry),
            }
        }
    }

    /// Makes a resource known to the scheduler. A connection with a new spec holds its lane until it is probed.
    fn admit(&mut self, resource: &Object, new_spec: bool) {
        let key = &resource.key;
        if !self.connections.contains(&key.kind()) {
            let definer = self.defined(key.kind()).map(|(definer, _)| definer.clone());
            let connection = || definer.or_else(|| self.store.get(key)?.place.as_ref()?.connection());
            self.scheduler.enrol(&Job::Pass(key.clone()), || connection().map_or(LaneId::Unplaced, LaneId::Of));
        } else if new_spec {
            self.scheduler.enrol(&Job::Pass(key.clone()), || LaneId::Probes);
            self.scheduler.enrol(&Job::Feed(key.clone()), || LaneId::Of(key.clone()));
            self.scheduler.wake(&Job::Feed(key.clone()), Urgency::Retry);
            let link = self.links.entry(key.clone()).or_default();
            link.settings = resource.spec().unwrap_or_default();
            let lane = self.scheduler.lane(&LaneId::Of(key.clone()));
            (lane.health, lane.concurrency) = (Health::Unknown, link.settings.limits.concurrency);
        }
    }

    /// The survey that covers a resource, enrolled.
    fn survey_of(&mut self, key: &Key) -> Option<Job> {
        let stored = self.store.get(key).filter(|it| self.surveyed.contains(&key.kind()) && !it.object.deleting)?;
        let place = stored.place.as_ref()?;
        let (survey, connection) = (Job::Survey(key.kind().into(), place.parent()), place.connection()?);
        if !self.serves(Some(&connection)) {
            return None;
        }
        self.scheduler.enrol(&survey, || LaneId::Of(connection));
        Some(survey)
    }

    fn depend(&mut self, reader: &Key, reads: Reads) {
        if self.store.get(reader).is_some() {
            if reads.iter().any(|(key, stamp)| self.store.stamp(key) != *stamp) {
                self.wake(reader, Urgency::Edit);
            }
            self.readers.set(reader, reads);
        }
    }

    fn wake_readers(&mut self, changed: &Key) {
        // A parent may have thousands of children, and most of its changes concern none: a survey finds out.
        let is_shared = changed.kind() != ObjectType::SECRET.kind;
        for reader in self.readers.behind(changed, self.store.stamp(changed)) {
            if self.scheduler.is_running(&Job::Pass(reader.clone())) {
                // What a running pass read is checked when it ends.
            } else if is_shared
                && self.resting.contains(&reader)
                && let Some(survey) = self.survey_of(&reader)
            {
                self.scheduler.wake(&survey, Urgency::Retry);
            } else {
                self.wake(&reader, Urgency::Edit);
            }
        }
    }
}
