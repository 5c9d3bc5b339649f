//! One listing of each collection serves the polls of all resources on a connection.
//!
//! A listing is believed only for a thing that we have not written since it began, and never about absence.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use fairlead_core::{Mark, Result, Strings};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    LAG,
    calls::{self, Collection},
    fields,
};
use crate::{client::Client, tags};

/// A listing is kept this long for each of its pages, so polls cost at most 15 calls a minute.
const AGE_PER_PAGE: Duration = Duration::from_secs(4);
const LEAST_AGE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Listing {
    pub began: Timestamp,
    expires: Timestamp,
    /// The descriptions, by id.
    pub things: BTreeMap<String, Value>,
    /// The id and the mark of each thing whose description shows one, by the owner in that.
    pub marked: BTreeMap<String, Vec<(String, Mark)>>,
}

impl Listing {
    fn new(things: BTreeMap<String, Value>, began: Timestamp, lifetime: Duration) -> Self {
        let mut marked: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, thing) in &things {
            if let Some(mark) = tags::read_mark(&calls::tags_in(&thing["tags"])) {
                marked.entry(mark.owner.clone()).or_default().push((id.clone(), mark));
            }
        }
        Self { began, expires: Timestamp::now() + lifetime, things, marked }
    }
}

pub struct Inventory {
    client: Arc<Client>,
    /// Clusters whose things are none of ours, although their owners have our resources' names.
    coexist_with: Vec<String>,
    greatest_age: Duration,
    /// Each is held while it is renewed, so that all callers wait for the one listing.
    listings: [tokio::sync::Mutex<Arc<Listing>>; 5],
    /// Our latest write to each thing, while reads may still be behind it.
    writes: Mutex<HashMap<String, Written>>,
    /// The marks of things whose descriptions have no tags, as they were last read.
    marks: Mutex<HashMap<(Collection, String), Option<Mark>>>,
}

struct Written {
    at: Timestamp,
    effect: Effect,
}

/// What a write is known to have done.
pub enum Effect {
    Unknown,
    /// It made the thing for this owner.
    Created(String),
    /// It changed the thing, which had this fingerprint.
    Changed(String),
}

impl Inventory {
    pub fn new(client: Arc<Client>, drift_interval: Duration, coexist_with: Vec<String>) -> Self {
        let (listings, writes, marks) = Default::default();
        Self { client, coexist_with, greatest_age: drift_interval / 2, listings, writes, marks }
    }

    /// Whether this is the mark of a cluster that has storage of its own beside ours.
    pub fn coexists_with(&self, mark: &Mark) -> bool {
        self.coexist_with.contains(&mark.cluster)
    }

    /// The shared listing, renewed if it has expired.
    pub async fn listing(&self, collection: Collection) -> Result<Arc<Listing>> {
        let mut current = self.listings[collection as usize].lock().await;
        let began = Timestamp::now();
        if (current.began..current.expires).contains(&began) {
            return Ok(current.clone());
        }
        let (mut things, mut token, mut age) = (BTreeMap::new(), None, Duration::ZERO);
        while age.is_zero() || token.is_some() {
            let page;
            (page, token) = collection.page(&self.client, None, token).await?;
            things.extend(page.into_iter().map(|thing| (fields::text(&thing, collection.id()).to_owned(), thing)));
            age += AGE_PER_PAGE;
        }
        *current = Arc::new(Listing::new(things, began, age.max(LEAST_AGE).min(self.greatest_age)));
        self.catch_up(collection, &current);
        Ok(current.clone())
    }

    /// Forgets what a new listing has overtaken.
    fn catch_up(&self, collection: Collection, listing: &Listing) {
        self.marks.lock().retain(|(of, id), _| *of != collection || listing.things.contains_key(id));
        self.writes.lock().retain(|id, write| {
            // What has been listed once is new no longer, and can be missed only by vanishing.
            if matches!(write.effect, Effect::Created(_)) && listing.things.contains_key(id) {
                write.effect = Effect::Unknown;
            }
            write.at + LAG + self.greatest_age > listing.began
        });
    }

    /// A thing as the shared listing has it, unless we have written it since.
    pub async fn listed(&self, collection: Collection, id: &str) -> Result<Option<Value>> {
        let listing = self.listing(collection).await?;
        let is_current = self.writes.lock().get(id).is_none_or(|write| write.at < listing.began);
        Ok(listing.things.get(id).filter(|_| is_current).cloned())
    }

    /// A thing as it is now.
    pub async fn fetch(&self, collection: Collection, id: &str) -> Result<Option<Value>> {
        let (things, _) = collection.page(&self.client, Some(id), None).await?;
        Ok(things.into_iter().find(|thing| thing[collection.id()] == id && thing["lifecycle"] != "DELETED"))
    }

    /// The tags of a thing, from its description if that shows them.
    pub async fn tags(&self, collection: Collection, thing: &Value) -> Result<Strings> {
        if collection.shows_tags() { Ok(calls::tags_in(&thing["tags"])) } else { self.fetch_tags(thing).await }
    }

    async fn fetch_tags(&self, thing: &Value) -> Result<Strings> {
        calls::list_tags(&self.client, fields::text(thing, "resourceARN")).await
    }

    /// The mark of a listed thing that shows no tags, good enough to search by. Tags can show later than their thing
    /// does, so a search that is `in_doubt` reads again those that had none.
    pub async fn mark(&self, collection: Collection, thing: &Value, in_doubt: bool) -> Result<Option<Mark>> {
        let key = (collection, fields::text(thing, collection.id()).to_owned());
        if let Some(mark) = self.marks.lock().get(&key).filter(|mark| mark.is_some() || !in_doubt) {
            return Ok(mark.clone());
        }
        let mark = tags::read_mark(&self.fetch_tags(thing).await?);
        self.marks.lock().insert(key, mark.clone());
        Ok(mark)
    }

    pub fn note_write(&self, collection: Collection, id: &str, effect: Effect) {
        self.marks.lock().remove(&(collection, id.into()));
        self.writes.lock().insert(id.into(), Written { at: Timestamp::now(), effect });
    }

    /// What we have made for this owner too lately for a listing to show it.
    pub fn newborn(&self, owner: &str, listing: &Listing) -> Option<String> {
        let is_it = |(id, write): &(&String, &Written)| {
            matches!(&write.effect, Effect::Created(it) if it == owner)
                && write.at + LAG > listing.began
                && !listing.things.contains_key(*id)
        };
        self.writes.lock().iter().find(is_it).map(|(id, _)| id.clone())
    }

    /// Whether a thing still looks as it did before a change that AWS has accepted.
    pub fn is_behind(&self, id: &str, fingerprint: impl FnOnce() -> String) -> bool {
        let mut writes = self.writes.lock();
        let Some(Written { at, effect }) = writes.get_mut(id) else { return false };
        let Effect::Changed(before) = effect else { return false };
        let behind = *at + LAG > Timestamp::now() && *before == fingerprint();
        if !behind {
            *effect = Effect::Unknown;
        }
        behind
    }
}
