//! Links: sets that belong to an object but have endpoints of their own, such as its scopes and roles.
//!
//! This module decides what each set should hold. `calls` reads and writes them.

mod calls;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use fairlead_core::{Action, Change, Error, Result, Step};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::calls::{Call, read};
use super::{Op, Record, absent, fields};

/// One set of an object.
pub struct Link {
    /// Its name in the spec.
    pub field: &'static str,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Client scopes, assigned under `path`. Each is in this set or in `rival`, never in both.
    Scopes { path: &'static str, rival: &'static str, kept: &'static [&'static str] },
    /// The roles that the object defines.
    OwnRoles,
    /// Roles given to the object's service account.
    AccountRoles,
    /// Roles that may appear in the object's tokens.
    ScopeMappings,
}

/// A scope or a role, by name. A client's role also names that client.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Member(pub Option<String>, pub String);

impl Member {
    pub fn named(name: &str) -> Self {
        Self(None, name.into())
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(Some(client), name) => write!(f, "{client}:{name}"),
            Self(None, name) => f.write_str(name),
        }
    }
}

/// What a spec says of one link.
#[derive(Default)]
pub struct Wish {
    /// The members that it must have, each with the fields that it must have.
    pub members: BTreeMap<Member, Value>,
    /// Whether it must have no others.
    pub whole: bool,
}

impl Wish {
    /// Exactly these members.
    pub fn only(members: impl IntoIterator<Item = Member>) -> Self {
        Self { members: members.into_iter().map(|member| (member, Value::Null)).collect(), whole: true }
    }

    pub(super) fn show(&self) -> Value {
        self.members.keys().map(ToString::to_string).collect()
    }
}

pub type Wishes = BTreeMap<&'static str, Wish>;
pub type States = BTreeMap<&'static str, LinkState>;

/// One link as Keycloak has it.
#[derive(Default)]
pub struct LinkState {
    /// Its members, as Keycloak represents them.
    current: BTreeMap<Member, Value>,
    /// What could become a member, as far as that was looked up.
    available: BTreeMap<Member, Value>,
    /// What a new object would have. Read only when the spec of the link has changed.
    baseline: BTreeSet<Member>,
    /// What Keycloak put there itself, or another resource did.
    exempt: BTreeSet<Member>,
}

impl Link {
    /// Whether the object's own representation shows the members.
    pub(super) fn is_listed(&self) -> bool {
        matches!(self.shape, Shape::Scopes { .. })
    }

    pub(super) fn listed(&self, body: &Value) -> Option<LinkState> {
        let Shape::Scopes { kept, .. } = self.shape else { return None };
        let names = body[self.field].as_array().into_iter().flatten().filter_map(Value::as_str);
        Some(LinkState {
            current: names.map(|name| (Member::named(name), Value::Null)).collect(),
            exempt: kept.iter().copied().map(Member::named).collect(),
            ..LinkState::default()
        })
    }

    fn rival(&self) -> &'static str {
        if let Shape::Scopes { rival, .. } = self.shape { rival } else { "" }
    }

    /// The members that the link should end up with.
    fn goal(&self, wishes: &Wishes, state: &LinkState, former: &Record) -> BTreeSet<Member> {
        let wished = |field| wishes.get(field).into_iter().flat_map(|wish: &Wish| wish.members.keys());
        let is_whole = wishes.get(self.field).is_some_and(|wish| wish.whole);
        let was_whole = former.fields.contains(self.field);

        let stays =
            |member| state.exempt.contains(member) || !(is_whole || was_whole || former.had(self.field, member));
        let returns =
            |member| state.exempt.contains(member) || !is_whole && (was_whole || former.had(self.rival(), member));
        let mut goal: BTreeSet<Member> = state.current.keys().filter(|member| stays(*member)).cloned().collect();
        goal.extend(state.baseline.iter().filter(|member| returns(*member)).cloned());
        goal.extend(wished(self.field).cloned());
        for member in wished(self.rival()) {
            goal.remove(member);
        }
        goal
    }
}

/// The steps that bring each link that was read to its goal, as far as the members exist.
pub fn plan(links: &[Link], wishes: &Wishes, states: &States, former: &Record, address: &str) -> Vec<Step<Op>> {
    let (mut removals, mut additions) = (Vec::new(), Vec::new());
    for (link, state) in links.iter().filter_map(|link| Some((link, states.get(link.field)?))) {
        let goal = link.goal(wishes, state, former);
        let step = |action, member: &Member, [from, to]: [&Value; 2], body| {
            let call = Call { shape: link.shape, action, member: member.clone(), body };
            let changes = vec![Change::new(link.field, from, to)];
            Step::new(action, format!("{} {member}", link.field), changes, Op::Link { address: address.into(), call })
        };
        for member in state.current.keys().filter(|member| !goal.contains(member)) {
            let body = state.available.get(member).or(state.current.get(member)).cloned().unwrap_or_default();
            removals.push(step(Action::Delete, member, [&json!(member.to_string()), &Value::Null], body));
        }
        for member in &goal {
            let details = wishes.get(link.field).and_then(|wish| wish.members.get(member)).unwrap_or(&Value::Null);
            let added = [&Value::Null, &json!(member.to_string())];
            additions.extend(match state.current.get(member) {
                Some(current) => revised(current, details, |name| former.had(&detail(link.field, name), member))
                    .map(|body| step(Action::Update, member, [&current["description"], &details["description"]], body)),
                None if link.shape == Shape::OwnRoles => Some(step(Action::Create, member, added, details.clone())),
                None => state.available.get(member).map(|body| step(Action::Create, member, added, body.clone())),
            });
        }
    }
    // A scope must leave one set before it can join the other, and a role its mappings before it is deleted.
    removals.into_iter().rev().chain(additions).collect()
}

