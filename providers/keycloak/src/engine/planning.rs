//! From the desired and the observed object to steps. Pure.

use fairlead_core::{Action, Error, Place, Plan, Reason, Result, Situation, Step, Summary, Thing, Wait};
use serde_json::{Value, json};

use super::{Desired, Draft, Entity, Marks, Observed, Op, POLL, Record, Restraint, links, realm_of};
use crate::fields;

pub fn creation<E: Entity>(desired: &Desired<E::Context>, situation: Situation<'_>) -> Plan<Op> {
    let (table, nothing) = (&E::TABLE, Record::default());
    let mut body = (table.defaults)(&json!(desired.fields)).clone();
    if let Value::Object(defaults) = &mut body {
        defaults.retain(|name, value| !value.is_null() && *value != "" && !table.recent.contains(&name.as_str()));
    }
    body[table.key] = desired.place.name().into();
    let members = &situation.ground["members"];
    for (field, names) in members.as_object().into_iter().flatten() {
        body[field] = names.clone();
    }

    let mut draft = Draft::new(table, &Value::Null, body, &nothing).seeing(&Value::Null, situation.now);
    overlay::<E>(&mut draft, desired, &desired.links, true);
    let mut changes = std::mem::take(&mut draft.changes);
    changes.extend(table.links.iter().filter_map(|link| Some(link.show(desired.links.get(link.field)?))).flatten());
    situation.mark.inspect(|mark| draft.set_mark(mark));
    draft.set_record();

    let verbatim = desired.verbatim && desired.links.keys().all(|field| members.get(field).is_some());
    let first = E::prepare_creation(&situation.ground["surroundings"]);
    let op = Op::Create { payload: draft.finish().1, verbatim, first };
    let step = Step::new(Action::Create, target::<E>(desired.place.name()), changes, op);
    let exclusion =
        first.map(|_| realm_of(&desired.place).to_string()).or_else(|| exclusion::<E>(&desired.place, true));
    vec![Step { exclusion, ..step }].into()
}

pub fn update<E: Entity>(
    desired: &Desired<E::Context>,
    observed: &Observed,
    situation: Situation<'_>,
) -> Result<Plan<Op>> {
    let (table, current, mark) = (&E::TABLE, &observed.body, situation.mark);
    let continues = mark.is_some_and(|mark| mark.continues(observed.mark().as_ref()));
    let former = if continues { Record::of(current) } else { Record::default() };
    let created_by_us = mark.is_some_and(|mark| !mark.adopted);
    let wishes = links::for_owner(table.links, &desired.links, created_by_us);

    let mut draft = Draft::new(table, current, current.clone(), &former).seeing(&observed.surroundings, situation.now);
    overlay::<E>(&mut draft, desired, &wishes, created_by_us);
    if let Some(change) = draft.changes.iter().find(|change| table.fixed.contains(&&*change.field)) {
        let [from, to] = [&change.from, &change.to].map(|value| value.as_deref().unwrap_or("none"));
        return Err(Error::immutable(format!(
            "spec.{} cannot change from {from} to {to}, which needs a new {}. Put it back, or declare a new one.",
            change.field,
            E::INFO.noun
        )));
    }
    if let Err(error) = links::require_essentials(table.links, &wishes, &observed.links) {
        // An adopter must not be given the outputs before its mark is on the object.
        return if continues || mark.is_none() { Ok(Plan::blocked(error)) } else { Err(error) };
    }

    let link_steps = links::plan(table.links, &wishes, &observed.links, &former, current);
    let missing = links::first_missing(table.links, &wishes, &observed.links).map(|(_, error)| Wait::Blocked(error));
    if !link_steps.is_empty() || missing.is_some() {
        // The record outlives what it describes, so that a pass that stops halfway is finished by the next.
        links::keep_former(table.links, &former, &mut draft.record);
    }
    if let Some(mark) = mark {
        draft.set_mark(mark);
        draft.set_record();
    }

    let wait = missing.or(draft.wait.take());
    let later = Summary::new(Action::Update, target::<E>(desired.place.name()), std::mem::take(&mut draft.deferred));
    let later = Some(later).filter(|step| !step.changes.is_empty());
    let steps: Vec<_> = write::<E>(draft, observed).into_iter().chain(link_steps).collect();
    Ok(match E::prepare(desired, observed).filter(|_| mark.is_some()) {
        None => Plan { deferred: later.into_iter().collect(), wait, ..steps.into() },
        Some(first) => {
            let first = Step { exclusion: Some(realm_of(&desired.place).to_string()), ..first };
            Plan {
                deferred: steps.into_iter().map(|step| step.summary).chain(later).collect(),
                wait,
                ..vec![first].into()
            }
        }
    })
}

