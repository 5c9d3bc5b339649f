//! What every new realm has, so that an import can leave it out and a preview can count on it.
//!
//! `built_in.json` has a digest of each field of each such thing. `cargo xtask generate --built-in` writes it.

use std::{collections::BTreeMap, sync::LazyLock};

use fairlead_core::{Place, Strings, digest};
use serde_json::Value;

use crate::fields::{self, entries, list, text};

/// For each thing, under its place below the realm, the digest of each of its fields.
pub type Facts = BTreeMap<String, Strings>;

pub static FACTS: LazyLock<Facts> =
    LazyLock::new(|| serde_json::from_str(include_str!("built_in.json")).unwrap_or_default());

/// Lists whose members are compared one by one, each with the field that names a member.
pub const BY_MEMBER: [(&str, &str); 2] = [("protocolMappers", "name"), ("requiredActions", "alias")];

/// The places of all that comes with a realm.
pub fn places(realm: &Place) -> impl Iterator<Item = Place> {
    let below = |id: &String| {
        let levels = id.split(", ").filter_map(|level| level.split_once('='));
        levels.fold(realm.clone(), |above, (label, name)| above.then(label, name))
    };
    let default_role = realm.clone().then("role", &format!("default-roles-{}", realm.name().to_lowercase()));
    FACTS.keys().map(below).filter(move |place| place != realm).chain([default_role])
}

/// The facts of one spec. An empty field has none.
pub fn facts_of(spec: &Value, realm: &str) -> Strings {
    let mut facts = Strings::new();
    for (field, value) in entries(spec) {
        let parts: Vec<(String, &Value)> = match BY_MEMBER.iter().find(|it| it.0 == field) {
            Some((_, key)) => list(value).iter().map(|it| (format!("{field}[{}]", text(&it[key])), it)).collect(),
            None if ["attributes", "config"].contains(&&**field) => {
                entries(value).map(|(key, it)| (format!("{field}.{key}"), it)).collect()
            }
            None => vec![(field.clone(), value)],
        };
        let stated = parts.into_iter().filter(|(_, value)| !fields::same(&Value::Null, value, false));
        facts.extend(stated.map(|(path, value)| (path, fingerprint(field, value, realm))));
    }
    facts
}

pub fn fingerprint(field: &str, value: &Value, realm: &str) -> String {
    // In these, the order counts, or false is not what absence means.
    let is_literal = ["authenticationExecutions", "requiredActions"].contains(&field);
    let mut meaning = if is_literal { value.clone() } else { fields::essence(value) }.to_string();
    // The addresses of the consoles have the realm's name in them.
    for root in ["realms", "admin"] {
        meaning = meaning.replace(&format!("/{root}/{realm}/"), &format!("/{root}//"));
    }
    digest(&meaning)[..8].into()
}