/// The name under which a record lists the members of a link that declare this field.
fn detail(link: &str, field: &str) -> String {
    format!("{link}.{field}")
}

/// A member with the wished fields, if it lacks any. A null one is cleared only if it `was_declared`.
fn revised(current: &Value, details: &Value, was_declared: impl Fn(&str) -> bool) -> Option<Value> {
    let mut body = current.clone();
    let managed = details.as_object()?.iter().filter(|(name, value)| !value.is_null() || was_declared(name));
    for (name, value) in managed.filter(|(name, value)| !fields::same(&current[name], value, false)) {
        *fields::slot(&mut body, name) = value.clone();
    }
    (body != *current).then_some(body)
}

/// The first wished member that does not exist, and whether the object must wait for it.
pub fn first_missing(links: &[Link], wishes: &Wishes, states: &States) -> Option<(bool, Error)> {
    // Two clients may each want a role of the other, so one that defines roles cannot wait for clients' roles.
    let defines_roles = links.iter().any(|link| link.shape == Shape::OwnRoles && wishes.contains_key(link.field));
    let missing = links.iter().filter(|link| link.shape != Shape::OwnRoles).flat_map(|link| {
        let both = wishes.get(link.field).zip(states.get(link.field)).into_iter();
        both.flat_map(move |(wish, state)| {
            let lacks = |member: &&Member| !state.current.contains_key(member) && !state.available.contains_key(member);
            wish.members.keys().filter(lacks).map(move |member| (member.0.is_none() || !defines_roles, link, member))
        })
    });
    let (essential, link, Member(client, name)) = missing.min_by_key(|(essential, ..)| !essential)?;
    let what = match client {
        Some(client) => format!("the role {name:?} of the client {client:?}"),
        None if link.is_listed() => format!("the client scope {name:?} for this protocol"),
        None => format!("the realm role {name:?}"),
    };
    let message = format!("spec.{} names {what}, which does not exist. Create it, or correct the name.", link.field);
    Some((essential, absent(message)))
}

/// Keeps a mistyped name from changing anything.
pub fn require_essentials(links: &[Link], wishes: &Wishes, states: &States) -> Result<()> {
    match first_missing(links, wishes, states) {
        Some((true, error)) => Err(error),
        _ => Ok(()),
    }
}

/// Adds the wishes to a record.
pub fn record(wishes: &Wishes, record: &mut Record) {
    for (field, wish) in wishes {
        record.fields.extend(wish.whole.then(|| (*field).into()));
        record.members.insert((*field).into(), wish.members.keys().cloned().collect());
        for (member, details) in &wish.members {
            let declared = details.as_object().into_iter().flatten().filter(|it| it.0 != "name" && !it.1.is_null());
            for (name, _) in declared {
                record.members.entry(detail(field, name)).or_default().insert(member.clone());
            }
        }
    }
}

/// Adds to a record all that an earlier one says of links.
pub fn keep_former(links: &[Link], former: &Record, record: &mut Record) {
    record.fields.extend(links.iter().filter_map(|link| former.fields.get(link.field)).cloned());
    for (field, members) in &former.members {
        record.members.entry(field.clone()).or_default().extend(members.iter().cloned());
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    const LINKS: [Link; 2] = [
        Link { field: "default", shape: Shape::Scopes { path: "", rival: "optional", kept: &["a"] } },
        Link { field: "optional", shape: Shape::Scopes { path: "", rival: "default", kept: &[] } },
    ];
    const BASELINE: [&str; 2] = ["ab", "cd"];

    fn members(letters: &str) -> BTreeSet<Member> {
        letters.chars().map(|letter| Member::named(&letter.to_string())).collect()
    }

    /// The default and optional scopes of a new client after each of these specs in turn.
    fn after(specs: &[[Option<String>; 2]]) -> [BTreeSet<Member>; 2] {
        let (mut sets, mut former) = (BASELINE.map(members), Record::default());
        for spec in specs {
            let wish = |index: usize| Some((LINKS[index].field, Wish::only(members(spec[index].as_ref()?))));
            let wishes: Wishes = (0..2).filter_map(wish).collect();
            sets = [0, 1].map(|index| {
                let names: Vec<_> = sets[index].iter().map(|member| &member.1).collect();
                let listed = LINKS[index].listed(&json!({LINKS[index].field: names})).unwrap();
                LINKS[index].goal(&wishes, &LinkState { baseline: members(BASELINE[index]), ..listed }, &former)
            });
            former = Record::default();
            record(&wishes, &mut former);
        }
        sets
    }

    fn spec() -> impl Strategy<Value = [Option<String>; 2]> {
        let list = || prop::option::of("[a-e]{0,3}");
        [list(), list()].prop_filter("a scope is in one list only", |[default, optional]| {
            members(default.as_deref().unwrap_or("")).is_disjoint(&members(optional.as_deref().unwrap_or("")))
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn scopes_end_the_same_whatever_was_declared_before(specs in prop::collection::vec(spec(), 1..4)) {
            let [default, optional] = after(&specs);
            prop_assert!(default.is_disjoint(&optional));
            prop_assert_eq!([default, optional], after(&specs[specs.len() - 1..]));
        }
    }
}