/// Takes away what a grant no longer allows, and applies nothing of the spec.
pub fn restraint<E: Entity>(
    observed: &Observed,
    restraint: &Restraint,
    refusal: &Error,
    situation: Situation<'_>,
) -> Plan<Op> {
    if situation.mark.is_none_or(|mark| observed.mark().as_ref() != Some(mark)) {
        return Plan::blocked(refusal.clone());
    }
    let mut plan = touch::<E>(observed, |draft| {
        if restraint.disable {
            draft.set("enabled", &false.into());
        }
    });
    plan.steps.extend(links::cut(E::TABLE.links, &observed.links, &restraint.cut, &observed.body));
    let note = format!("The {} is disabled until then.", E::INFO.noun);
    plan.wait = Some(Wait::Blocked(if restraint.disable { refusal.clone().advising(&note) } else { refusal.clone() }));
    plan
}

pub fn deletion<E: Entity>(observed: &Observed) -> Plan<Op> {
    let (noun, name) = (E::INFO.noun, observed.identity().1);
    match &observed.obstacle {
        Some((_, true)) => Plan { wait: Some(Wait::Stays("it cannot go before its realm")), ..Vec::new().into() },
        Some((obstacle, false)) => {
            let message = format!("The {noun} cannot be deleted while {obstacle}, or set spec.deletionPolicy: Retain.");
            Plan::blocked(Error::settling(Reason::WaitingForDependents, POLL / 2, message))
        }
        None => {
            let step = Step::new(Action::Delete, target::<E>(name), Vec::new(), Op::Delete(observed.body.clone()));
            vec![Step { exclusion: exclusion::<E>(&observed.place, true), ..step }].into()
        }
    }
}

/// The step for a change that has nothing to do with the spec.
pub fn touch<E: Entity>(observed: &Observed, change: impl FnOnce(&mut Draft)) -> Plan<Op> {
    let former = Record::of(&observed.body);
    let mut draft = Draft::new(&E::TABLE, &observed.body, observed.body.clone(), &former);
    change(&mut draft);
    Vec::from_iter(write::<E>(draft, observed)).into()
}

/// Puts into the draft all that is declared, and the defaults of all that no longer is.
fn overlay<E: Entity>(draft: &mut Draft, desired: &Desired<E::Context>, wishes: &links::Wishes, created_by_us: bool) {
    let table = &E::TABLE;
    draft.created_by_us = created_by_us;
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
    links::record(wishes, &mut draft.record);

    let defaults = (table.defaults)(draft.current);
    let is_plain = |path: &str| !table.custom.contains(&path) && table.links.iter().all(|link| link.field != path);
    for path in &draft.former.fields {
        if draft.was_removed(path) && is_plain(path) {
            draft.set(path, fields::get(defaults, path));
        }
    }
    E::amend(draft, desired);
}

fn write<E: Entity>(mut draft: Draft, observed: &Observed) -> Option<Step<Op>> {
    let notice = draft.notice.take();
    let (changes, payload) = draft.finish();
    let step = Step::new(Action::Update, target::<E>(observed.identity().1), changes, Op::Update(payload));
    (!step.summary.changes.is_empty()).then(|| Step {
        exclusion: exclusion::<E>(&observed.place, false),
        notice,
        ..step
    })
}

/// What a write must not run beside.
fn exclusion<E: Entity>(place: &Place, creates_or_deletes: bool) -> Option<String> {
    if E::TABLE.marks == Marks::InRealm {
        // This is what a pass over the realm holds.
        return Some(realm_of(place).to_string());
    }
    // Each creation and deletion of a realm changes a role in master, and those changes race.
    (E::TABLE.collection.is_empty() && creates_or_deletes).then(|| "realms".into())
}

fn target<E: Entity>(name: &str) -> String {
    format!("{} {name:?}", E::INFO.noun)
}
