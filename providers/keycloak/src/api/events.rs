//! The admin events of the realms that keep them, without those of our own writes.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::{Duration, Instant},
};

use fairlead_core::{Class, InUse, Place, Result};
use parking_lot::Mutex;
use serde::Deserialize;

use super::{Admin, Path};

/// How many realms one round reads. More take turns.
const REALMS_PER_ROUND: usize = 12;
const PAGE_SIZE: usize = 500;
/// An event gets its time before it is committed, so it can turn up behind later ones.
const OVERLAP_MS: i64 = 5000;
/// A write that no event has matched by then had none.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(default)]
    id: String,
    time: i64,
    /// CREATE, UPDATE, DELETE or ACTION.
    #[serde(default)]
    pub operation_type: String,
    /// The path below the realm, such as `clients/<id>/roles`.
    #[serde(default)]
    resource_path: String,
}

impl Event {
    pub fn segments(&self) -> Vec<&str> {
        self.resource_path.split('/').filter(|segment| !segment.is_empty()).collect()
    }
}

#[derive(Default)]
pub struct Feeds(Mutex<State>);

#[derive(Default)]
struct State {
    /// The realms that are followed, in the order of their next turns.
    turns: VecDeque<Place>,
    /// By the name of the realm.
    cursors: HashMap<String, Cursor>,
}

#[derive(Default)]
struct Cursor {
    /// By the server's clock, in milliseconds. Nothing until the newest event has been read.
    from: Option<i64>,
    seen: HashSet<String>,
    /// The paths that we have written, and when. Each excuses one event, so that a person who uses our account is
    /// noticed too.
    own: HashMap<String, Vec<Instant>>,
}

impl Feeds {
    /// Starts or stops following the realm at `place`.
    pub fn follow(&self, place: &Place, has_events: bool) {
        let State { turns, cursors } = &mut *self.0.lock();
        if !has_events && cursors.remove(place.name()).is_some() {
            turns.retain(|other| other != place);
        } else if has_events && !cursors.contains_key(place.name()) {
            cursors.insert(place.name().into(), Cursor::default());
            turns.push_front(place.clone());
        }
    }

    /// Has one event of a write to `path` pass as ours.
    pub(super) fn expect(&self, path: &Path) {
        self.with_own(path, |writes| writes.push(Instant::now()));
    }

    /// Takes that back, for a write that has failed.
    pub(super) fn withdraw(&self, path: &Path) {
        self.with_own(path, |writes| _ = writes.pop());
    }

    fn with_own(&self, path: &Path, change: impl FnOnce(&mut Vec<Instant>)) {
        let [_, _, realm, below @ ..] = &path.segments[..] else { return };
        if let Some(cursor) = self.0.lock().cursors.get_mut(realm) {
            change(cursor.own.entry(below.join("/")).or_default());
        }
    }

    /// The new events of the realms whose turn it is.
    pub async fn round(&self, api: &Admin, in_use: &InUse<'_>) -> Vec<(Place, Event)> {
        let due: Vec<Place> = {
            let turns = &mut self.0.lock().turns;
            let count = turns.len().min(REALMS_PER_ROUND);
            turns.rotate_left(count);
            turns.iter().rev().take(count).cloned().collect()
        };
        let mut events = Vec::new();
        for realm in due {
            match self.read(api, realm.name()).await {
                Ok(new) => events.extend(new.into_iter().map(|event| (realm.clone(), event))),
                Err(error) if error.class == Class::Failed => {
                    tracing::warn!(realm = realm.name(), %error, "cannot read admin events; that needs the role view-events");
                    self.follow(&realm, false);
                }
                Err(_) => break,
            }
            if !in_use(&realm) {
                self.follow(&realm, false);
            }
        }
        events
    }

    async fn read(&self, api: &Admin, realm: &str) -> Result<Vec<Event>> {
        let path = Path::realm(realm).join(&["admin-events"]);
        let known = self.0.lock().cursors.get(realm).and_then(|cursor| cursor.from);
        let from = match known {
            Some(from) => from,
            None => api
                .get::<Vec<Event>>(&path.clone().with("max", "1"))
                .await?
                .first()
                .map_or(0, |it| it.time - OVERLAP_MS),
        };
        let page = path.with("dateFrom", from.to_string()).with("direction", "asc").with("max", PAGE_SIZE.to_string());
        let events = api.get(&page).await?;
        Ok(self.0.lock().cursors.get_mut(realm).map(|cursor| cursor.advance(from, events)).unwrap_or_default())
    }
}

impl Cursor {
    /// Moves past a page that was read `from` a time, and gives what on it is news.
    fn advance(&mut self, from: i64, mut events: Vec<Event>) -> Vec<Event> {
        // With a full page, an overlap would have us read the same one for ever.
        let overlap = if events.len() < PAGE_SIZE { OVERLAP_MS } else { 0 };
        self.from = Some(events.last().map_or(from, |newest| from.max(newest.time - overlap)));
        let seen = std::mem::replace(&mut self.seen, events.iter().map(|event| event.id.clone()).collect());
        self.own.retain(|_, writes| {
            writes.retain(|at| at.elapsed() < PATIENCE);
            !writes.is_empty()
        });
        let mut is_ours = |event: &Event| {
            let segments = event.segments();
            // A creation is posted to a collection, and its event names what was made.
            let collection = segments.split_last().map(|it| it.1).filter(|_| event.operation_type == "CREATE");
            let mut paths = [&segments[..]].into_iter().chain(collection);
            paths.any(|path| self.own.get_mut(&path.join("/")).and_then(Vec::pop).is_some())
        };
        events.retain(|event| !seen.contains(&event.id) && !is_ours(event));
        events
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_news_once_even_if_it_is_late_and_a_write_of_ours_excuses_only_one() {
        let page = |ids: &[i64]| {
            ids.iter()
                .map(|id| Event {
                    id: id.to_string(),
                    time: 9000 + id,
                    operation_type: String::new(),
                    resource_path: "clients//a".into(),
                })
                .collect()
        };
        let mut cursor = Cursor { own: [("clients/a".into(), vec![Instant::now()])].into(), ..Cursor::default() };
        let mut news = |ids| cursor.advance(0, page(ids)).into_iter().map(|event| event.id).collect::<Vec<_>>();
        assert_eq!(news(&[1, 3]), ["3"]);
        assert_eq!(news(&[1, 2, 3, 4]), ["2", "4"]);
        assert_eq!(cursor.from, Some(4004));
    }

    #[test]
    fn a_post_to_a_collection_excuses_one_creation_in_it_and_no_other_change() {
        let event = |(id, operation): (&str, &str)| Event {
            id: id.into(),
            time: 0,
            operation_type: operation.into(),
            resource_path: format!("clients/{id}"),
        };
        let mut cursor = Cursor { own: [("clients".into(), vec![Instant::now()])].into(), ..Cursor::default() };
        let news = cursor.advance(0, [("a", "UPDATE"), ("b", "CREATE"), ("c", "CREATE")].map(event).into());
        assert_eq!(news.into_iter().map(|event| event.id).collect::<Vec<_>>(), ["a", "c"]);
    }
}
