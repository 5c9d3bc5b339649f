//! Takes a step, and tells the inventory what came of it.

use fairlead_core::{Class, Error, Result};

use super::{entity::Entity, observed::Observed};
use crate::{
    api::Aws,
    region::{
        calls::{self, Call, Collection},
        inventory::Effect,
    },
};

pub enum Op {
    Create {
        call: Call,
        owner: String,
    },
    /// Made in order. The thing had this fingerprint before.
    Change {
        calls: Vec<Call>,
        before: String,
    },
    Delete {
        call: Call,
        owner: String,
    },
}

impl Op {
    /// Carries it out on the thing with this id. A creation has none, and gives what it has made.
    pub async fn perform<E: Entity>(self, api: &Aws, id: &str) -> Result<Option<Observed>> {
        match self {
            Self::Create { call, owner } => create::<E>(api, call, owner).await.map(Some),
            Self::Change { calls, before } => change(api, E::TABLE.collection, id, calls, before).await.map(|()| None),
            Self::Delete { call, owner } => delete(api, E::TABLE.collection, id, call, &owner).await.map(|()| None),
        }
    }
}

async fn create<E: Entity>(api: &Aws, call: Call, owner: String) -> Result<Observed> {
    let tags = calls::tags_in(&call.1["tags"]);
    let description = call.make(&api.client).await.inspect_err(|error| {
        // A call that got no answer may have made the thing, which then needs its share of the quota.
        if error.class != Class::Unavailable {
            api.reservations.release(&owner);
        }
    })?;
    let observed = Observed::new(E::TABLE.collection, description, tags, E::reshape);
    if observed.id().is_empty() {
        return Err(Error::unavailable("The reply to the creation names nothing. Check any proxy."));
    }
    api.inventory.note_write(E::TABLE.collection, observed.id(), Effect::Created(owner));
    Ok(observed)
}

async fn change(api: &Aws, collection: Collection, id: &str, calls: Vec<Call>, before: String) -> Result<()> {
    for call in calls {
        // A file system's root volume is changed under an id of its own.
        let volume = call.1["volumeId"].as_str().map(String::from);
        let outcome = call.make(&api.client).await;
        if let Some(volume) = volume {
            api.inventory.note_write(Collection::Volumes, &volume, Effect::Unknown);
        }
        api.inventory.note_write(collection, id, Effect::Unknown);
        outcome?;
    }
    api.inventory.note_write(collection, id, Effect::Changed(before));
    Ok(())
}

async fn delete(api: &Aws, collection: Collection, id: &str, call: Call, owner: &str) -> Result<()> {
    let outcome = call.make(&api.client).await;
    api.inventory.note_write(collection, id, Effect::Unknown);
    api.reservations.release(owner);
    match outcome {
        // What keeps a thing from being deleted is never the spec alone, and can end at any time.
        Err(error) if error.class == Class::Rejected => Err(Error::failed(error.message)),
        outcome => outcome.map(drop),
    }
}
