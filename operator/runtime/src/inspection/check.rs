//! All that the operator would object to in some manifests, as far as that is known without a call.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fairlead_core::{
    Class, Error, Key, Object, ObjectType, Place, Reason, UNKNOWN,
    pass::Registry,
    spec::{Common, Mode},
};
use serde_json::json;

use super::{
    Snapshot, parent_of,
    rounds::{Manner, Trial},
    stage::Stage,
};

/// What stands in the way of one resource.
pub enum Objection {
    /// The operator would refuse it.
    Refused(Error),
    /// The same, unless its namespace has labels that the manifests do not show.
    Unselected(Error),
    /// It is allowed, but probably not meant.
    Doubt(String),
    /// It takes an output from a child that is not known to have it.
    Unoffered {
        /// The child.
        child: Key,
        /// The output.
        name: String,
        /// The outputs that the child is known to have. It may have more.
        known: Vec<String>,
    },
    /// It refers to a resource that is not among the manifests.
    Absent(Key),
    /// It names a thing that none of the manifests makes.
    Unmet {
        /// The field below `spec` that names it.
        field: String,
        /// Where it would be.
        place: Place,
        /// The names of the things of its sort that are made there.
        known: Arc<[String]>,
        /// Whether what it would lie in is made by the manifests, and not taken over with whatever it holds.
        is_in_new_thing: bool,
    },
}

/// Checks the resources among `manifests`. Those that are `malformed` have faults that their children need not hear of.
pub async fn check(registry: &Registry, manifests: &[Arc<Object>], malformed: &BTreeSet<Key>) -> Vec<(Key, Objection)> {
    let nothing = Snapshot::default();
    let mut checker = Checker { stage: Stage::new(registry, &nothing, manifests), stand_ins: BTreeSet::new() };
    let given: BTreeSet<&Key> = manifests.iter().map(|it| &it.key).collect();
    let parents: BTreeMap<&Key, Key> =
        manifests.iter().filter_map(|it| Some((&it.key, parent_of(registry, it)?))).collect();
    for key in &given {
        match registry.find_connection(key.kind()) {
            Some(_) if malformed.contains(key) => checker.stand_in_for(key).await,
            Some(kind) => checker.stage.publish(key, &kind.stand_in().1),
            None => {}
        }
    }
    for parent in parents.values().filter(|parent| !given.contains(parent)) {
        checker.stand_in_for(parent).await;
    }
    let mut trials = checker.stage.rehearse(given.iter().copied(), Manner::CHECK).await;

    // What is wrong with a parent must not hide what is wrong with its children.
    let is_stuck = |key: &Key| trials.get(key).is_some_and(|trial| trial.preview.place.is_none());
    let orphaned: BTreeMap<&Key, &Key> =
        parents.iter().filter(|it| is_stuck(it.1)).map(|(key, it)| (*key, it)).collect();
    for parent in orphaned.values() {
        checker.stand_in_for(parent).await;
    }
    let again: Vec<&Key> = orphaned.into_keys().filter(|key| !checker.stand_ins.contains(key)).collect();
    trials.extend(checker.stage.rehearse(again, Manner::CHECK).await);

    let (mut objections, mut names) = (Vec::new(), BTreeMap::new());
    for resource in manifests {
        let doubts = registry.find_connection(resource.key.kind()).map(|kind| kind.doubts(resource));
        objections.extend(doubts.into_iter().flatten().map(|doubt| (resource.key.clone(), Objection::Doubt(doubt))));
    }
    for (key, trial) in &trials {
        let parent = parents.get(key);
        let is_ours = |key: &&Key| registry.has(key.kind());
        let waits = trial.preview.hindrance.as_ref().is_some_and(is_waiting);
        let missed = trial.reads.last().filter(is_ours).filter(|it| waits && !checker.stand_ins.contains(it));
        let absent = parent.into_iter().chain(missed).filter(|it| !given.contains(it));
        let mut own: Vec<Objection> = absent.cloned().map(Objection::Absent).collect();
        own.extend(checker.refusal(trial, parent));
        own.extend(trial.preview.doubts.iter().cloned().map(Objection::Doubt));
        own.extend(trial.preview.awaits.iter().filter_map(|(child, name)| unoffered(trials.get(child)?, name)));
        own.extend(trial.preview.forecast.needs.iter().filter_map(|(field, it)| checker.unmet(field, it, &mut names)));
        objections.extend(own.into_iter().map(|objection| (key.clone(), objection)));
    }
    objections
}

