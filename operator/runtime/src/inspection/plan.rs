//! What applying some manifests would do to the real providers.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fairlead_core::{
    Action, Class, ConnectionSettings, Depth, Error, Key, Limits, Lookup, Object, ObjectType, Place, Preview, Reason,
    Summary, UNKNOWN, World,
    pass::{Managed, Registry},
    spec::Mode,
};
use futures::future::join_all;
use serde::Serialize;
use serde_json::Value;

use super::{
    Credentials, Snapshot, parent_of,
    rounds::{Manner, Trial, Trials},
    stage::Stage,
};

/// The deepest that resources hang from each other, which ends a cycle.
const MOST_GENERATIONS: usize = 32;

/// A change that somebody wants to make.
pub struct Proposal<'a> {
    /// The resources, namespaces and Secrets to apply.
    pub manifests: &'a [Arc<Object>],
    /// The Secrets that come with them in a form that cannot be read.
    pub veiled: BTreeSet<Key>,
    /// The manifests that were applied last. What only these have is deleted.
    pub base: &'a [Arc<Object>],
    /// What is wrong with the connections among the manifests that define kinds.
    pub objections: Vec<(Key, Error)>,
}

/// What would become of one resource's thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// It is made.
    Create,
    /// It is changed, or what its resource publishes is.
    Update,
    /// It is destroyed with its resource.
    Delete,
    /// It stays, and its resource goes.
    Retain,
    /// The operator would refuse the resource.
    Refuse,
    /// The resource would wait for something that nothing brings.
    Wait,
    /// It could not be looked at.
    Fail,
    /// It differs, and is left so because its resource only observes.
    Observe,
    /// Nothing happens to it.
    Keep,
}

/// The plan for one resource.
pub struct Outcome {
    /// The resource.
    pub key: Key,
    /// What would become of its thing.
    pub verdict: Verdict,
    /// Why, or what else there is to know.
    pub message: Option<String>,
    /// The resource whose own trouble is all that is wrong with this one.
    pub behind: Option<Key>,
    /// The writes to the provider.
    pub steps: Vec<Summary>,
    /// The writes to Kubernetes.
    pub objects: Vec<Summary>,
}

/// Plans a proposal. Without a cluster, its base is taken to be what the cluster holds.
pub async fn plan(
    registry: &Registry,
    proposal: Proposal<'_>,
    trusted: &Snapshot,
    cluster: Option<&Snapshot>,
    progress: &(dyn Fn(usize) + Sync),
) -> Vec<Outcome> {
    let Proposal { manifests, veiled, base, objections } = proposal;
    let (proposed, as_based);
    proposed = Snapshot::of(registry, manifests.iter().cloned());
    let present = if let Some(cluster) = cluster {
        cluster
    } else {
        as_based = as_applied(registry, base, trusted, &proposed).await;
        &as_based
    };

    let mut stage = Stage::new(registry, present, manifests);
    stage.veiled = veiled;
    let (mut kept, mut removed) = (resources(registry, manifests), resources(registry, base));
    removed.retain(|key| !kept.contains(key) && stage.delete(key));
    // A changed Blueprint reaches instances that no file mentions.
    let is_reached = |it: &&Arc<Object>| {
        registry.find_managed(it.key.kind()).is_some_and(Managed::needs_whole)
            && !removed.contains(&it.key)
            && parent_of(registry, it).is_some_and(|blueprint| proposed.get(&blueprint).is_some())
    };
    kept.extend(present.objects().filter(is_reached).map(|it| it.key.clone()));
    let mentioned: Vec<Key> = kept.iter().chain(&removed).cloned().collect();

    let (mut trials, mut removals) = (Trials::new(), Trials::new());
    for _ in 0..MOST_GENERATIONS {
        let concurrency =
            stage.connect(kept.iter().chain(&removed), Credentials { trusted, proposed: &proposed, present }).await;
        let manner = Manner { depth: Depth::Plan, concurrency, progress };
        let (staying, going) = (stage.rehearse(&kept, manner).await, stage.rehearse(&removed, manner).await);
        (kept, removed) = stage.expand(staying.values().chain(going.values()));
        trials.extend(staying);
        removals.extend(going);
        if kept.is_empty() && removed.is_empty() {
            break;
        }
    }
    bereave(&mut trials, &removals);
    trials.extend(removals);
    trials.extend(stage.bystanders(manifests, &trials).await);
    let mut outcomes = stage.conclude(trials, mentioned.iter());
    for (key, error) in objections {
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.key == key) {
            (outcome.verdict, outcome.message) =
                (Verdict::of(&error).unwrap_or(Verdict::Fail), Some(error.message.clone()));
        }
    }
    outcomes
}

fn resources(registry: &Registry, manifests: &[Arc<Object>]) -> BTreeSet<Key> {
    let keys = manifests.iter().map(|it| it.key.clone());
    keys.filter(|key| registry.has(key.kind())).collect()
}

