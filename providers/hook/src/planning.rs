//! Which verb is due. No I/O.

use std::{collections::BTreeMap, time::Duration};

use fairlead_core::{Action, Change, Error, Key, Mark, Plan, Reason, Result, Situation, Step, Thing, digest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::protocol::{Observed, Request, Write};

/// How often a thing that is settling is looked at.
const POLL: Duration = Duration::from_secs(2);

/// How long a service may take to show what it has made.
const LAG: Duration = Duration::from_mins(2);

type Op = (Write, Request);

#[derive(Clone)]
pub struct Desired {
    pub key: Key,
    pub uid: String,
    /// Without the fields that every kind has.
    pub spec: Value,
    /// The id in the status, which outlives a memo that `kubectl replace` has dropped.
    pub shown_id: Option<String>,
    pub immutable: Vec<String>,
    pub was_ready: bool,
}

/// What the memo holds.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The values of the immutable fields, as the thing was made with them.
    pinned: BTreeMap<String, Value>,
    /// The fields that the service was last sent. It alone knows their defaults, so it has to hear of a removal.
    declared: Vec<String>,
    /// How many things have been made and seen. It tells a repeated creation from the next one.
    lives: u32,
    /// When a creation was last sent, until the thing has been seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    attempted_at: Option<Timestamp>,
    /// Whether the service has answered that one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_taken: bool,
}

impl Desired {
    pub fn request(&self, mark: &Mark, idempotency_key: &str) -> Request {
        let (name, namespace) = (self.key.name().into(), self.key.namespace().into());
        Request {
            name,
            namespace,
            spec: self.spec.clone(),
            mark: mark.entries(),
            idempotency_key: idempotency_key.into(),
            id: None,
        }
    }

    fn notes(&self, id: Option<String>, lives: u32, attempted_at: Option<Timestamp>) -> Value {
        let pinned = self.immutable.iter().map(|path| (path.clone(), at(&self.spec, path).clone())).collect();
        json!(Notes {
            id,
            pinned,
            declared: leaves(&self.spec).into_keys().collect(),
            lives,
            attempted_at,
            is_taken: false
        })
    }
}

impl Notes {
    /// Waits if a thing that does not show may yet do so. A creation that got no answer is repeated, under its key.
    pub fn await_creation(&self, now: Timestamp, is_wanted: bool) -> Result<()> {
        let is_recent =
            self.attempted_at.is_some_and(|then| now.duration_since(then).as_secs_f64() < LAG.as_secs_f64());
        if is_recent && (self.is_taken || !is_wanted) {
            let reason = if is_wanted { Reason::Creating } else { Reason::Deleting };
            return Err(Error::settling(
                reason,
                POLL,
                "The hook was asked to create the thing, and does not show it yet.",
            ));
        }
        Ok(())
    }

    /// A spec with its immutable fields as they were.
    pub fn pin(&self, spec: &Value) -> Value {
        let mut spec = spec.clone();
        for (path, value) in &self.pinned {
            if at(&spec, path) != value {
                put(&mut spec, path, value);
            }
        }
        spec
    }
}

pub fn at<'a>(document: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(document, |above, name| &above[name])
}

fn put(document: &mut Value, path: &str, value: &Value) {
    let Some(fields) = document.as_object_mut() else { return };
    match path.split_once('.') {
        Some((name, rest)) => put(fields.entry(name).or_insert(json!({})), rest, value),
        None if value.is_null() => drop(fields.remove(path)),
        None => drop(fields.insert(path.into(), value.clone())),
    }
}

/// The values in a document that are no maps, by their paths.
fn leaves(document: &Value) -> BTreeMap<String, &Value> {
    let mut found = BTreeMap::new();
    for (name, value) in document.as_object().into_iter().flatten() {
        match value {
            Value::Object(_) => {
                found.extend(leaves(value).into_iter().map(|(path, leaf)| (format!("{name}.{path}"), leaf)));
            }
            _ => drop(found.insert(name.clone(), value)),
        }
    }
    found
}

/// Whether a service shows what was declared. It may add to maps, and reorder lists.
fn shows(actual: &Value, declared: &Value) -> bool {
    match (actual, declared) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, value)| shows(&actual[name], value)),
        (Value::Array(actual), Value::Array(items)) => actual.len() == items.len() && pair_up(actual, items),
        (Value::Null, Value::Array(items)) => items.is_empty(),
        (Value::Number(actual), Value::Number(declared)) if actual.is_f64() || declared.is_f64() => {
            actual.as_f64() == declared.as_f64()
        }
        _ => actual == declared,
    }
}

