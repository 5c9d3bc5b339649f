//! A tenant's limit on storage.
//!
//! Usage is what AWS lists under the namespace's marks, so retained storage counts. Listings lag and passes run
//! side by side, so storage is also reserved before it is asked for.

use std::{
    collections::{BTreeMap, HashMap},
    time::Instant,
};

use fairlead_core::{Error, Key, Kubernetes, Lookup, Mark, RIVALRY, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::{LAG, attempt::Attempt, calls::Collection, fields, inventory::Inventory, updates::Updates};

/// How many other file systems a refusal names.
const NAMED: usize = 5;

/// GiB, by the owner in a mark.
type Usage = BTreeMap<String, u64>;

pub struct Quota {
    pub limit: u64,
    /// Where the limit is set, for messages.
    pub line: String,
    /// What the resource asks for.
    pub wanted: u64,
    /// The resource that asks.
    pub resource: Key,
}

/// The GiB that each owner has been promised, and since when.
#[derive(Default)]
pub struct Reservations(Mutex<HashMap<String, (u64, Instant)>>);

impl Reservations {
    pub fn release(&self, owner: &str) {
        self.0.lock().remove(owner);
    }

    /// Reserves what `owner` wants, if its namespace has room for that.
    pub async fn reserve(&self, quota: &Quota, inventory: &Inventory, owner: &str, lookup: &dyn Lookup) -> Result<()> {
        let under_way = quota.under_way(lookup);
        let listing = inventory.listing(Collection::FileSystems).await?;
        let is_neighbour = |other: &str| other != owner && Mark::home_of(other) == Mark::home_of(owner);
        let mut usage = Usage::new();
        for (other, things) in listing.marked.iter().filter(|(other, _)| is_neighbour(other)) {
            let counted = things.iter().filter(|(_, mark)| !inventory.coexists_with(mark));
            usage.insert(other.clone(), counted.filter_map(|(id, _)| listing.things.get(id)).map(capacity).sum());
        }

        let mut reservations = self.0.lock();
        reservations.retain(|_, (_, since)| since.elapsed() < LAG * 2);
        let reserved = reservations.iter().map(|(owner, (size, _))| (owner, size));
        for (other, size) in reserved.chain(&under_way).filter(|(other, _)| is_neighbour(other)) {
            let used = usage.entry(other.clone()).or_default();
            *used = (*used).max(*size);
        }
        let has_rivals =
            lookup.kubernetes().is_some_and(Kubernetes::is_rehearsal) && reservations.keys().any(|it| is_neighbour(it));
        quota.check(&usage).map_err(|error| error.advising(if has_rivals { RIVALRY } else { "" }))?;
        reservations.insert(owner.into(), (quota.wanted, Instant::now()));
        Ok(())
    }
}

impl Quota {
    /// Refuses what is wanted if the namespace's other file systems leave no room for it.
    fn check(&self, others: &Usage) -> Result<()> {
        let (Self { wanted, limit, line, .. }, used) = (self, others.values().sum::<u64>());
        // What another cluster has in a namespace of this name counts for nothing, and is not told of.
        let counted = others.iter().filter(|(_, size)| **size > 0);
        let names: Vec<&str> = counted.filter_map(|(other, _)| other.rsplit('/').next()).take(NAMED).collect();
        let problem = match used {
            _ if used + wanted <= *limit => return Ok(()),
            0 => format!("above the {limit} in {line}. Ask for less, or have that raised"),
            _ => format!(
                "but this namespace's other file systems, such as {names:?}, already have {used} of the {limit} in \
                 {line}. Ask for less, delete one, or have that raised. Retained ones count too: `fairlead status \
                 --orphans` lists those"
            ),
        };
        Err(Error::forbidden(format!("spec.storageCapacity is {wanted} GiB, {problem}.")))
    }

    /// What the memos in the namespace say is being created. Unlike reservations, these outlive the operator.
    fn under_way(&self, lookup: &dyn Lookup) -> Usage {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Size {
            storage_capacity: u64,
        }
        let siblings = lookup.siblings(self.resource.kind(), self.resource.namespace()).into_iter();
        let creating = siblings.filter(|it| it.memo().is_some_and(|memo| Attempt::read(&memo.notes).is_some()));
        creating.filter_map(|it| Some((Mark::owner_of(&it.key), it.spec::<Size>().ok()?.storage_capacity))).collect()
    }
}

/// What a file system has, or is growing to.
pub fn capacity(file_system: &Value) -> u64 {
    let updates = Updates::of(file_system, |_| ());
    let targets = updates.under_way().filter_map(|update| update.target.get("storageCapacity"));
    targets.chain([fields::get(file_system, "storageCapacity")]).filter_map(Value::as_u64).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_only_the_file_systems_that_count() {
        let quota = |limit| Quota {
            limit,
            line: "the grant".into(),
            wanted: 1200,
            resource: Key::new("FSXFileSystem", "a", "new"),
        };
        let others = Usage::from([("FSXFileSystem/a/old".into(), 1200), ("FSXFileSystem/a/foreign".into(), 0)]);
        assert_eq!(quota(2400).check(&others), Ok(()));
        let message = quota(2399).check(&others).unwrap_err().message;
        assert!(message.contains(r#"such as ["old"], already have 1200 of the 2399"#), "{message}");
    }
}
