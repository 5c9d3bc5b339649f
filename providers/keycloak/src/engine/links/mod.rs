//! Links: sets that belong to an object but have endpoints of their own, such as its scopes and roles.
//!
//! This module decides what each should hold. A [`Set`] lists, adds and removes the members of one, by name.

mod set;
mod wish;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use fairlead_core::{Action, Change, Error, Result, Step};
use serde_json::{Value, json};

pub use self::{
    set::{At, Call, Members, Naming, Set, read},
    wish::{Member, Wish, Wishes, check, entry, for_owner, keep_former, record, wishes},
};
use super::{Findings, Op, Record, absent};
use crate::fields::{self, Fields};

/// One set of an object.
pub struct Link {
    /// Its name in the spec.
    pub field: &'static str,
    pub set: &'static dyn Set,
    /// A link that no member of this one can be in too.
    pub rival: &'static str,
    /// Whether the object is neither created nor changed while a member is missing.
    pub is_essential: bool,
    /// Whether an adopted object keeps the members that the spec does not list.
    pub spares_adopted: bool,
}

pub type States = BTreeMap<&'static str, LinkState>;

/// One link as Keycloak has it.
#[derive(Default)]
pub struct LinkState {
    /// Its members, as Keycloak represents them.
    pub current: Members,
    /// What Keycloak put there itself, or another resource did.
    pub exempt: BTreeSet<Member>,
    /// What could become a member, as far as that was looked up.
    available: Members,
    /// What a new object would have. Read only when the spec of the link has changed.
    baseline: BTreeSet<Member>,
    /// Those of the pass that read it.
    findings: Findings,
}

impl Link {
    pub const fn new(field: &'static str, set: &'static dyn Set) -> Self {
        Self { field, set, rival: "", is_essential: false, spares_adopted: false }
    }

    /// Whether it is read before the object is created.
    pub(super) fn precedes_creation(&self) -> bool {
        self.is_essential || self.set.naming() != Naming::Ignored
    }

    /// The link as the object's own representation shows it, if that does.
    pub(super) fn listed(&self, body: &Value) -> Option<LinkState> {
        self.set.listed(body, self.field).map(|current| self.state(current, body))
    }

    fn state(&self, current: Members, body: &Value) -> LinkState {
        let exempt = current.iter().filter(|(member, it)| self.set.is_exempt(member, it, body)).map(|it| it.0.clone());
        LinkState { exempt: exempt.collect(), current, ..LinkState::default() }
    }

    /// The members that the link should end up with.
    fn goal(&self, wishes: &Wishes, state: &LinkState, former: &Record) -> BTreeSet<Member> {
        let wished = |field| wishes.get(field).into_iter().flat_map(|wish: &Wish| wish.members.keys());
        let is_whole = wishes.get(self.field).is_some_and(|wish| wish.whole);
        let was_whole = former.fields.contains(self.field);

        let stays =
            |member| state.exempt.contains(member) || !(is_whole || was_whole || former.had(self.field, member));
        let returns = |member| {
            let is_needed = self.set.is_exempt(member, &Value::Null, &Value::Null);
            former.had(self.rival, member) && (is_needed || !is_whole) || was_whole && !is_whole
        };
        let mut goal: BTreeSet<Member> = state.current.keys().filter(|member| stays(*member)).cloned().collect();
        goal.extend(state.baseline.iter().filter(|member| returns(*member)).cloned());
        goal.extend(wished(self.field).cloned());
        for member in wished(self.rival).chain(wishes.get(self.field).into_iter().flat_map(|wish| &wish.banned)) {
            goal.remove(member);
        }
        goal
    }

