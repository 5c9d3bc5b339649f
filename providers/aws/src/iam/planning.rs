//! From the desired and the observed role to steps. Pure.

use std::collections::{BTreeMap, BTreeSet};

use fairlead_core::{Action, Change, Error, Mark, Plan, Result, Step, Strings};
use serde_json::{Value, json};

use super::{
    calls::{Call, Observed, SESSION_DURATION, Write},
    policy::meaning,
};
use crate::tags::{self, Record};

pub const INLINE: &str = "inlinePolicies";
pub const MANAGED: &str = "managedPolicyArns";
const DESCRIPTION: &str = "description";
const DURATION: &str = "maxSessionDuration";
const TRUST: &str = "assumeRolePolicyDocument";

/// A spec in IAM's terms. What is not there is not declared.
pub struct Desired {
    pub name: String,
    pub path: String,
    pub boundary: String,
    pub trust: Option<Value>,
    pub description: Option<String>,
    pub max_session_duration: Option<i32>,
    pub inline: Option<BTreeMap<String, Value>>,
    pub attached: Option<BTreeSet<String>>,
    pub tags: Strings,
}

impl Desired {
    fn record(&self) -> Record {
        let mut record = Record::default();
        let fields = [
            (TRUST, self.trust.is_some()),
            (DESCRIPTION, self.description.is_some()),
            (DURATION, self.max_session_duration.is_some()),
            (INLINE, self.inline.is_some()),
            (MANAGED, self.attached.is_some()),
        ];
        for (field, _) in fields.into_iter().filter(|(_, is_declared)| *is_declared) {
            record.declare(field);
        }
        record
    }
}

/// Steps on one role.
struct Steps<'a> {
    role: &'a str,
    list: Vec<Step<Call>>,
}

impl<'a> Steps<'a> {
    fn on(role: &'a str) -> Self {
        Self { role, list: Vec::new() }
    }

    fn push(&mut self, action: Action, changes: Vec<Change>, write: Write) {
        self.list.push(Step::new(action, format!("role {:?}", self.role), changes, Call(self.role.into(), write)));
    }

    fn change(&mut self, field: &str, from: impl serde::Serialize, to: impl serde::Serialize, write: Write) {
        self.push(Action::Update, vec![Change::new(field, &json!(from), &json!(to))], write);
    }

    fn tag(&mut self, edit: tags::Edit) {
        let (added, removed) = edit.changes.into_iter().partition(|change| change.to.is_some());
        if !edit.remove.is_empty() {
            self.push(Action::Update, removed, Write::Untag(edit.remove));
        }
        if !edit.set.is_empty() {
            self.push(Action::Update, added, Write::Tag(edit.set));
        }
    }

    /// Rights are added before others are taken away, so that a renamed policy leaves no gap.
    fn inline(&mut self, shown: &BTreeMap<String, Value>, wanted: &BTreeMap<String, Value>) {
        for (name, policy) in
            wanted.iter().filter(|(name, policy)| shown.get(*name).map(meaning) != Some(meaning(policy)))
        {
            self.change(
                &format!("{INLINE}.{name}"),
                shown.get(name),
                policy,
                Write::PutInline(name.clone(), policy.clone()),
            );
        }
        for (name, policy) in shown.iter().filter(|(name, _)| !wanted.contains_key(*name)) {
            self.change(&format!("{INLINE}.{name}"), policy, (), Write::DeleteInline(name.clone()));
        }
    }

    fn attached(&mut self, shown: &BTreeSet<String>, wanted: &BTreeSet<String>) {
        for arn in wanted.difference(shown) {
            self.change(MANAGED, (), arn, Write::Attach(arn.clone()));
        }
        for arn in shown.difference(wanted) {
            self.change(MANAGED, arn, (), Write::Detach(arn.clone()));
        }
    }