/// Whether each declared item is shown by an actual one of its own. One may show several, so an item that finds none
/// free has those before it move on to others.
fn pair_up(actual: &[Value], declared: &[Value]) -> bool {
    // For each actual item, the declared one that it stands for.
    let mut holders: Vec<Option<usize>> = vec![None; actual.len()];
    (0..declared.len()).all(|first| {
        // Declared items that could move, each with its place and the entry of the one that wants that.
        let (mut movers, mut is_asked) = (vec![(first, None)], vec![false; actual.len()]);
        for next in 0.. {
            let Some(&(item, _)) = movers.get(next) else { break };
            let fits = |place: &usize| shows(&actual[*place], &declared[item]);
            if let Some(free) = (0..actual.len()).filter(|place| holders[*place].is_none()).find(fits) {
                let mut step = Some((free, next));
                while let Some((place, mover)) = step {
                    (holders[place], step) = (Some(movers[mover].0), movers[mover].1);
                }
                return true;
            }
            for (place, holder) in holders.iter().enumerate().filter_map(|(place, it)| Some((place, (*it)?))) {
                if !is_asked[place] && fits(&place) {
                    is_asked[place] = true;
                    movers.push((holder, Some((place, next))));
                }
            }
        }
        false
    })
}

pub fn creation(noun: &str, desired: &Desired, situation: Situation<'_>) -> Plan<Op> {
    let lives = Notes::deserialize(situation.notes).unwrap_or_default().lives;
    let changes =
        leaves(&desired.spec).into_iter().map(|(path, value)| Change::new(path, &Value::Null, value)).collect();
    let Some(mark) = situation.mark else { return Vec::new().into() };
    let request = desired.request(mark, &digest(&format!("{} {} {lives}", mark.owner, desired.uid)));
    let step = Step::new(Action::Create, noun, changes, (Write::Create, request));
    vec![Step { notes: Some(desired.notes(None, lives, Some(situation.now))), ..step }].into()
}

pub fn update(noun: &str, desired: &Desired, observed: &Observed, situation: Situation<'_>) -> Result<Plan<Op>> {
    let (notes, state) = (Notes::deserialize(situation.notes).unwrap_or_default(), &observed.found.state);
    for path in desired.immutable.iter().filter(|_| situation.mark.is_some()) {
        let (new, shown) = (at(&desired.spec, path), at(state, path));
        let old = notes.pinned.get(path).filter(|_| observed.request.spec != desired.spec).unwrap_or(shown);
        let is_as_shown = !new.is_null() && shows(shown, new);
        if old != new && !is_as_shown && (observed.request.spec != desired.spec || !new.is_null() && !shown.is_null()) {
            return Err(Error::immutable(format!(
                "spec.{path} would change from {old} to {new}, which needs a new {noun}. Put the field back, or declare \
                 the new one in a resource of its own."
            )));
        }
    }
    let lives = notes.lives + u32::from(notes.attempted_at.is_some());
    if observed.found.settling == Some(true) {
        let (id, reason) =
            (observed.request.id.clone(), if desired.was_ready { Reason::Updating } else { Reason::Creating });
        let known = if observed.found.exists {
            Notes { id, lives, attempted_at: None, ..notes }
        } else {
            Notes { id, is_taken: true, ..notes }
        };
        let wait = Error::settling(reason, POLL, format!("The hook says that the {noun} is settling."));
        return Ok(Plan { notes: Some(json!(known)), ..Plan::blocked(wait) });
    }

    let (wanted, actual) = (leaves(&desired.spec), leaves(state));
    let now = |path: &str| actual.get(path).copied().unwrap_or(&Value::Null);
    let differing = wanted.iter().filter(|(path, value)| !shows(now(path), value));
    let mut changes: Vec<Change> = differing.map(|(path, value)| Change::new(path, now(path), value)).collect();
    let removed = notes.declared.iter().filter(|path| !wanted.contains_key(*path) && !observed.is_fresh);
    changes.extend(removed.map(|path| Change::new(path, now(path), &Value::Null)));
    let mark = situation.mark.filter(|mark| observed.mark().as_ref() != Some(mark));
    changes.extend(mark.map(|mark| remarking(observed, mark)));
    if changes.is_empty() {
        return Ok(Plan { notes: Some(desired.notes(observed.request.id.clone(), lives, None)), ..Vec::new().into() });
    }
    let mut request = Request { spec: desired.spec.clone(), ..observed.request.clone() };
    request.mark = situation.mark.map(Mark::entries).unwrap_or_default();
    Ok(vec![step(Action::Update, noun, changes, Write::Update, request)].into())
}

