//! An instance's children: how they are marked, and what is to be written for an expansion. No I/O.

mod comparison;
mod owner;
pub mod planning;
pub mod readiness;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fairlead_core::{Error, Key, Result, Strings, json::text};
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::owner::Owner;
use crate::spec::Method;

/// Has a digest of the child as it was last wanted.
const DIGEST: &str = "fairlead.dev/digest";
const LEVEL: &str = "fairlead.dev/level";

/// The children that exist, by keys with the qualified names of their types.
pub type Children = BTreeMap<Key, Value>;

/// A child as it should be.
pub struct Wanted {
    pub key: Key,
    pub method: Method,
    /// With our marks.
    pub manifest: Value,
    /// Whether a hook has sent back the child that it was shown, perhaps with changes.
    pub is_echo: bool,
}

impl Wanted {
    /// Whether a child was last written as this.
    pub fn was_applied_to(&self, child: &Value) -> bool {
        child["metadata"]["annotations"][DIGEST] == self.manifest["metadata"]["annotations"][DIGEST]
    }

    /// What a child would be with this applied.
    pub fn over(&self, child: Option<Value>) -> Value {
        fn overlay(below: &mut Value, above: &Value) {
            match (below, above) {
                (Value::Object(below), Value::Object(above)) => {
                    above.iter().for_each(|(name, value)| overlay(below.entry(name).or_insert(Value::Null), value));
                }
                (below, above) => *below = above.clone(),
            }
        }
        let mut child = child.unwrap_or_default();
        overlay(&mut child, &self.manifest);
        child
    }
}

/// What a logic makes of an instance.
#[derive(Default)]
pub struct Expansion {
    /// In the order in which they are made.
    pub wanted: Vec<Wanted>,
    pub keys: BTreeSet<Key>,
    /// The kinds of the templates that could not be expanded yet, and why. Any child of such a kind may still be wanted.
    pub undecided: BTreeMap<&'static str, String>,
    /// In a rehearsal: the outputs that are taken from children, each with its child.
    pub awaits: Vec<(Key, String)>,
    /// What keeps the instance from being Ready.
    pub laggard: Option<Error>,
    pub status: Map<String, Value>,
    /// When a hook wants to be called again.
    pub resync: Option<Duration>,
    /// Whether a finalize hook is done.
    pub is_finalized: bool,
}

impl Expansion {
    pub const MOST_CHILDREN: usize = 1000;

    pub fn add(&mut self, wanted: Wanted) -> Result<()> {
        if self.wanted.len() == Self::MOST_CHILDREN {
            return Err(Error::invalid(format!(
                "It expands into more than {} children. Split it.",
                Self::MOST_CHILDREN
            )));
        }
        if !self.keys.insert(unversioned(&wanted.key)) {
            return Err(Error::invalid(format!(
                "It expands into {} twice. Give each its own name.",
                plain(&wanted.key)
            )));
        }
        self.wanted.push(wanted);
        Ok(())
    }

    /// Notes a laggard. The first counts, unless a later one needs a person.
    pub fn lag(&mut self, laggard: Error) {
        if self.laggard.as_ref().is_none_or(|first| !readiness::is_stalled(first) && readiness::is_stalled(&laggard)) {
            self.laggard = Some(laggard);
        }
    }

    /// Whether it has this child, under any version of its type.
    pub fn has(&self, key: &Key) -> bool {
        self.keys.contains(&unversioned(key))
    }
}

/// A child's key as people know it, with the bare name of its kind.
pub fn plain(key: &Key) -> Key {
    Key::new(key.kind().split('.').next().unwrap_or_default(), key.namespace(), key.name())
}

fn unversioned(key: &Key) -> Key {
    let mut parts = key.kind().splitn(3, '.');
    let (kind, group) = (parts.next().unwrap_or_default(), parts.nth(1).unwrap_or_default());
    Key::new(&format!("{kind}.{group}"), key.namespace(), key.name())
}

pub fn is_secret(child: &Value) -> bool {
    child["kind"] == "Secret" && child["apiVersion"] == "v1"
}

pub fn is_going(child: &Value) -> bool {
    !child["metadata"]["deletionTimestamp"].is_null()
}

pub fn labels_of(child: &Value) -> Strings {
    Strings::deserialize(&child["metadata"]["labels"]).unwrap_or_default()
}

/// A child is made after all of a lower level, and deleted before them.
pub fn level_of(child: &Value) -> usize {
    text(&child["metadata"]["annotations"][LEVEL]).parse().unwrap_or(usize::from(child["kind"] != "Namespace"))
}
