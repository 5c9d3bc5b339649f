//! What a spec has declared, kept beside the mark so that a removed field can return to its default.

use std::collections::{BTreeMap, BTreeSet};

use fairlead_core::Strings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::links::Member;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The paths of fields, and the names of links that were declared whole.
    pub fields: BTreeSet<String>,
    /// The members that each link was given.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub members: BTreeMap<String, BTreeSet<Member>>,
    /// For each field that cannot be compared, what stands in for the value that was sent.
    #[serde(skip_serializing_if = "Strings::is_empty")]
    pub revisions: Strings,
}

impl Record {
    pub const PATH: &str = "attributes.fairlead.dev/declared";

    /// Whether a link was given this member.
    pub fn had(&self, link: &str, member: &Member) -> bool {
        self.members.get(link).is_some_and(|members| members.contains(member))
    }

    pub fn of(body: &Value) -> Self {
        let text = crate::fields::get(body, Self::PATH).as_str();
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }
}