    /// Brings to the spec what is declared, and to their defaults the fields that only the `former` record has.
    fn converge(&mut self, desired: &Desired, role: &Observed, former: &Record) {
        let description = desired.description.clone().or(former.had(DESCRIPTION).then(String::new));
        let duration = desired.max_session_duration.or(former.had(DURATION).then_some(SESSION_DURATION));
        let description = description.unwrap_or_else(|| role.description.clone());
        let max_session_duration = duration.unwrap_or(role.max_session_duration);
        let mut changes = vec![
            Change::new(DESCRIPTION, &json!(role.description), &json!(description)),
            Change::new(DURATION, &json!(role.max_session_duration), &json!(max_session_duration)),
        ];
        if (&description, max_session_duration) != (&role.description, role.max_session_duration) {
            changes.retain(|change| change.from != change.to);
            self.push(Action::Update, changes, Write::Describe { description, max_session_duration });
        }
        if let Some(wanted) = desired.inline.clone().or(former.had(INLINE).then(BTreeMap::new)) {
            self.inline(&role.inline, &wanted);
        }
        if let Some(wanted) = desired.attached.clone().or(former.had(MANAGED).then(BTreeSet::new)) {
            self.attached(&role.attached, &wanted);
        }
    }
}

pub fn creation(desired: &Desired, mark: Option<&Mark>) -> Result<Plan<Call>> {
    let trust = desired.trust.clone().ok_or_else(trusts_nobody)?;
    let mut steps = Steps::on(&desired.name);
    let tags = tags::Edit::new(&Strings::new(), &desired.tags, mark, desired.record()).set;
    let changes = vec![Change::new(TRUST, &Value::Null, &trust)];
    let write = Write::Create { path: desired.path.clone(), boundary: desired.boundary.clone(), trust, tags };
    steps.push(Action::Create, changes, write);
    let blank = Observed { max_session_duration: SESSION_DURATION, ..Observed::default() };
    steps.converge(desired, &blank, &Record::default());
    Ok(steps.list.into())
}

pub fn update(desired: &Desired, role: &Observed, mark: Option<&Mark>) -> Result<Plan<Call>> {
    if mark.is_some() && role.path != desired.path {
        return Err(Error::forbidden(format!(
            "The role {:?} has the path {}, but the connection's spec.iam.path is {}, and a path cannot change. Choose \
             another spec.roleName, or put that setting back.",
            role.name, role.path, desired.path
        )));
    }
    let (mut steps, former) = (Steps::on(&role.name), Record::of(&role.tags, mark));
    if desired.trust.is_none() && former.had(TRUST) {
        // A trust policy cannot be empty, and leaving the old one would revoke nothing.
        return Err(trusts_nobody());
    }
    // The boundary is on before any right is given.
    if mark.is_some() && role.boundary.as_ref() != Some(&desired.boundary) {
        steps.change("permissionsBoundary", &role.boundary, &desired.boundary, Write::Bound(desired.boundary.clone()));
    }
    if let Some(trust) = desired.trust.as_ref().filter(|trust| meaning(trust) != meaning(&role.trust)) {
        steps.change(TRUST, &role.trust, trust, Write::Trust(trust.clone()));
    }
    steps.converge(desired, role, &former);

    // The record outlives what it describes, so that a pass that stops halfway is finished by the next.
    let mut record = desired.record();
    for field in
        [DESCRIPTION, DURATION, INLINE, MANAGED].into_iter().filter(|it| former.had(it) && !steps.list.is_empty())
    {
        record.declare(field);
    }
    let changes = std::mem::take(&mut steps.list);
    steps.tag(tags::Edit::new(&role.tags, &desired.tags, mark, record));
    steps.list.extend(changes);
    Ok(steps.list.into())
}

fn trusts_nobody() -> Error {
    Error::invalid(format!("A role must trust somebody. Set spec.serviceAccount or spec.{TRUST}, or delete the role."))
}

pub fn deletion(role: &Observed) -> Plan<Call> {
    let mut steps = Steps::on(&role.name);
    steps.inline(&role.inline, &BTreeMap::new());
    steps.attached(&role.attached, &BTreeSet::new());
    for profile in &role.instance_profiles {
        steps.change("instanceProfiles", profile, (), Write::LeaveInstanceProfile(profile.clone()));
    }
    steps.push(Action::Delete, Vec::new(), Write::Delete);
    steps.list.into()
}

pub fn handover(role: &Observed, heir: &Mark) -> Plan<Call> {
    let mut steps = Steps::on(&role.name);
    steps.tag(tags::Edit::handover(&role.tags, heir));
    steps.list.into()
}