    /// The wished members that do not exist.
    fn missing<'a>(&self, wishes: &'a Wishes, state: &'a LinkState) -> impl Iterator<Item = &'a Member> + use<'a> {
        let wished =
            wishes.get(self.field).filter(|_| !self.set.defines()).into_iter().flat_map(|it| it.members.keys());
        wished.filter(|member| !state.current.contains_key(member) && !state.available.contains_key(member))
    }

    fn step(
        &self,
        action: Action,
        member: &Member,
        changes: Vec<Change>,
        body: Value,
        (object, state): (&Arc<Value>, &LinkState),
    ) -> Step<Op> {
        let name = json!(member.to_string());
        let changes = match action {
            Action::Create if changes.is_empty() => vec![Change::new(self.field, &Value::Null, &name)],
            Action::Delete => vec![Change::new(self.field, &name, &Value::Null)],
            _ => changes,
        };
        let (object, findings) = (object.clone(), state.findings.clone());
        let call = Call { set: self.set, action, member: member.clone(), body, object, findings };
        let target = if member.1.is_empty() { self.field.into() } else { format!("{name} in {}", self.field) };
        Step::new(action, target, changes, Op::Link(call))
    }

    /// What a plan shows of a member that is new.
    fn introduce(&self, member: &Member, wished: &Fields) -> Vec<Change> {
        let shown: Fields = wished.iter().map(|(path, value)| (path.clone(), self.set.show(value))).collect();
        match shown.values().next() {
            Some(document) if member.1.is_empty() => Change::within(self.field, &json!({}), document),
            _ => vec![Change::new(format!("{}[{member}]", self.field), &Value::Null, &fields::nest(&shown))],
        }
    }

    /// What a plan shows of the link on an object that is new.
    pub(super) fn show(&self, wish: &Wish) -> Vec<Change> {
        if wish.members.values().any(|details| !details.is_empty()) {
            return wish.members.iter().flat_map(|(member, wished)| self.introduce(member, wished)).collect();
        }
        let names: Value = wish.members.keys().map(ToString::to_string).collect();
        Vec::from_iter((wish.whole || !wish.members.is_empty()).then(|| Change::new(self.field, &Value::Null, &names)))
    }

    /// A member with the wished fields and without those that `former` had, and how it differs from `current`.
    fn revise(&self, member: &Member, current: &Value, wished: &Fields, former: &Record) -> (Vec<Change>, Value) {
        let prefix = format!("{}.", self.field);
        let had = former.members.iter().filter(|(_, members)| members.contains(member));
        let removed = had.filter_map(|(name, _)| name.strip_prefix(&prefix)).filter(|path| !wished.contains_key(*path));
        let (mut changes, mut body) = (Vec::new(), current.clone());
        for (path, value) in
            wished.iter().map(|(path, it)| (path.as_str(), it)).chain(removed.map(|path| (path, &Value::Null)))
        {
            let actual = fields::get(current, path);
            if !self.set.agrees(current, actual, value) {
                let field =
                    if member.1.is_empty() { self.field.into() } else { format!("{}[{member}].{path}", self.field) };
                changes.extend(Change::within(&field, &self.set.show(actual), &self.set.show(value)));
                changes.extend(changes.is_empty().then(|| Change::secret(field)));
                *fields::slot(&mut body, path) = value.clone();
            }
        }
        (changes, body)
    }
}

/// The steps that bring each link that was read to its goal, as far as the members exist.
pub fn plan(links: &[Link], wishes: &Wishes, states: &States, former: &Record, object: &Value) -> Vec<Step<Op>> {
    let (object, nothing) = (LazyLock::new(|| Arc::new(object.clone())), Fields::new());
    let (mut departures, mut arrivals, mut deletions) = (Vec::new(), Vec::new(), Vec::new());
    for (link, state) in links.iter().filter_map(|link| Some((link, states.get(link.field)?))) {
        let goal = link.goal(wishes, state, former);
        // A mistyped name must not cost the member that it was meant for.
        let is_complete = link.missing(wishes, state).next().is_none();
        for (member, body) in state.current.iter().filter(|(member, _)| is_complete && !goal.contains(member)) {
            let removals = if link.set.defines() { &mut deletions } else { &mut departures };
            removals.push(link.step(Action::Delete, member, Vec::new(), body.clone(), (&object, state)));
        }
        for member in &goal {
            let wished = wishes.get(link.field).and_then(|wish| wish.members.get(member)).unwrap_or(&nothing);
            let (action, (changes, body)) = match (state.current.get(member), state.available.get(member)) {
                (Some(current), _) if link.set.is_anothers(current) => continue,
                (Some(current), _) => (Action::Update, link.revise(member, current, wished, former)),
                (None, Some(body)) => (Action::Create, link.revise(member, body, wished, &Record::default())),
                (None, None) if link.set.defines() => {
                    (Action::Create, (link.introduce(member, wished), fields::nest(wished)))
                }
                (None, None) => continue,
            };
            if action == Action::Create || !changes.is_empty() {
                arrivals.push(link.step(action, member, changes, body, (&object, state)));
            }
        }
    }
    // A scope must leave one set before it can join the other, and what is defined is deleted once nothing uses it.
    departures.into_iter().chain(arrivals).chain(deletions.into_iter().rev()).collect()
}

