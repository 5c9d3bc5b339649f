//! Updates, one stage at a time and each when AWS will take it. Pure.

use std::{collections::BTreeMap, time::Duration};

use fairlead_core::{Action, Change, Error, Plan, Reason, Situation, Step, Wait};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{
    comparison::Comparison,
    desired::Desired,
    entity::{Entity, target},
    observed::{Observed, Phase},
    op::Op,
    table::Timing,
};
use crate::{
    fsx::POLL,
    region::{
        calls::Call,
        fields::{self, Fields},
    },
    tags::{self, Record},
};

/// AWS's spacing of increases, and ours of attempts at an update that has failed.
const COOL_DOWN: Duration = Duration::from_hours(6);

/// AWS takes each of these blocks only as a whole.
const BLOCKS: [&str; 8] = [
    "auditLogConfiguration",
    "dataReadCacheConfiguration",
    "diskIopsConfiguration",
    "logConfiguration",
    "metadataConfiguration",
    "readCacheConfiguration",
    "rootSquashConfiguration",
    "tieringPolicy",
];
/// And an account's name only with its password.
const ACCOUNT: [&str; 2] = ["userName", "password"];

/// A thing that can be updated, and all that goes into its updates.
pub struct Stages<'a> {
    pub desired: &'a Desired,
    pub observed: &'a Observed,
    pub comparison: &'a Comparison,
    pub record: &'a Record,
    pub situation: Situation<'a>,
}

impl Stages<'_> {
    /// A step for the first stage, unless that has to wait. All others are deferred.
    pub fn plan<E: Entity>(&self) -> Plan<Op> {
        let (observed, mut plan) = (self.observed, Plan::from(Vec::new()));
        if observed.phase() == Phase::Updating || observed.updates.under_way().next().is_some() {
            let message = format!("AWS is updating {}.", observed.id());
            plan.wait = Some(Wait::Blocked(Error::settling(Reason::Updating, POLL, message)));
        }
        for (rank, changes) in self.changes_by_rank::<E>() {
            let mut step = self.step::<E>(&changes);
            if plan.steps.is_empty() && plan.wait.is_none() {
                let Some((wait, until)) = delay::<E>(observed, rank, &changes, self.situation.now) else {
                    plan.steps.push(step);
                    continue;
                };
                (plan.wait, step.summary.not_before) = (Some(wait), until.map(|time| format!("{time:.0}")));
            }
            plan.deferred.push(step.summary);
        }
        plan
    }

    fn changes_by_rank<E: Entity>(&self) -> BTreeMap<usize, Fields> {
        let mut changes = self.comparison.changes();
        // A password cannot be read back, so the version of its Secret stands in for it.
        let is_new = |path: &str, revision: &str| {
            self.situation.mark.is_some() && !revision.is_empty() && self.record.holds(path, revision) != Some(true)
        };
        let passwords = self.desired.passwords.iter().filter(|(path, password)| is_new(path, &password.revision));
        changes.extend(passwords.map(|(path, _)| ((*path).into(), Value::Null)));
        let mut stages: BTreeMap<usize, Fields> = BTreeMap::new();
        for (path, value) in changes {
            stages.entry(E::TABLE.rank(&path)).or_default().insert(path, value);
        }
        stages
    }

    fn step<E: Entity>(&self, changes: &Fields) -> Step<Op> {
        let Self { desired, observed, comparison, situation, .. } = self;
        let is_sent = |path: &str| changes.keys().any(|changed| changed == path || go_together(changed, path));
        let mut request: Fields = comparison.wanted.clone().into_iter().filter(|(path, _)| is_sent(path)).collect();
        let mut record = self.record.clone();
        for (path, password) in desired.passwords.iter().filter(|(path, _)| is_sent(path)) {
            request.insert((*path).into(), password.text.expose_secret().into());
            record.set(path, &password.revision);
        }
        request.insert(E::TABLE.collection.id().into(), observed.id().into());

        // A password counts as sent only once it has been.
        let mut calls = vec![E::update(observed, fields::nest(request))];
        let tags = tags::Edit::new(&observed.tags, &desired.tags, situation.mark, record);
        calls.extend(Call::for_tags(observed.text("resourceARN"), &tags));

        let show = |(path, to): (&String, &Value)| match comparison.expected.get(path) {
            _ if fields::is_password(path) => Change::secret(path),
            from => Change::new(path, from.unwrap_or(&Value::Null), to),
        };
        let op = Op::Change { calls, before: observed.fingerprint() };
        Step::new(Action::Update, target::<E>(observed), changes.iter().map(show).collect(), op)
    }
}

/// What keeps a stage from being asked for now, and until when, if that is known.
fn delay<E: Entity>(
    observed: &Observed,
    rank: usize,
    changes: &Fields,
    now: Timestamp,
) -> Option<(Wait, Option<Timestamp>)> {
    let timing = E::TABLE.timing(rank);
    let names = changes.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    let touches = |path: &String| if rank == 0 { changes.contains_key(path) } else { E::TABLE.rank(path) == rank };
    let recent =
        observed.updates.all.iter().rev().filter(|update| !update.is_cancelled && update.target.keys().any(touches));
    let mut recent = recent
        .filter_map(|update| Some((update, update.requested.checked_add(COOL_DOWN).ok().filter(|end| *end > now)?)));

    if let Some((update, until)) = recent.clone().next()
        && let Some(failure) = &update.failure
        && changes.iter().all(|(path, to)| repeats(&update.target, path, to))
    {
        let message = format!(
            "AWS failed to update {names}: {}. Change the spec, or it is tried again at {until:.0}.",
            failure.trim_end_matches('.')
        );
        return Some((Wait::Blocked(Error::settling(Reason::ProviderError, POLL * 4, message)), Some(until)));
    }
    let (cause, until) = match recent.find(|(update, _)| update.failure.is_none()) {
        Some((_, until)) if timing == Timing::Rationed => {
            (format!("{until:.0}, six hours after the last one"), Some(until))
        }
        _ if timing >= Timing::AfterOptimising && observed.updates.is_optimising => {
            ("AWS has finished optimising its storage".into(), None)
        }
        _ => return None,
    };
    let message = format!("The {} is usable. The change of {names} waits until {cause}.", E::INFO.noun);
    Some((Wait::InBackground { message, after: POLL * 4 }, until))
}

/// Whether a change asks again for what an update with this target did. A password is sent only when it is new.
fn repeats(target: &Fields, path: &str, to: &Value) -> bool {
    match target.get(path) {
        None => !fields::is_password(path),
        Some(added) if path.ends_with("aliases") => {
            let wanted = fields::canonical(path, to);
            fields::list(added).iter().all(|alias| fields::list(&wanted).contains(alias))
        }
        Some(asked) => fields::same(path, asked, to),
    }
}

/// Whether AWS takes two fields only in one request.
pub fn go_together(one: &str, other: &str) -> bool {
    let (Some((block, one)), Some((other_block, other))) = (one.rsplit_once('.'), other.rsplit_once('.')) else {
        return false;
    };
    block == other_block && (fields::is_under(block, &BLOCKS) || ACCOUNT.contains(&one) && ACCOUNT.contains(&other))
}
