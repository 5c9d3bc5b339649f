//! A realm's user profile. Keycloak drops attributes that it does not list, so it must list those of the mark.

use std::sync::LazyLock;

use async_trait::async_trait;
use fairlead_core::Result;
use serde_json::{Value, json};

use crate::{
    api::{Admin, Path},
    engine::Preparation,
    fields::{self, list, text},
};

/// A profile allows no slash in a name.
pub const PREFIX: &str = "fairlead.dev.";
/// The label of a place that stands for an attribute which the profile allows. `*` stands for all.
pub const ATTRIBUTE: &str = "user profile attribute";
const MARKS: [&str; 4] = ["owner", "origin", "adopted", "declared"];

/// The profile of a new realm.
pub static DEFAULT: LazyLock<Value> = LazyLock::new(|| {
    let attribute = |name: &str, validations: Value| {
        let mut attribute = json!({"name": name, "displayName": format!("${{{name}}}"), "validations": validations});
        attribute["permissions"] = json!({"view": ["admin", "user"], "edit": ["admin", "user"]});
        if name != "username" {
            attribute["required"] = json!({"roles": ["user"]});
        }
        attribute
    };
    let name = json!({"length": {"max": 255}, "person-name-prohibited-characters": {}});
    let username = json!({"length": {"min": 3, "max": 255}, "username-prohibited-characters": {}, "up-username-not-idn-homograph": {}});
    json!({
        "attributes": [
            attribute("username", username),
            attribute("email", json!({"email": {}, "length": {"max": 255}})),
            attribute("firstName", name.clone()),
            attribute("lastName", name),
        ],
        "groups": [{"name": "user-metadata", "displayHeader": "User metadata", "displayDescription": "Attributes, which refer to user metadata"}],
    })
});

/// The attribute that users have if the realm has locales, whatever its profile says.
pub const LOCALE: &str = "locale";

pub fn path(realm: &Path) -> Path {
    realm.join(&["users", "profile"])
}

pub fn lists(profile: &Value, name: &str) -> bool {
    list(&profile["attributes"]).iter().any(|attribute| attribute["name"] == name)
}

/// Whether administrators may give users attributes that it does not list.
pub fn takes_any(profile: &Value) -> bool {
    ["ENABLED", "ADMIN_EDIT"].contains(&text(&profile["unmanagedAttributePolicy"]))
}

pub fn has_marks(profile: &Value) -> bool {
    let has = |wanted: Value| {
        let mut named = list(&profile["attributes"]).iter().filter(|it| it["name"] == wanted["name"]);
        named.any(|it| fields::essence(it) == fields::essence(&wanted))
    };
    MARKS.map(mark).into_iter().all(has)
}

/// Only administrators see or change it.
fn mark(name: &str) -> Value {
    json!({"name": format!("{PREFIX}{name}"), "permissions": {"view": ["admin"], "edit": ["admin"]}, "multivalued": name == "declared"})
}

pub fn without_marks(mut profile: Value) -> Value {
    if let Some(Value::Array(attributes)) = profile.get_mut("attributes") {
        attributes.retain(|attribute| !text(&attribute["name"]).starts_with(PREFIX));
    }
    profile
}

pub fn with_marks(profile: Value) -> Value {
    let mut profile = without_marks(profile);
    let attributes = list(&profile["attributes"]).iter().cloned().chain(MARKS.map(mark)).collect();
    *fields::slot(&mut profile, "attributes") = attributes;
    profile
}

/// The order of attributes is that of the forms.
pub fn same(one: &Value, other: &Value) -> bool {
    let names = |profile| list(profile).iter().map(|attribute| &attribute["name"]);
    fields::essence(one) == fields::essence(other) && names(&one["attributes"]).eq(names(&other["attributes"]))
}

/// Has the profile list the mark.
pub struct AllowMarks;

#[async_trait]
impl Preparation for AllowMarks {
    async fn make(&self, api: &Admin, realm: &Path) -> Result<()> {
        let profile = api.get(&path(realm)).await?;
        if has_marks(&profile) { Ok(()) } else { api.put(&path(realm), &with_marks(profile)).await }
    }
}
