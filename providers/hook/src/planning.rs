//! Which verb is due. No I/O.

use fairlead_core::{
    Action, Change, Error, Key, Mark, Plan, Reason, Result, Situation, Step, Thing, digest,
    json::{at, leaves},
};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    document::shows,
    notes::{Notes, POLL},
    protocol::{Observed, Request, Write},
};

pub type Op = (Write, Request);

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

pub fn creation(noun: &str, desired: &Desired, situation: Situation<'_>) -> Plan<Op> {
    let lives = Notes::read(situation.notes).lives;
    let changes =
        leaves(&desired.spec).into_iter().map(|(path, value)| Change::new(path, &Value::Null, value)).collect();
    let Some(mark) = situation.mark else { return Vec::new().into() };
    let request = desired.request(mark, &digest(&format!("{} {} {lives}", mark.owner, desired.uid)));
    let step = Step::new(Action::Create, noun, changes, (Write::Create, request));
    vec![Step { notes: Some(desired.notes(None, lives, Some(situation.now))), ..step }].into()
}

pub fn update(noun: &str, desired: &Desired, observed: &Observed, situation: Situation<'_>) -> Result<Plan<Op>> {
    let (notes, id) = (Notes::read(situation.notes), observed.request.id.clone());
    if situation.mark.is_some() {
        check_immutable(noun, desired, observed, &notes)?;
    }
    let lives = notes.lives + u32::from(notes.attempted_at.is_some());
    if observed.found.settling == Some(true) {
        let known = if observed.found.exists {
            Notes { id, lives, attempted_at: None, ..notes }
        } else {
            Notes { id, is_taken: true, ..notes }
        };
        let reason = if desired.was_ready { Reason::Updating } else { Reason::Creating };
        return Ok(Plan { notes: Some(json!(known)), ..settling(noun, reason) });
    }

    let mut changes = differences(desired, observed, &notes);
    let mark = situation.mark.filter(|mark| observed.mark().as_ref() != Some(mark));
    changes.extend(mark.map(|mark| remarking(observed, mark)));
    if changes.is_empty() {
        return Ok(Plan { notes: Some(desired.notes(id, lives, None)), ..Vec::new().into() });
    }
    let mark = situation.mark.map(Mark::entries).unwrap_or_default();
    let request = Request { spec: desired.spec.clone(), mark, ..observed.request.clone() };
    Ok(vec![step(Action::Update, noun, changes, Write::Update, request)].into())
}

/// Refuses a spec whose immutable fields are no longer those of its thing.
fn check_immutable(noun: &str, desired: &Desired, observed: &Observed, notes: &Notes) -> Result<()> {
    // The thing was found with the fields as they were pinned, and the spec has others now.
    let is_edited = observed.request.spec != desired.spec;
    for path in &desired.immutable {
        let (new, shown) = (at(&desired.spec, path), at(&observed.found.state, path));
        let old = notes.pinned.get(path).filter(|_| is_edited).unwrap_or(shown);
        let is_as_shown = !new.is_null() && shows(shown, new);
        if old != new && !is_as_shown && (is_edited || !new.is_null() && !shown.is_null()) {
            return Err(Error::immutable(format!(
                "spec.{path} would change from {old} to {new}, which needs a new {noun}. Put the field back, or declare \
                 the new one in a resource of its own."
            )));
        }
    }
    Ok(())
}

/// The fields that the service does not show as declared, and those of whose removal it has yet to hear.
fn differences(desired: &Desired, observed: &Observed, notes: &Notes) -> Vec<Change> {
    let (wanted, actual) = (leaves(&desired.spec), leaves(&observed.found.state));
    let now = |path: &str| actual.get(path).copied().unwrap_or(&Value::Null);
    let differing = wanted.iter().filter(|(path, value)| !shows(now(path), value));
    let mut changes: Vec<Change> = differing.map(|(path, value)| Change::new(path, now(path), value)).collect();
    let removed = notes.declared.iter().filter(|path| !wanted.contains_key(*path) && !observed.is_fresh);
    changes.extend(removed.map(|path| Change::new(path, now(path), &Value::Null)));
    changes
}

pub fn deletion(noun: &str, observed: &Observed) -> Plan<Op> {
    if observed.found.settling == Some(true) {
        return settling(noun, Reason::Deleting);
    }
    // It has shown, so its absence from now on is final.
    let notes = json!(Notes { attempted_at: None, ..Notes::read(&observed.notes) });
    let notes = observed.notes.get("attemptedAt").map(|_| notes);
    vec![Step { notes, ..step(Action::Delete, noun, Vec::new(), Write::Delete, observed.request.clone()) }].into()
}

pub fn handover(noun: &str, observed: &Observed, heir: &Mark) -> Plan<Op> {
    let request = Request { mark: heir.entries(), ..observed.request.clone() };
    vec![step(Action::Update, noun, vec![remarking(observed, heir)], Write::Update, request)].into()
}

fn settling(noun: &str, reason: Reason) -> Plan<Op> {
    Plan::blocked(Error::settling(reason, POLL, format!("The hook says that the {noun} is settling.")))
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
    use proptest::prelude::*;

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
        let situation = Situation {
            mark: Some(&mark),
            place,
            ground: &Value::Null,
            notes: &Value::Null,
            now: Timestamp::UNIX_EPOCH,
        };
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
    }
}