/// The fields in which a creation names members, as far as those exist, so that no further step has to add them.
pub fn at_birth(links: &[Link], wishes: &Wishes, states: &States) -> Value {
    let names = |link: &Link| {
        let state = states.get(link.field)?;
        let goal = link.goal(wishes, state, &Record::default()).into_iter();
        let existing = goal.filter(|it| state.current.contains_key(it) || state.available.contains_key(it));
        Some((link.field, existing.map(|member| member.1).collect::<Value>()))
    };
    links.iter().filter(|link| link.set.naming() != Naming::Ignored).filter_map(names).collect()
}

/// The steps that remove these members.
pub fn cut(links: &[Link], states: &States, members: &[(&str, Member)], object: &Value) -> Vec<Step<Op>> {
    let object = Arc::new(object.clone());
    let step = |(field, member): &(&str, Member)| {
        let (link, state) = (links.iter().find(|link| link.field == *field)?, states.get(field)?);
        Some(link.step(Action::Delete, member, Vec::new(), state.current.get(member)?.clone(), (&object, state)))
    };
    members.iter().filter_map(step).collect()
}

/// The first wished member that does not exist, and whether the object must wait for it.
pub fn first_missing(links: &[Link], wishes: &Wishes, states: &States) -> Option<(bool, Error)> {
    let read = links.iter().filter_map(|link| Some((link, states.get(link.field)?)));
    // Two clients may each want a role of the other, so neither can wait for that.
    let missing = read.flat_map(|(link, state)| {
        link.missing(wishes, state).map(move |it| (link.is_essential && it.0.is_none(), link, it))
    });
    let (essential, link, member) = missing.min_by_key(|(essential, ..)| !essential)?;
    let what = link.set.describe(member);
    let message = format!("spec.{} names {what}, which does not exist. {}.", link.field, link.set.way_out(member));
    Some((essential, absent(message)))
}

/// Keeps a mistyped name from changing anything.
pub fn require_essentials(links: &[Link], wishes: &Wishes, states: &States) -> Result<()> {
    match first_missing(links, wishes, states) {
        Some((true, error)) => Err(error),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sets::Scopes;

    const LINKS: [Link; 2] = [
        Link { rival: "optional", ..Link::new("default", &Scopes { sort: "default", of_realm: false }) },
        Link { rival: "default", ..Link::new("optional", &Scopes { sort: "optional", of_realm: false }) },
    ];
    const BASELINE: [&str; 2] = ["ab", "cd"];

    fn members(letters: &str) -> BTreeSet<Member> {
        letters.chars().map(|letter| Member::named(&letter.to_string().replace('a', "basic"))).collect()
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
        #![proptest_config(fairlead_fuzz::seeded(2000))]

        #[test]
        fn scopes_end_the_same_whatever_was_declared_before(specs in prop::collection::vec(spec(), 1..4)) {
            let [default, optional] = after(&specs);
            prop_assert!(default.is_disjoint(&optional));
            prop_assert_eq!([default, optional], after(&specs[specs.len() - 1..]));
        }
    }
}
