//! What a spec says of its links, and the record of that which the object keeps.

use std::{collections::BTreeMap, fmt};

use fairlead_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Link;
use crate::{
    engine::Record,
    fields::{self, Fields},
};

/// A member, by name. The first part says whose it is, such as the client of a role.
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
#[derive(Clone, Default)]
pub struct Wish {
    /// The members that it must have, each with the fields that it must have.
    pub members: BTreeMap<Member, Fields>,
    /// Whether it must have no others.
    pub whole: bool,
    /// Members that it must not have in any case.
    pub banned: Vec<Member>,
    /// Whether a listing of the object is not enough to check it, even if that shows the members.
    pub is_swept: bool,
}

impl Wish {
    /// Exactly these members.
    pub fn only(members: impl IntoIterator<Item = Member>) -> Self {
        Self::defining(members.into_iter().map(|member| (member, Fields::new())))
    }

    /// Exactly the members with these names.
    pub fn naming<Name: std::ops::Deref<Target = str>>(names: &[Name]) -> Self {
        Self::only(names.iter().map(|name| Member::named(name)))
    }

    /// Exactly these members, with these fields.
    pub fn defining(members: impl IntoIterator<Item = (Member, Fields)>) -> Self {
        Self { members: members.into_iter().collect(), whole: true, ..Self::default() }
    }

    /// The same members, and any others.
    pub fn at_least(self) -> Self {
        Self { whole: false, ..self }
    }
}

pub type Wishes = BTreeMap<&'static str, Wish>;

/// The wishes for those links that a spec declares.
pub fn wishes(all: impl IntoIterator<Item = (&'static str, Option<Wish>)>) -> Wishes {
    all.into_iter().filter_map(|(field, wish)| Some((field, wish?))).collect()
}

/// A member that is named by the field `key` of its representation, with all fields of that which are set.
pub fn entry(key: &str, representation: Value) -> (Member, Fields) {
    let member = Member::named(fields::text(&representation[key]));
    let Value::Object(details) = representation else { return (member, Fields::new()) };
    (member, details.into_iter().filter(|(_, value)| !value.is_null()).collect())
}

/// Refuses a member that is wished for in two links that rule each other out.
pub fn check(links: &[Link], wishes: &Wishes) -> Result<()> {
    for (link, wish, rival) in
        links.iter().filter_map(|link| Some((link, wishes.get(link.field)?, wishes.get(link.rival)?)))
    {
        if let Some(Member(_, name)) = wish.members.keys().find(|member| rival.members.contains_key(member)) {
            return Err(Error::invalid(format!(
                "spec.{} and spec.{} both list {name:?}. Keep one.",
                link.field, link.rival
            )));
        }
    }
    Ok(())
}

/// The wishes as they hold for an object that we created, or else adopted.
pub fn for_owner(links: &[Link], wishes: &Wishes, created_by_us: bool) -> Wishes {
    let mut wishes = wishes.clone();
    for link in links.iter().filter(|link| link.spares_adopted && !created_by_us) {
        wishes.entry(link.field).and_modify(|wish| wish.whole = false);
    }
    wishes
}

/// Adds the wishes to a record.
pub fn record(wishes: &Wishes, record: &mut Record) {
    for (field, wish) in wishes {
        record.fields.extend(wish.whole.then(|| (*field).into()));
        record.members.insert((*field).into(), wish.members.keys().cloned().collect());
        for (member, details) in &wish.members {
            for path in details.keys().filter(|path| *path == "description" || path.starts_with("config.")) {
                record.members.entry(format!("{field}.{path}")).or_default().insert(member.clone());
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