fn unoffered(child: &Trial, name: &str) -> Option<Objection> {
    let known: Vec<String> = child.preview.forecast.outputs.keys().cloned().collect();
    let (child, name) = (child.resource.key.clone(), name.to_owned());
    (!known.contains(&name)).then_some(Objection::Unoffered { child, name, known })
}

fn is_waiting(error: &Error) -> bool {
    matches!(error.class, Class::Waiting(reason, _) if reason != Reason::Forbidden)
}

struct Checker<'a> {
    stage: Stage<'a>,
    /// The resources that are made up, to allow all that they can.
    stand_ins: BTreeSet<Key>,
}

impl Checker<'_> {
    async fn stand_in_for(&mut self, key: &Key) {
        if !self.stand_ins.insert(key.clone()) {
            return;
        }
        let registry = self.stage.registry;
        let connection = registry.find_connection(key.kind()).map(fairlead_core::pass::Connection::stand_in);
        let mut spec =
            connection.as_ref().map_or_else(|| json!({"connectionRef": {"name": UNKNOWN}}), |it| it.0.clone());
        spec["admins"] = json!({"namespaceSelector": {}});
        let metadata = json!({"namespace": key.namespace(), "name": key.name()});
        let object = Arc::new(Object::from_value(&json!({"kind": key.kind(), "metadata": metadata, "spec": spec})));
        self.stage.put(object.clone());
        if let Some((_, outputs)) = connection {
            return self.stage.publish(key, &outputs);
        }
        if let Some(parent) = parent_of(registry, &object) {
            Box::pin(self.stand_in_for(&parent)).await;
        }
        self.stage.rehearse([key], Manner::CHECK).await;
    }

    fn refusal(&self, trial: &Trial, parent: Option<&Key>) -> Option<Objection> {
        let error = trial.preview.hindrance.clone()?;
        if !error.is_forbidden() {
            // A key that one of the given Secrets lacks is certain. All other waits are another resource's doing.
            let is_own =
                !is_waiting(&error) || trial.reads.last().is_some_and(|it| it.kind() == ObjectType::SECRET.kind);
            return is_own.then_some(Objection::Refused(error));
        }
        match (parent.is_some_and(|parent| self.stand_ins.contains(parent)), trial.guessed_labels) {
            (true, _) => None,
            (_, true) => Some(Objection::Unselected(error)),
            _ => Some(Objection::Refused(error)),
        }
    }

    /// `names` remembers what has been found beside each place.
    fn unmet(&self, field: &str, need: &Place, names: &mut BTreeMap<Place, Arc<[String]>>) -> Option<Objection> {
        let makers = &self.stage.makers;
        let path: Vec<Place> = [need.clone()].into_iter().chain(need.ancestors()).collect();
        let place = &path[path.iter().position(|it| makers.contains_key(it))?.checked_sub(1)?];
        let above: Vec<&Key> = place.ancestors().filter_map(|it| makers.get(&it)).collect();
        if above.iter().any(|maker| self.stand_ins.contains(maker)) {
            return None;
        }
        let is_new = |common: Common| !common.adopt && common.mode != Mode::Observe;
        let is_in_new_thing =
            above.iter().filter_map(|it| self.stage.store.object(it)).all(|it| it.spec().is_ok_and(is_new));
        let (parent, first) = (place.parent(), place.parent().then(place.label(), ""));
        let known = names.entry(first.clone()).or_insert_with(|| {
            let within = makers.range(first..).map(|entry| entry.0).take_while(|it| parent.contains(it));
            within
                .filter(|it| it.parent() == parent && it.label() == place.label())
                .map(|it| it.name().into())
                .collect()
        });
        Some(Objection::Unmet { field: field.into(), place: place.clone(), known: known.clone(), is_in_new_thing })
    }
}
