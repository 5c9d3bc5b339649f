//! Resources below their parents, and the causes of their trouble.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fairlead_core::{Key, Lookup, Object, Reason, pass::Registry};
use fairlead_runtime::inspection::{Snapshot, parent_of};
use serde_json::{Value, json};

use crate::terminal::{BAD, GOOD, NOTABLE, count, inert};

#[derive(Default)]
pub struct Forest {
    nodes: BTreeMap<Key, Node>,
    /// The children of each resource, and under nothing the roots. Those in trouble come first.
    children: BTreeMap<Option<Key>, Vec<Key>>,
}

struct Node {
    parent: Option<Key>,
    state: State,
    message: String,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Reported(Reason),
    /// The operator has not seen its latest spec.
    Pending,
    /// It is named as a parent, and is not there.
    Missing,
    /// The same, but it may only be hidden from the user.
    Unknown,
}

impl State {
    fn is_fine(self) -> bool {
        matches!(self, Self::Reported(Reason::Synced) | Self::Unknown)
    }

    /// Whether a parent's trouble would explain it.
    fn is_waiting(self) -> bool {
        matches!(self, Self::Reported(Reason::WaitingForReference | Reason::ProviderUnavailable))
    }

    fn word(self) -> String {
        match self {
            Self::Reported(reason) => format!("{reason:?}"),
            Self::Pending => "Pending".into(),
            Self::Missing => "Missing".into(),
            Self::Unknown => "Unknown".into(),
        }
    }

    fn coloured(self) -> String {
        let style = match self {
            Self::Reported(Reason::Synced) => GOOD,
            Self::Reported(reason) if reason.is_trouble() => BAD,
            Self::Missing => BAD,
            _ => NOTABLE,
        };
        format!("{style}{}{style:#}", self.word())
    }
}

impl Node {
    fn of(registry: &Registry, resource: &Object) -> Self {
        let status = resource.status();
        let (state, message) = match status.ready().filter(|_| status.observed_generation == resource.generation) {
            Some(ready) => (State::Reported(ready.reason), ready.message.clone()),
            None => {
                (State::Pending, "The operator has not seen this spec yet. If that lasts, check that it runs.".into())
            }
        };
        Self { parent: parent_of(registry, resource), state, message }
    }

    fn absent(namesake: Option<&Key>, cluster: &Snapshot) -> Self {
        let (state, message) = if cluster.is_partial() {
            (State::Unknown, "It does not exist, or your account may not read it.")
        } else {
            (State::Missing, "It does not exist. Create it.")
        };
        let advice = namesake.map(|it| format!(" If {it} is meant, name its namespace in the reference."));
        Self { parent: None, state, message: format!("{message}{}", advice.unwrap_or_default()) }
    }
}

impl Forest {
    /// The resources of one namespace with all that they hang from, or those of the whole cluster.
    pub fn of(registry: &Registry, cluster: &Snapshot, scope: Option<&str>) -> Self {
        let is_shown = |key: &&Key| registry.has(key.kind()) && scope.is_none_or(|it| key.namespace() == it);
        Self::up_from(registry, cluster, cluster.objects().map(|it| &it.key).filter(is_shown).cloned().collect())
    }

    /// One resource, with those above and below it.
    pub fn around(registry: &Registry, cluster: &Snapshot, key: &Key) -> Self {
        let all = Self::of(registry, cluster, None);
        let below = all.nodes.keys().filter(|other| all.lineage(other).any(|above| above == key));
        Self::up_from(registry, cluster, below.cloned().collect())
    }

    fn up_from(registry: &Registry, cluster: &Snapshot, mut open: Vec<Key>) -> Self {
        let by_name: HashMap<_, _> = cluster.objects().map(|it| ((it.key.kind(), it.key.name()), &it.key)).collect();
        let mut forest = Self::default();
        while let Some(key) = open.pop() {
            if !forest.nodes.contains_key(&key) {
                let mut node = cluster.get(&key).map_or_else(
                    || Node::absent(by_name.get(&(key.kind(), key.name())).copied(), cluster),
                    |it| Node::of(registry, &it),
                );
                // Resources that name each other get a root all the same.
                node.parent.take_if(|parent| forest.lineage(parent).any(|above| *above == key));
                open.extend(node.parent.clone());
                forest.nodes.insert(key, node);
            }
        }
        let troubled = forest.nodes.iter().filter(|it| !it.1.state.is_fine());
        let troubled: BTreeSet<Key> = troubled.flat_map(|(key, _)| forest.lineage(key)).cloned().collect();
        let mut keys: Vec<&Key> = forest.nodes.keys().collect();
        keys.sort_by_cached_key(|key| (!troubled.contains(key), registry.types().position(|it| it.kind == key.kind())));
        for key in keys {
            forest.children.entry(forest.nodes[key].parent.clone()).or_default().push(key.clone());
        }
        forest
    }

