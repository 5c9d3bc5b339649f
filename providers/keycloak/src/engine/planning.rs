//! From the desired and the observed object to steps. Pure.

use fairlead_core::{Action, Change, Error, Mark, Plan, Result, Step, Thing, Wait};
use serde_json::{Value, json};

use super::{Desired, Draft, Entity, Observed, Op, Record, fields, links};

pub fn creation<E: Entity>(desired: &Desired<E::Context>, mark: Option<&Mark>) -> Plan<Op> {
    let (table, nothing) = (&E::TABLE, Record::default());
    let mut body = (table.defaults)(&json!(desired.fields)).clone();
    if let Value::Object(defaults) = &mut body {
        defaults.retain(|name, value| !value.is_null() && *value != "" && !table.recent.contains(&name.as_str()));
    }
    body[table.key] = desired.place.name().into();

    let mut draft = Draft::new(table, &Value::Null, body, &nothing);
    overlay::<E>(&mut draft, desired, true);
    let mut changes = std::mem::take(&mut draft.changes);
    changes.extend(desired.links.iter().map(|(field, wish)| Change::new(*field, &Value::Null, &wish.show())));
    mark.inspect(|mark| draft.set_mark(mark));
    draft.set_record();

    let op = Op::Create { payload: draft.finish().1, verbatim: desired.verbatim };
    let step = Step::new(Action::Create, target::<E>(desired.place.name()), changes, op);
    vec![Step { exclusion: table.exclusion, ..step }].into()
}

pub fn update<E: Entity>(desired: &Desired<E::Context>, observed: &Observed, mark: Option<&Mark>) -> Result<Plan<Op>> {
    let (table, current) = (&E::TABLE, &observed.body);
    // What an earlier owner declared is nothing to an adopter, who changes only what it declares itself.
    let continues = observed
        .mark()
        .zip(mark)
        .is_some_and(|(old, new)| (old.owner, old.adopted) == (new.owner.clone(), new.adopted));
    let former = if continues { Record::of(current) } else { Record::default() };

    let mut draft = Draft::new(table, current, current.clone(), &former);
    overlay::<E>(&mut draft, desired, mark.is_some_and(|mark| !mark.adopted));
    if let Some(change) = draft.changes.iter().find(|change| table.fixed.contains(&&*change.field)) {
        let [from, to] = [&change.from, &change.to].map(|value| value.as_deref().unwrap_or("none"));
        return Err(Error::immutable(format!(
            "spec.{} cannot change from {from} to {to}, which needs a new {}. Put it back, or declare a new one.",
            change.field,
            E::INFO.noun
        )));
    }
    if let Err(error) = links::require_essentials(table.links, &desired.links, &observed.links) {
        // An adopter must not be given the outputs before its mark is on the object.
        return if continues || mark.is_none() { Ok(Plan::blocked(error)) } else { Err(error) };
    }

    let address = table.address(current);
    let link_steps = links::plan(table.links, &desired.links, &observed.links, &former, &address);
    if !link_steps.is_empty() {
        // The record outlives what it describes, so that a pass that stops halfway is finished by the next.
        links::keep_former(table.links, &former, &mut draft.record);
    }
    if let Some(mark) = mark {
        draft.set_mark(mark);
        draft.set_record();
    }

    let steps = write::<E>(draft, observed).into_iter().chain(link_steps).collect::<Vec<_>>();
    let wait =
        links::first_missing(table.links, &desired.links, &observed.links).map(|(_, error)| Wait::Blocked(error));
    Ok(Plan { wait, ..steps.into() })
}

pub fn deletion<E: Entity>(observed: &Observed) -> Plan<Op> {
    let op = Op::Delete { address: E::TABLE.address(&observed.body) };
    let step = Step::new(Action::Delete, target::<E>(observed.identity().1), Vec::new(), op);
    vec![Step { exclusion: E::TABLE.exclusion, ..step }].into()
}

pub fn handover<E: Entity>(observed: &Observed, heir: &Mark) -> Plan<Op> {
    let (table, nothing) = (&E::TABLE, Record::default());
    let mut draft = Draft::new(table, &observed.body, observed.body.clone(), &nothing);
    draft.set_mark(heir);
    Vec::from_iter(write::<E>(draft, observed)).into()
}

/// Puts into the draft all that is declared, and the defaults of all that no longer is.
fn overlay<E: Entity>(draft: &mut Draft, desired: &Desired<E::Context>, created_by_us: bool) {
    let table = &E::TABLE;
    let held = desired.safe_defaults.iter().filter(|held| created_by_us && !desired.fields.contains_key(held.0));
    for (path, value) in desired.fields.iter().chain(held) {
        draft.record.fields.insert(path.clone());
        if !table.custom.contains(&path.as_str()) {
            draft.set(path, value);
        }
    }
    for (path, secret) in &desired.secrets {
        draft.record.fields.insert((*path).into());
        draft.set_secret(path, secret);
    }
    links::record(&desired.links, &mut draft.record);

    let defaults = (table.defaults)(draft.current);
    let is_plain = |path: &str| !table.custom.contains(&path) && table.links.iter().all(|link| link.field != path);
    for path in &draft.former.fields {
        if draft.was_removed(path) && is_plain(path) {
            draft.set(path, fields::get(defaults, path));
        }
    }
    E::amend(draft, desired);
}

fn write<E: Entity>(draft: Draft, observed: &Observed) -> Option<Step<Op>> {
    let (changes, payload) = draft.finish();
    let op = Op::Update { address: E::TABLE.address(&observed.body), payload };
    (!changes.is_empty()).then(|| Step::new(Action::Update, target::<E>(observed.identity().1), changes, op))
}

fn target<E: Entity>(name: &str) -> String {
    format!("{} {name:?}", E::INFO.noun)
}
