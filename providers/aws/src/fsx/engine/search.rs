//! Finds a thing that has no unique name, without ever taking one that may exist for absent.

use fairlead_core::{Class, Error, Mark, Place, Query, Reason, Result};
use serde_json::Value;

use super::desired::Desired;
use crate::{
    api::Aws,
    fsx::POLL,
    region::{attempt::Attempt, calls::Collection, inventory::Inventory},
};

/// The description of the thing, if it exists.
pub async fn find(api: &Aws, collection: Collection, query: &Query<'_, Desired>) -> Result<Option<Value>> {
    let (id, attempt) = (query.place.get(collection.id()), Attempt::read(query.notes));
    if let Err(error) = api.client.check_reach(query.place).await {
        let is_untouched = id.is_none() && attempt.is_none() && query.desired.is_none();
        return if is_untouched && error.class != Class::Unavailable { Ok(None) } else { Err(error) };
    }
    // Users can edit the memo, so wherever there is a spec, that says what is ours to look through.
    let place = query.desired.map_or(query.place, |desired| &desired.place);
    if let Some(id) = id {
        let thing =
            by_id(&api.inventory, collection, id, query, attempt.as_ref()).await?.filter(|thing| lies_at(place, thing));
        if thing.is_some() || place.get(collection.id()).is_some() {
            return Ok(thing);
        }
    }
    by_owner(&api.inventory, collection, place, query.mark, attempt.as_ref()).await
}

async fn by_id(
    inventory: &Inventory,
    collection: Collection,
    id: &str,
    query: &Query<'_, Desired>,
    attempt: Option<&Attempt>,
) -> Result<Option<Value>> {
    let is_recent = attempt.is_some_and(|attempt| attempt.may_be_hidden(query.now));
    let thing = match inventory.listed(collection, id).await? {
        // Nothing is destroyed on the word of a listing.
        Some(thing) if query.desired.is_some() || thing["lifecycle"] == "DELETING" => Some(thing),
        // New things come in crowds, and can wait for the next listing.
        None if is_recent && query.desired.is_some() => None,
        _ => inventory.fetch(collection, id).await?,
    };
    if thing.is_none() && is_recent { Err(creating(id)) } else { Ok(thing.filter(|it| it["lifecycle"] != "DELETED")) }
}

async fn by_owner(
    inventory: &Inventory,
    collection: Collection,
    place: &Place,
    ours: &Mark,
    attempt: Option<&Attempt>,
) -> Result<Option<Value>> {
    let listing = inventory.listing(collection).await?;
    let mut candidates = Vec::new();
    if collection.shows_tags() {
        let is_there = |(id, _): &&(String, Mark)| listing.things.get(id).is_some_and(|thing| lies_at(place, thing));
        candidates.extend(listing.marked.get(&ours.owner).into_iter().flatten().filter(is_there).cloned());
    } else {
        for (id, thing) in listing.things.iter().filter(|(_, thing)| lies_at(place, thing)) {
            let mark = inventory.mark(collection, thing, attempt.is_some()).await?;
            candidates.extend(mark.filter(|mark| mark.owner == ours.owner).map(|mark| (id.clone(), mark)));
        }
    }
    candidates.retain(|(_, mark)| mark.cluster == ours.cluster || !inventory.coexists_with(mark));
    candidates.sort_by_key(|(_, mark)| (mark.cluster != ours.cluster, mark.namespace != ours.namespace));

    for (id, _) in candidates {
        if let Some(thing) = inventory.fetch(collection, &id).await? {
            return Ok(Some(thing));
        }
    }
    if let Some(id) = inventory.newborn(&ours.owner, &listing) {
        let thing = inventory.fetch(collection, &id).await?.ok_or_else(|| creating(&id))?;
        return Ok(Some(thing).filter(|thing| lies_at(place, thing)));
    }
    match attempt {
        Some(attempt) if attempt.may_be_hidden(listing.began) => Err(Error::settling(
            Reason::Creating,
            POLL,
            "A call to create it got no answer. That is not repeated until AWS has had two minutes to list what it made.",
        )),
        _ => Ok(None),
    }
}

pub fn creating(id: &str) -> Error {
    Error::settling(Reason::Creating, POLL, format!("AWS is creating {id}."))
}

/// Whether a thing is in the file system and the storage virtual machine that a place names.
fn lies_at(place: &Place, thing: &Value) -> bool {
    let svm = thing.get(Collection::Svms.id()).unwrap_or(&thing["ontapConfiguration"][Collection::Svms.id()]);
    let parents = [(Collection::FileSystems, &thing[Collection::FileSystems.id()]), (Collection::Svms, svm)];
    parents.into_iter().all(|(parent, shown)| place.get(parent.id()).is_none_or(|id| shown == id))
}