    /// A resource, and all above it.
    fn lineage<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = &'a Key> {
        std::iter::successors(Some(key), |key| self.nodes.get(key)?.parent.as_ref())
    }

    /// The resource whose trouble is behind that of this one. It may be this one.
    fn cause<'a>(&'a self, key: &'a Key) -> Option<&'a Key> {
        let mut troubled = self.lineage(key).filter(|it| !self.nodes[*it].state.is_fine()).peekable();
        let mut cause = troubled.next_if(|first| *first == key)?;
        while let Some(above) = troubled.next().filter(|_| self.nodes[cause].state.is_waiting()) {
            cause = above;
        }
        Some(cause)
    }

    /// Each root cause, with the number of resources that it holds up. The gravest come first.
    fn causes(&self) -> Vec<(&Key, usize)> {
        let mut counts: BTreeMap<&Key, usize> = BTreeMap::new();
        self.nodes.keys().filter_map(|key| self.cause(key)).for_each(|cause| *counts.entry(cause).or_default() += 1);
        let mut causes: Vec<_> = counts.into_iter().map(|(key, count)| (key, count - 1)).collect();
        causes.sort_by_key(|(_, held_up)| std::cmp::Reverse(*held_up));
        causes
    }

    pub fn text(&self, scope: Option<&str>) -> String {
        if self.nodes.is_empty() {
            return scope.map_or("There are no resources.\n".into(), |it| {
                format!("The namespace {it} has no resources. -A shows all.\n")
            });
        }
        let mut lines = Vec::new();
        for (key, held_up) in self.causes() {
            let Node { state, message, .. } = &self.nodes[key];
            let others = (held_up > 0).then(|| format!(", and holds up {}", count(held_up, "other resource")));
            lines.push(format!("{key}: {}{}\n  {}\n", state.coloured(), others.unwrap_or_default(), inert(message)));
        }
        self.draw(None, "", &mut lines);
        let ready = self.nodes.values().filter(|node| node.state == State::Reported(Reason::Synced)).count();
        let all = self.nodes.values().filter(|node| !matches!(node.state, State::Missing | State::Unknown)).count();
        format!("{}\n\n{ready} of {} Ready.\n", lines.join("\n"), count(all, "resource"))
    }

    fn draw(&self, parent: Option<&Key>, indent: &str, lines: &mut Vec<String>) {
        let children = self.children_of(parent);
        for (index, key) in children.iter().enumerate() {
            let (branch, trunk) = match (parent, index + 1 == children.len()) {
                (None, _) => ("", ""),
                (_, false) => ("├─ ", "│  "),
                (_, true) => ("└─ ", "   "),
            };
            let wait = self.cause(key).filter(|cause| *cause != key).map(|cause| format!(" (waits for {cause})"));
            lines.push(format!(
                "{indent}{branch}{key}  {}{}",
                self.nodes[key].state.coloured(),
                wait.unwrap_or_default()
            ));
            self.draw(Some(key), &format!("{indent}{trunk}"), lines);
        }
    }

    pub fn json(&self) -> Value {
        let cause = |(key, held_up): (&Key, usize)| {
            let mut entry = self.entry(key);
            entry["holdsUp"] = held_up.into();
            entry
        };
        json!({"causes": self.causes().into_iter().map(cause).collect::<Vec<_>>(), "resources": self.subtrees(None)})
    }

    fn subtrees(&self, parent: Option<&Key>) -> Value {
        let subtree = |key: &Key| {
            let mut entry = self.entry(key);
            entry["waitsFor"] = json!(self.cause(key).filter(|cause| *cause != key).map(Key::as_str));
            entry["children"] = self.subtrees(Some(key));
            entry
        };
        self.children_of(parent).iter().map(subtree).collect()
    }

    fn entry(&self, key: &Key) -> Value {
        let Node { state, message, .. } = &self.nodes[key];
        let ready = *state == State::Reported(Reason::Synced);
        json!({"kind": key.kind(), "namespace": key.namespace(), "name": key.name(), "ready": ready, "reason": state.word(), "message": message})
    }

    fn children_of(&self, parent: Option<&Key>) -> &[Key] {
        self.children.get(&parent.cloned()).map_or(&[], Vec::as_slice)
    }
}