/// Holds up the resources that name what is to be destroyed.
fn bereave(kept: &mut Trials, removed: &Trials) {
    let is_destroyed = |trial: &&Trial| trial.preview.steps.iter().any(|step| step.action == Action::Delete);
    let doomed =
        removed.values().filter(is_destroyed).filter_map(|it| Some((it.resource.memo()?.place, &it.resource.key)));
    let doomed: BTreeMap<Place, &Key> = doomed.collect();
    for Trial { preview, .. } in kept.values_mut().filter(|trial| trial.preview.hindrance.is_none()) {
        preview.hindrance = preview.forecast.needs.iter().find_map(|(field, need)| {
            let owner = doomed.get(need).or_else(|| need.ancestors().find_map(|above| doomed.get(&above)))?;
            Some(Error::missing(format!(
                "spec.{field} names {}, which goes with {owner}. Remove it too.",
                need.describe()
            )))
        });
    }
}

/// The manifests of a base, with the memos and the outputs that the operator would have given them.
async fn as_applied(registry: &Registry, base: &[Arc<Object>], trusted: &Snapshot, proposed: &Snapshot) -> Snapshot {
    let (plain, keys) = (Snapshot::of(registry, base.iter().cloned()), resources(registry, base));
    let mut stage = Stage::new(registry, &plain, &[]);
    let concurrency = stage.connect(&keys, Credentials { trusted, proposed, present: &plain }).await;
    let trials = stage.rehearse(&keys, Manner { depth: Depth::Plan, concurrency, progress: &|_| () }).await;
    let exists = |key: &Key| trials.get(key).is_none_or(|trial| !trial.preview.is_new);
    let applied = |it: &Arc<Object>| stage.store.object(&it.key).filter(|_| exists(&it.key)).unwrap_or(it.clone());
    Snapshot::of(registry, base.iter().map(applied))
}

