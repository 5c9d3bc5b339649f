//! Reads and writes links. Calls are made only for what a spec declares, or declared before.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use async_trait::async_trait;
use fairlead_core::{Action, Place, Result};
use serde_json::Value;

use super::{Link, LinkState, Member, States, Wishes};
use crate::{
    api::{Admin, Path},
    engine::{Findings, Record, Table, realm_of, realm_path},
    fields,
};

pub type Members = BTreeMap<Member, Value>;

/// How the members of one sort of link are listed, added and removed.
#[async_trait]
pub trait Set: Send + Sync {
    /// Whether members are made from what the spec says of them. Otherwise they exist already, and are only named.
    fn defines(&self) -> bool {
        false
    }

    /// The members, if the object's own representation shows them in `field`.
    fn listed(&self, _object: &Value, _field: &str) -> Option<Members> {
        None
    }

    async fn list(&self, _at: &At<'_>) -> Result<Members> {
        Ok(Members::new())
    }

    /// What could become this member.
    async fn find(&self, _at: &At<'_>, _member: &Member) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Where in a realm the thing is that could become this member.
    fn place(&self, _realm: Place, _member: &Member) -> Option<Place> {
        None
    }

    /// The members that a new object has.
    async fn baseline(&self, _at: &At<'_>) -> Result<BTreeSet<Member>> {
        Ok(BTreeSet::new())
    }

    /// What it does to name members, in the link's field, in the call that creates the object.
    fn naming(&self) -> Naming {
        Naming::Ignored
    }

    /// Whether a member stays although the spec does not list it.
    fn is_exempt(&self, _member: &Member, _body: &Value, _object: &Value) -> bool {
        false
    }

    /// Whether a member has a resource of its own, which alone may change it.
    fn is_anothers(&self, _body: &Value) -> bool {
        false
    }

    /// A field of a member, as a plan may show it.
    fn show(&self, value: &Value) -> Value {
        value.clone()
    }

    /// Whether a field of a member is as it is wanted.
    fn agrees(&self, _member: &Value, actual: &Value, wanted: &Value) -> bool {
        fields::same(actual, wanted, false)
    }

    /// What messages call a member that is missing.
    fn describe(&self, member: &Member) -> String {
        format!("{:?}", member.1)
    }

    /// What to do about such a member.
    fn way_out(&self, _member: &Member) -> &'static str {
        "Create it, or correct the name"
    }

    async fn write(&self, at: &At<'_>, action: Action, member: &Member, body: Value) -> Result<()>;
}

/// What Keycloak makes of the members that a creation names.
#[derive(PartialEq)]
pub enum Naming {
    Ignored,
    /// The object gets them besides its baseline.
    Adds,
    /// It gets them in place of that.
    Replaces,
}

/// The object whose links are read or written.
pub struct At<'a> {
    pub api: &'a Admin,
    pub realm: Path,
    /// Its own path.
    pub path: Path,
    pub object: &'a Value,
    pub findings: &'a Findings,
    place: &'a Place,
    /// What counts as found, because a preview has planned its making.
    foreseen: Option<&'a BTreeSet<Place>>,
}

impl<'a> At<'a> {
    pub fn new(
        api: &'a Admin,
        place: &'a Place,
        table: &Table,
        object: &'a Value,
        findings: &'a Findings,
    ) -> Result<Self> {
        let (realm, path) = (realm_path(place)?, table.path(place, object)?);
        Ok(Self { api, realm, path, object, findings, place, foreseen: None })
    }

    pub fn expecting(self, foreseen: &'a BTreeSet<Place>) -> Self {
        Self { foreseen: Some(foreseen), ..self }
    }

    fn expects(&self, set: &dyn Set, member: &Member) -> bool {
        self.foreseen.zip(set.place(realm_of(self.place), member)).is_some_and(|(all, place)| all.contains(&place))
    }

    /// What could become a member. One that exists is looked for once in a pass.
    async fn find(&self, set: &dyn Set, member: &Member) -> Result<Option<Value>> {
        let subject = set.place(realm_of(self.place), member).map(|place| place.to_string());
        if let Some(known) = subject.as_ref().and_then(|subject| self.findings.get(subject)) {
            return Ok(Some(Value::clone(&known)));
        }
        let found = set.find(self, member).await?;
        subject.zip(found.clone()).map(|(subject, body)| self.findings.note(&subject, body));
        Ok(found.or_else(|| self.expects(set, member).then(Value::default)))
    }
}

/// The state of each link that matters, for an object as it is or, if it has no id, as it would be created.
pub async fn read(at: &At<'_>, links: &[Link], wishes: &Wishes) -> Result<States> {
    let (former, mut now, mut states) = (Record::of(at.object), Record::default(), States::new());
    super::record(wishes, &mut now);
    let exists = at.object.get("id").or(at.object.get("internalId")).is_some();
    for link in links {
        let pair = [link.field, link.rival];
        if !pair.iter().any(|field| wishes.contains_key(field) || former.members.contains_key(*field)) {
            continue;
        }
        let mut state = match link.listed(at.object) {
            _ if !exists && link.set.naming() == Naming::Replaces => {
                let members = link.set.baseline(at).await?.into_iter();
                link.state(members.map(|member| (member, Value::Null)).collect(), at.object)
            }
            _ if !exists => LinkState::default(),
            Some(state) => state,
            None => link.state(link.set.list(at).await?, at.object),
        };
        state.findings = at.findings.clone();
        let has_changed = |field: &&str| {
            former.members.get(*field) != now.members.get(*field)
                || former.fields.contains(*field) != now.fields.contains(*field)
        };
        // Members return to it only from an earlier spec.
        if pair.iter().any(has_changed) && pair.iter().any(|field| former.members.contains_key(*field)) {
            state.baseline = link.set.baseline(at).await?;
        }
        for member in link.goal(wishes, &state, &former).into_iter().filter(|it| !state.current.contains_key(it)) {
            let found = at.find(link.set, &member).await?;
            state.available.extend(found.map(|body| (member, body)));
        }
        states.insert(link.field, state);
    }
    Ok(states)
}

/// One change to a link.
pub struct Call {
    pub(super) set: &'static dyn Set,
    pub(super) action: Action,
    pub(super) member: Member,
    /// The member as Keycloak represents it.
    pub(super) body: Value,
    pub(super) object: Arc<Value>,
    pub(super) findings: Findings,
}

impl Call {
    pub async fn make(self, api: &Admin, place: &Place, table: &Table) -> Result<()> {
        let at = At::new(api, place, table, &self.object, &self.findings)?;
        self.set.write(&at, self.action, &self.member, self.body).await
    }
}
