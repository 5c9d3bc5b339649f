//! A tenant's limit on storage.
//!
//! Usage is what AWS lists under the namespace's marks, so retained storage counts. Listings lag and passes run
//! side by side, so storage is also reserved before it is asked for.

use std::{
    collections::{BTreeMap, HashMap},
    time::Instant,
};

use fairlead_core::{Error, Result};
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    LAG,
    calls::{self, Collection},
    engine::Updates,
    fields,
};
use crate::{api::Aws, tags};

/// GiB, by the owner in a mark.
pub type Usage = BTreeMap<String, u64>;

pub struct Quota {
    pub limit: u64,
    /// Where the limit is set, for messages.
    pub line: String,
    /// What the resource asks for.
    pub wanted: u64,
    /// What other resources' memos say that they are creating. Unlike reservations, these outlive the operator.
    pub under_way: Usage,
}

#[derive(Default)]
pub struct Reservations(Mutex<HashMap<String, (u64, Instant)>>);

impl Reservations {
    pub fn release(&self, owner: &str) {
        self.0.lock().remove(owner);
    }
}

impl Quota {
    /// Reserves what `owner` wants, if its namespace has room for that.
    pub async fn reserve(&self, api: &Aws, owner: &str) -> Result<()> {
        let listing = api.shared.inventory.listing(api, Collection::FileSystems).await?;
        let mut usage = Usage::new();
        for thing in listing.things.values() {
            let mark = tags::read_mark(&calls::tags_in(&thing["tags"]));
            if let Some(mark) = mark.filter(|mark| !api.shared.coexist_with.contains(&mark.cluster)) {
                *usage.entry(mark.owner).or_default() += capacity(thing);
            }
        }

        let mut reservations = api.shared.reservations.0.lock();
        reservations.retain(|_, (_, since)| since.elapsed() < LAG * 2);
        let reserved = reservations.iter().map(|(owner, (size, _))| (owner, size));
        for (owner, size) in reserved.chain(&self.under_way) {
            let used = usage.entry(owner.clone()).or_default();
            *used = (*used).max(*size);
        }
        let namespace = |owner: &'_ str| owner.split('/').nth(1).map(String::from);
        let is_neighbour = |other: &String| other != owner && namespace(other) == namespace(owner);
        let used: u64 = usage.iter().filter(|(other, _)| is_neighbour(other)).map(|(_, size)| size).sum();
        if used + self.wanted > self.limit {
            return Err(Error::forbidden(format!(
                "spec.storageCapacity is {} GiB, but this namespace's other file systems, retained ones included, \
                 already have {used} of the {} in {}. Ask for less, delete one, or have that raised.",
                self.wanted, self.limit, self.line
            )));
        }
        reservations.insert(owner.into(), (self.wanted, Instant::now()));
        Ok(())
    }
}

/// What a file system has, or is growing to.
pub fn capacity(file_system: &Value) -> u64 {
    let updates = Updates::of(file_system, |_| ());
    let targets = updates.under_way().filter_map(|update| update.target.get("storageCapacity"));
    targets.chain([fields::get(file_system, "storageCapacity")]).filter_map(Value::as_u64).max().unwrap_or(0)
}
