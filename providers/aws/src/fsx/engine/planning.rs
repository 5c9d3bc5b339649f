//! From the desired and the observed thing to steps. Pure.

use fairlead_core::{Action, Change, Class, Error, Mark, Plan, Reason, Result, Situation, Step, Thing, Wait, digest};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{
    comparison::{Comparison, seal},
    desired::Desired,
    entity::{Entity, target},
    observed::{Observed, Phase},
    op::Op,
    search,
    stages::Stages,
};
use crate::{
    fsx::POLL,
    region::{
        attempt::Attempt,
        calls::{self, Call, Write},
        fields::{self, Fields},
    },
    tags::{self, Record},
};

pub fn creation<E: Entity>(desired: &Desired, situation: Situation<'_>) -> Result<Plan<Op>> {
    let label = E::TABLE.collection.id();
    if let Some(id) = desired.place.get(label) {
        let message = format!(
            "spec.{label} names {id}, which is not at {}. Correct it, or remove it to have a new {} made.",
            desired.place.parent(),
            E::INFO.noun
        );
        return Err(Error::settling(Reason::WaitingForReference, POLL * 4, message));
    }
    desired.obstacle.clone().map_or(Ok(()), Err)?;

    let (mut request, mut record) = (desired.request(), Record::default());
    let mut changes: Vec<Change> = request.iter().map(|(path, value)| Change::new(path, &Value::Null, value)).collect();
    remember_declared(&mut record, desired, &E::defaults(&fields::nest(request.clone()), &desired.fields));
    remember_sealed::<E>(&mut record, &request);
    // References are sealed, but what AWS takes is the id that they lead to.
    request.retain(|path, _| !path.ends_with("Ref.name"));
    for (path, password) in &desired.passwords {
        record.set(path, &password.revision);
        request.insert((*path).into(), password.text.expose_secret().into());
        changes.push(Change::secret(*path));
    }
    let tags = tags::Edit::new(&[].into(), &desired.tags, situation.mark, record);
    changes.extend(tags.changes.into_iter().filter(|change| !change.field.contains(Mark::PREFIX)));

    // An attempt that may have worked keeps its token. The successor of a vanished thing needs a new one.
    let token = match (situation.place.get(label), Attempt::read(situation.notes)) {
        (None, Some(attempt)) => attempt.token,
        (vanished, _) => digest(&format!("{} {} {}", desired.uid, desired.place, vanished.unwrap_or_default())),
    };
    let mut request = fields::nest(request);
    (request["clientRequestToken"], request["tags"]) = (json!(token), calls::tag_list(&tags.set));
    let op =
        Op::Create { call: E::create(request), owner: situation.mark.map(|it| it.owner.clone()).unwrap_or_default() };
    let notes = Some(json!(Attempt { token, attempted_at: situation.now }));
    Ok(vec![Step { notes, ..Step::new(Action::Create, E::INFO.noun, changes, op) }].into())
}

pub fn update<E: Entity>(desired: &Desired, observed: &Observed, situation: Situation<'_>) -> Result<Plan<Op>> {
    let (phase, id) = (observed.phase(), observed.id());
    if phase == Phase::Deleting {
        return Err(Error::settling(
            Reason::Deleting,
            POLL,
            format!("AWS is deleting {id}, but not for this resource."),
        ));
    }
    let former = Record::of(&observed.tags, situation.mark);
    let comparison = Comparison::new::<E>(desired, observed, &former);
    let mut record = former.successor();
    if phase.is_established() {
        comparison.check::<E>(desired, observed, &former, situation.mark)?;
        remember_sealed::<E>(&mut record, &desired.fields);
    }
    remember_declared(&mut record, desired, &comparison.defaults);
    // The record outlives what it describes, so that a reset that has to wait is not forgotten.
    for path in comparison.wanted.keys().filter(|path| former.had(path) && !comparison.is_shown(path)) {
        record.declare(path);
    }

    let mut plan = match phase {
        Phase::Creating => Plan::blocked(search::creating(id)),
        Phase::Failed => Plan::blocked(trouble(
            observed,
            "That is final. To start afresh, delete this resource with spec.deletionPolicy: Delete, and apply it again.",
        )),
        _ => Stages { desired, observed, comparison: &comparison, record: &record, situation }.plan::<E>(),
    };
    if phase == Phase::Misconfigured && plan.steps.is_empty() && observed.updates.under_way().next().is_none() {
        plan.wait = Some(Wait::Blocked(trouble(observed, "Mend that, in the spec or in AWS.")));
    }
    // Tags go first and alone: an adopter must change nothing, and be given nothing, before its mark is on.
    if let Some(step) = tagging::<E>(observed, &tags::Edit::new(&observed.tags, &desired.tags, situation.mark, record))
    {
        let later = std::mem::replace(&mut plan.steps, vec![step]);
        plan.deferred.splice(0..0, later.into_iter().map(|step| step.summary));
    }
    plan.notes = (phase != Phase::Creating).then_some(Value::Null);
    Ok(plan)
}

pub fn deletion<E: Entity>(spec: Option<&E::Spec>, observed: &Observed) -> Plan<Op> {
    if observed.phase() == Phase::Deleting {
        return Plan::blocked(Error::settling(Reason::Deleting, POLL, format!("AWS is deleting {}.", observed.id())));
    }
    let mut request = E::deletion_options(spec, observed);
    let changes = fields::flatten(&request).into_iter().filter(|(path, _)| !path.ends_with("Tags"));
    let changes = changes.map(|(path, value)| Change::new(path, &Value::Null, &value)).collect();
    request[E::TABLE.collection.id()] = observed.id().into();
    let owner = observed.mark().map(|mark| mark.owner).unwrap_or_default();
    let op = Op::Delete { call: Call(Write::Delete(E::TABLE.collection), request), owner };
    // From here on, not finding the thing means that it is gone, however new it is.
    vec![Step { notes: Some(Value::Null), ..Step::new(Action::Delete, target::<E>(observed), changes, op) }].into()
}

pub fn handover<E: Entity>(observed: &Observed, heir: &Mark) -> Plan<Op> {
    Vec::from_iter(tagging::<E>(observed, &tags::Edit::handover(&observed.tags, heir))).into()
}

fn remember_declared(record: &mut Record, desired: &Desired, defaults: &Fields) {
    for path in desired.fields.keys().filter(|path| defaults.contains_key(*path)) {
        record.declare(path);
    }
}

fn remember_sealed<E: Entity>(record: &mut Record, given: &Fields) {
    for (path, value) in given.iter().filter(|(path, _)| fields::is_under(path, E::TABLE.sealed)) {
        record.set(path, &seal(path, value));
    }
}

fn tagging<E: Entity>(observed: &Observed, edit: &tags::Edit) -> Option<Step<Op>> {
    let op = Op::Change { calls: Call::for_tags(observed.text("resourceARN"), edit), before: observed.fingerprint() };
    (!edit.changes.is_empty()).then(|| Step::new(Action::Update, target::<E>(observed), edit.changes.clone(), op))
}

fn trouble(observed: &Observed, way_out: &str) -> Error {
    let message = format!("{} is {}: {}. {way_out}", observed.id(), observed.text("lifecycle"), observed.trouble());
    Error::new(Class::Waiting(Reason::ProviderError, Some(POLL * 4)), message)
}
