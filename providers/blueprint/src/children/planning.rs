//! From an expansion, and the children as they are, to the writes that are due.

use std::collections::BTreeMap;

use fairlead_core::{Action, Change, Key, Summary, digest, json::text};
use serde_json::{Value, json};

use super::{
    Children, DIGEST, Expansion, Wanted,
    comparison::{Extras, differences, is_mark},
    is_going, is_secret, level_of, plain,
};
use crate::spec::Method;

pub enum Step<'a> {
    Create(&'a Wanted),
    Update(&'a Wanted, Vec<Change>),
    /// Deletes a child that is made anew once it has gone.
    Replace(&'a Wanted, Vec<Change>),
    Delete(Key),
}

/// For each child that the API server stores otherwise than it is wanted, the [`gist`] of that.
pub type Accepted = BTreeMap<Key, String>;

pub struct Policy<'a> {
    /// Whether the children that exist are to stay as they are.
    pub is_frozen: bool,
    pub may_be_empty: bool,
    pub accepted: &'a Accepted,
}

/// The steps that are due, and whether there would be others if the children were not frozen.
pub fn plan<'a>(expansion: &'a Expansion, children: &Children, policy: &Policy<'_>) -> (Vec<Step<'a>>, bool) {
    let step = |wanted: &'a Wanted| match children.get(&wanted.key) {
        None => Some(Step::Create(wanted)),
        Some(child) if is_going(child) => None,
        Some(child) => update(wanted, child, policy.accepted),
    };
    let mut steps: Vec<Step> = expansion.wanted.iter().filter_map(step).collect();
    let is_omitted =
        |(key, child): &(&Key, &Value)| !expansion.has(key) && !expansion.undecided.contains_key(text(&child["kind"]));
    let omitted: Children =
        children.iter().filter(is_omitted).map(|(key, child)| (key.clone(), child.clone())).collect();
    if policy.may_be_empty || !expansion.wanted.is_empty() {
        steps.extend(deletions(&omitted));
    }
    let all = steps.len();
    // A reply that omits a child may have that child under a new name.
    steps.retain(|step| !policy.is_frozen || matches!(step, Step::Create(_)) && omitted.values().all(is_going));
    let is_behind = steps.len() < all;
    (steps, is_behind)
}

/// The next deletions on the way to none of these: of those that nothing else among them needs.
pub fn deletions<'a>(children: &Children) -> Vec<Step<'a>> {
    let highest = children.values().map(level_of).max();
    let due = children.iter().filter(|(_, child)| Some(level_of(child)) == highest && !is_going(child));
    due.map(|(key, _)| Step::Delete(key.clone())).collect()
}

fn update<'a>(wanted: &'a Wanted, child: &Value, accepted: &Accepted) -> Option<Step<'a>> {
    let unmarked =
        |extras| differences(child, &wanted.manifest, extras).into_iter().filter(|it| !is_mark(it)).collect::<Vec<_>>();
    // Of an echo, and of a child that another controller made, a digest tells nothing.
    let is_comparable = !wanted.is_echo && !child["metadata"]["annotations"][DIGEST].is_null();
    let is_outdated = if is_comparable { !wanted.was_applied_to(child) } else { !unmarked(Extras::Pass).is_empty() };
    // A Secret's values are not in its digest.
    let is_outdated = is_outdated || is_secret(child) && !unmarked(Extras::Pass).is_empty();
    match wanted.method {
        Method::OnDelete => None,
        Method::Recreate if is_outdated => Some(Step::Replace(wanted, unmarked(Extras::Pass))),
        Method::Recreate if !is_comparable => None,
        // What admission has injected into such a child could not be taken out again.
        Method::Recreate if unmarked(Extras::Pass).is_empty() => None,
        _ if wanted.is_echo && unmarked(Extras::Differ).is_empty() => None,
        _ if !is_stored_otherwise(wanted, child) => None,
        _ if wanted.was_applied_to(child) && accepted.get(&wanted.key) == Some(&gist(wanted, child)) => None,
        _ => Some(Step::Update(wanted, unmarked(Extras::Differ))),
    }
}

pub fn is_stored_otherwise(wanted: &Wanted, child: &Value) -> bool {
    !differences(child, &wanted.manifest, Extras::Differ).is_empty()
}

/// Stands for the ways in which a child is not as wanted.
pub fn gist(wanted: &Wanted, child: &Value) -> String {
    digest(&json!(differences(child, &wanted.manifest, Extras::Differ)).to_string())
}

impl Step<'_> {
    pub fn key(&self) -> &Key {
        match self {
            Self::Create(wanted) | Self::Update(wanted, _) | Self::Replace(wanted, _) => &wanted.key,
            Self::Delete(key) => key,
        }
    }

    /// What people see. A replacement shows as the deletion, with its cause.
    pub fn summary(&self) -> Summary {
        let shown = |wanted: &Wanted, changes: &[Change]| {
            let show = |it: &Change| if is_secret(&wanted.manifest) { Change::secret(&it.field) } else { it.clone() };
            changes.iter().map(show).collect()
        };
        let (action, changes) = match self {
            Self::Create(_) => (Action::Create, Vec::new()),
            Self::Update(wanted, changes) => (Action::Update, shown(wanted, changes)),
            Self::Replace(wanted, changes) => (Action::Delete, shown(wanted, changes)),
            Self::Delete(_) => (Action::Delete, Vec::new()),
        };
        let again = if matches!(self, Self::Replace(..)) { ", to make it anew" } else { "" };
        Summary::new(action, format!("{}{again}", plain(self.key())), changes)
    }
}