impl Stage<'_> {
    /// Opens the connections that these resources use, and gives how many previews all of them can bear at once.
    pub(super) async fn connect(
        &mut self,
        keys: impl IntoIterator<Item = &Key>,
        credentials: Credentials<'_>,
    ) -> usize {
        let (registry, mut used) = (self.registry, BTreeSet::new());
        for resource in keys.into_iter().filter_map(|key| self.store.object(key)) {
            let above = |key: &Key| parent_of(registry, &*self.store.object(key)?);
            used.extend(std::iter::successors(above(&resource.key), above).take(MOST_GENERATIONS).last());
            used.extend(resource.memo().and_then(|memo| memo.place.connection()).filter(|it| *it != resource.key));
        }
        used.retain(|key| registry.find_connection(key.kind()).is_some());
        for trusted in used.iter().filter_map(|key| credentials.trusted.get(key)) {
            if self.store.get(&trusted.key).is_none() {
                self.put(trusted);
            }
        }
        used.retain(|key| self.store.get(key).is_some() && !self.apis.contains_key(key));

        for (key, opened) in used.iter().zip(join_all(used.iter().map(|key| credentials.open(registry, key))).await) {
            if let Ok(opened) = &opened {
                self.publish(key, &opened.outputs);
            }
            self.apis.insert(key.clone(), opened.map(|opened| opened.api));
        }
        let settings = used.iter().filter_map(|key| self.store.object(key)?.spec::<ConnectionSettings>().ok());
        settings.map(|it| it.limits.concurrency.max(1)).min().unwrap_or(Limits::default().concurrency)
    }

    /// Applies and deletes the children that these would, and gives those of each sort that are Fairlead's own.
    fn expand<'t>(&mut self, trials: impl Iterator<Item = &'t Trial>) -> (BTreeSet<Key>, BTreeSet<Key>) {
        let (mut applied, mut deleted) = (BTreeSet::new(), BTreeSet::new());
        for Trial { preview, .. } in trials {
            let is_ours = |it: &&Value| {
                self.registry.types().any(|ours| it["kind"] == ours.kind && it["apiVersion"] == ours.api_version())
            };
            let known = preview.children.iter().filter(|it| is_ours(it) || it["kind"] == ObjectType::NAMESPACE.kind);
            let known: Vec<Arc<Object>> =
                known.filter(|it| !it.to_string().contains(UNKNOWN)).map(|it| Object::from_value(it).into()).collect();
            for child in known {
                self.apply(&child);
                applied.extend(self.registry.has(child.key.kind()).then(|| child.key.clone()));
            }
            deleted
                .extend(preview.pruned.iter().filter(|key| self.registry.has(key.kind()) && self.delete(key)).cloned());
        }
        (applied, deleted)
    }

    /// The resources of the cluster that the manifests do not mention, and would take a grant from.
    async fn bystanders(&self, manifests: &[Arc<Object>], planned: &Trials) -> Trials {
        let gist = |it: &Object| (it.spec::<Value>().ok(), it.labels());
        let changes = |new: &Arc<Object>| self.present.get(&new.key).is_some_and(|old| gist(&old) != gist(new));
        let (mut found, nothing) = (Trials::new(), Snapshot::default());
        if !manifests.iter().any(changes) {
            return found;
        }
        // Their Secrets have no part in it, and are not read.
        let mut blind = Stage::new(self.registry, &nothing, &[]);
        self.store.objects().for_each(|object| blind.put(object.clone()));
        for resource in self.present.objects().filter(|it| !it.deleting && !planned.contains_key(&it.key)) {
            let Some(kind) = self.registry.find_managed(resource.key.kind()) else { continue };
            let trial = blind.try_one(kind, resource.clone(), Depth::Check).await;
            let was_allowed = resource.status().ready().is_some_and(|ready| ready.reason != Reason::Forbidden);
            if was_allowed && !trial.guessed_labels && trial.preview.hindrance.as_ref().is_some_and(Error::is_forbidden)
            {
                found.insert(resource.key.clone(), trial);
            }
        }
        found
    }

    fn conclude<'k>(&'k self, trials: Trials, mentioned: impl Iterator<Item = &'k Key>) -> Vec<Outcome> {
        let connections = mentioned.filter(|key| !trials.contains_key(key)).chain(self.apis.keys());
        let mut outcomes: BTreeMap<Key, Outcome> =
            connections.map(|key| (key.clone(), self.of_connection(key))).collect();
        let mut reads = Vec::new();
        for (key, mut trial) in trials {
            reads.push((key.clone(), std::mem::take(&mut trial.reads)));
            outcomes.insert(key, self.of_resource(trial));
        }
        for (key, reads) in reads {
            let is_stuck = |it: &&Key| outcomes.get(it).is_some_and(|it| it.verdict.is_trouble());
            let cause = reads.last().filter(is_stuck).filter(|it| **it != key).cloned();
            if let Some(outcome) =
                outcomes.get_mut(&key).filter(|it| it.verdict == Verdict::Wait && it.steps.is_empty())
            {
                outcome.behind = cause;
            }
        }
        let mut outcomes: Vec<Outcome> = outcomes.into_values().collect();
        outcomes.sort_by_cached_key(|outcome| self.registry.types().position(|it| it.kind == outcome.key.kind()));
        outcomes
    }

    fn of_connection(&self, key: &Key) -> Outcome {
        let is_leaving = self.store.get(key).is_some_and(|it| it.object.deleting);
        let user = self.view().dependents(&Place::on(key)).into_iter().next().filter(|_| is_leaving);
        let (verdict, message) = match (self.apis.get(key), user) {
            (Some(Err(error)), _) => (Verdict::Fail, Some(error.message.clone())),
            (_, Some(user)) => (Verdict::Wait, Some(format!("Deletion waits for {user}. Delete that too."))),
            _ => (Verdict::Keep, None),
        };
        Outcome { key: key.clone(), verdict, message, behind: None, steps: Vec::new(), objects: Vec::new() }
    }

    fn of_resource(&self, trial: Trial) -> Outcome {
        let (mode, Trial { resource, preview, .. }) = (trial.mode(), trial);
        let Preview { mut steps, mut objects, fate, hindrance, is_new, remark, doubts, .. } = preview;
        if !is_new && !self.present.shows(ObjectType::SECRET.kind, resource.key.namespace()) {
            objects.clear();
        }
        steps.retain(|step| !step.is_bookkeeping());
        let verdict = match hindrance.as_ref().and_then(Verdict::of) {
            Some(verdict) => verdict,
            None if fate.is_some() => Verdict::Retain,
            None if resource.deleting && !steps.is_empty() => Verdict::Delete,
            None if steps.is_empty() && objects.is_empty() => Verdict::Keep,
            None if mode == Mode::Observe && !steps.is_empty() => Verdict::Observe,
            None if is_new && steps.first().is_some_and(|step| step.action == Action::Create) => Verdict::Create,
            None => Verdict::Update,
        };
        let paused = (mode == Mode::Paused).then(|| "spec.mode is Paused, so it was not looked at.".into());
        let doubts = (verdict != Verdict::Keep && !doubts.is_empty()).then(|| doubts.join(" "));
        let message =
            hindrance.map(|error| error.message).or(fate.map(|notice| notice.message)).or(paused).or(remark).or(doubts);
        Outcome { key: resource.key.clone(), verdict, message, behind: None, steps, objects }
    }
}

impl Verdict {
    /// Nothing for a wait that ends by itself.
    fn of(hindrance: &Error) -> Option<Self> {
        match hindrance.class {
            Class::Waiting(Reason::Creating | Reason::Updating | Reason::Deleting, _) => None,
            Class::Refused(_) | Class::Rejected | Class::Waiting(Reason::Forbidden, _) => Some(Self::Refuse),
            Class::Waiting(..) => Some(Self::Wait),
            _ => Some(Self::Fail),
        }
    }

    /// Whether the resource would not become Ready, or would not go.
    pub fn is_trouble(self) -> bool {
        matches!(self, Self::Refuse | Self::Wait | Self::Fail)
    }
}