pub fn deletion(noun: &str, observed: &Observed) -> Plan<Op> {
    if observed.found.settling == Some(true) {
        return Plan::blocked(Error::settling(
            Reason::Deleting,
            POLL,
            format!("The hook says that the {noun} is settling."),
        ));
    }
    // It has shown, so its absence from now on is final.
    let notes = json!(Notes { attempted_at: None, ..Notes::deserialize(&observed.notes).unwrap_or_default() });
    let notes = observed.notes.get("attemptedAt").map(|_| notes);
    vec![Step { notes, ..step(Action::Delete, noun, Vec::new(), Write::Delete, observed.request.clone()) }].into()
}

pub fn handover(noun: &str, observed: &Observed, heir: &Mark) -> Plan<Op> {
    let request = Request { mark: heir.entries(), ..observed.request.clone() };
    vec![step(Action::Update, noun, vec![remarking(observed, heir)], Write::Update, request)].into()
}

fn remarking(observed: &Observed, mark: &Mark) -> Change {
    Change::new(format!("{}owner", Mark::PREFIX), &json!(observed.mark().map(|it| it.owner)), &json!(mark.owner))
}

/// An update or a deletion can be repeated whatever its key, so each gets a new one.
fn step(action: Action, noun: &str, changes: Vec<Change>, write: Write, mut request: Request) -> Step<Op> {
    request.idempotency_key = digest(&format!("{} {action:?}", request.idempotency_key));
    Step::new(action, noun, changes, (write, request))
}

#[cfg(test)]
mod tests {
    use fairlead_core::Place;
    use fairlead_fuzz::{mutated, seeded};
    use proptest::{
        collection::{btree_map, vec},
        prelude::*,
    };

    use super::*;

    fn desired() -> Desired {
        let spec =
            json!({"host": "a", "ttl": 1, "zone": {"name": "b"}, "rules": [{"port": 1}, {"port": 1, "to": "c"}]});
        let (key, immutable) = (Key::new("Record", "shop", "a"), vec!["host".into(), "zone.name".into()]);
        Desired { key, uid: "uid".into(), spec, shown_id: None, immutable, was_ready: true }
    }

    fn mark() -> Mark {
        Mark::new(&desired().key, "cluster", "namespace")
    }

    fn observation() -> Value {
        json!({"exists": true, "id": "1", "mark": mark().entries(), "state": desired().spec, "settling": false, "outputs": {"a": "b"}})
    }

    /// What is planned after this reply to `observe`, if that can be read.
    fn plan(reply: Value) -> Option<Result<Plan<Op>>> {
        let (desired, mark) = (desired(), mark());
        let observed = Observed::new("a", desired.request(&mark, "key"), serde_json::from_value(reply).ok()?);
        let place = &Place::on(&desired.key);
        let situation = Situation { mark: Some(&mark), place, notes: &Value::Null, now: Timestamp::UNIX_EPOCH };
        Some(update("Record", &desired, &observed, situation))
    }

    #[test]
    fn a_list_in_another_order_needs_no_update_even_if_one_item_has_all_of_another() {
        let mut reply = observation();
        reply["state"]["rules"].as_array_mut().unwrap().reverse();
        assert!(plan(reply).unwrap().unwrap().steps.is_empty());
    }

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn whatever_a_service_shows_it_is_sent_the_spec_and_the_mark_unless_it_has_them(reply in mutated(observation(), &["a", "c"])) {
            let Some(Ok(plan)) = plan(reply.clone()) else { return Ok(()) };
            let is_right = shows(&reply["state"], &desired().spec) && shows(&reply["mark"], &json!(mark().entries()));
            prop_assert_eq!(plan.steps.is_empty(), is_right || reply["settling"] == true);
            for Step { op: (write, request), .. } in plan.steps {
                prop_assert!(write == Write::Update && request.spec == desired().spec && request.mark == mark().entries());
            }
        }

        #[test]
        fn a_list_is_shown_in_any_order_and_with_further_fields_but_not_with_an_item_changed(
            (declared, mut shown) in vec(btree_map("[ab]", 0..2, 0..3), 1..6)
                .prop_flat_map(|items| (Just(items.clone()), Just(items).prop_shuffle())),
        ) {
            shown[0].insert("further".into(), 0);
            prop_assert!(shows(&json!(shown), &json!(declared)));
            shown[0].clear();
            prop_assert!(declared.iter().any(BTreeMap::is_empty) || !shows(&json!(shown), &json!(declared)));
        }
    }
}
