//! The parts of a realm that have endpoints of their own.

use async_trait::async_trait;
use fairlead_core::{Action, Result};
use serde_json::{Value, json};

use super::{DOCUMENT, by, document, profile};
use crate::{
    api::{Admin, Path},
    engine::links::{At, Member, Members, Set},
    fields::{self, list, text},
};

/// The name of the client profile, and of the client policy, that let a rotated secret overlap with the old one.
pub const ROTATION_POLICY: &str = "fairlead-secret-rotation";

/// A required action always exists, so removing one gives it the settings that it has in a new realm.
pub struct RequiredActions;

impl RequiredActions {
    const OFF_BY_DEFAULT: [&str; 3] = ["TERMS_AND_CONDITIONS", "delete_account", "UPDATE_EMAIL"];

    /// An action's settings in a new realm.
    fn defaults(alias: &str) -> Value {
        json!({"enabled": !Self::OFF_BY_DEFAULT.contains(&alias), "defaultAction": false, "config": {}})
    }

    async fn all(at: &At<'_>, which: &str) -> Result<Vec<Value>> {
        at.api.get(&at.realm.join(&["authentication", which])).await
    }
}

#[async_trait]
impl Set for RequiredActions {
    async fn list(&self, at: &At<'_>) -> Result<Members> {
        Ok(by("alias", Self::all(at, "required-actions").await?))
    }

    fn is_exempt(&self, member: &Member, action: &Value, _: &Value) -> bool {
        Self::defaults(&member.1)
            .as_object()
            .into_iter()
            .flatten()
            .all(|(name, value)| fields::same(&action[name], value, false))
    }

    async fn find(&self, at: &At<'_>, member: &Member) -> Result<Option<Value>> {
        Ok(by("providerId", Self::all(at, "unregistered-required-actions").await?).remove(member))
    }

    fn describe(&self, member: &Member) -> String {
        format!("the required action {:?}", member.1)
    }

    async fn write(&self, at: &At<'_>, action: Action, member: &Member, mut body: Value) -> Result<()> {
        if body.get("alias").is_none() {
            let provider = json!({"providerId": member.1, "name": body["name"]});
            at.api.post(&at.realm.join(&["authentication", "register-required-action"]), &provider).await?;
            body["alias"] = member.1.clone().into();
        }
        if let (Action::Delete, Value::Object(defaults)) = (action, Self::defaults(&member.1)) {
            for (name, value) in defaults {
                body[name] = value;
            }
        }
        at.api.put(&at.realm.join(&["authentication", "required-actions", &member.1]), &body).await
    }
}

/// Texts by locale and key.
pub struct Texts;

#[async_trait]
impl Set for Texts {
    fn defines(&self) -> bool {
        true
    }

    async fn list(&self, at: &At<'_>) -> Result<Members> {
        let (path, mut texts) = (at.realm.join(&["localization"]), Members::new());
        for locale in at.api.get::<Vec<String>>(&path).await? {
            let entries: fairlead_core::Strings = at.api.get(&path.join(&[&locale])).await?;
            texts.extend(
                entries.into_iter().map(|(key, text)| (Member(Some(locale.clone()), key), json!({"text": text}))),
            );
        }
        Ok(texts)
    }

    async fn write(&self, at: &At<'_>, action: Action, Member(locale, key): &Member, body: Value) -> Result<()> {
        let path = at.realm.join(&["localization", locale.as_deref().unwrap_or_default()]);
        match action {
            Action::Delete => at.api.delete(&path.join(&[key])).await,
            _ => at.api.post(&path, &json!({key: body["text"]})).await.map(drop),
        }
    }
}

/// A realm's client `profiles` or `policies`, which Keycloak replaces only as a whole list.
pub struct ClientPolicies(pub &'static str);

impl ClientPolicies {
    pub async fn read(&self, api: &Admin, realm: &Path) -> Result<Vec<Value>> {
        Ok(list(&api.get::<Value>(&realm.join(&["client-policies", self.0])).await?[self.0]).to_vec())
    }

    /// Puts an entry in the place of the one with this name, or with null removes that.
    pub async fn replace(&self, api: &Admin, realm: &Path, name: &str, entry: Value) -> Result<()> {
        let mut entries = self.read(api, realm).await?;
        match entries.iter_mut().find(|entry| entry["name"] == name) {
            Some(old) => *old = entry,
            None => entries.push(entry),
        }
        entries.retain(|entry| !entry.is_null());
        api.put(&realm.join(&["client-policies", self.0]), &json!({self.0: entries})).await
    }
}

#[async_trait]
impl Set for ClientPolicies {
    fn defines(&self) -> bool {
        true
    }

    async fn list(&self, at: &At<'_>) -> Result<Members> {
        let entries = self.read(at.api, &at.realm).await?.into_iter();
        Ok(entries.map(|entry| (Member::named(text(&entry["name"])), json!({DOCUMENT: entry}))).collect())
    }

    fn is_exempt(&self, member: &Member, _: &Value, _: &Value) -> bool {
        member.1 == ROTATION_POLICY
    }

    fn agrees(&self, _: &Value, actual: &Value, wanted: &Value) -> bool {
        fields::essence(actual) == fields::essence(wanted)
    }

    async fn write(&self, at: &At<'_>, action: Action, member: &Member, mut body: Value) -> Result<()> {
        let entry = if action == Action::Delete { Value::Null } else { body[DOCUMENT].take() };
        self.replace(at.api, &at.realm, &member.1, entry).await
    }
}

/// The user profile, as one member. Removing that makes it the profile of a new realm.
pub struct UserProfile;

#[async_trait]
impl Set for UserProfile {
    fn defines(&self) -> bool {
        true
    }

    async fn list(&self, at: &At<'_>) -> Result<Members> {
        let profile = profile::without_marks(at.api.get(&profile::path(&at.realm)).await?);
        Ok([(document(), json!({DOCUMENT: profile}))].into())
    }

    fn is_exempt(&self, _: &Member, body: &Value, _: &Value) -> bool {
        profile::same(&body[DOCUMENT], &profile::DEFAULT)
    }

    fn show(&self, profile: &Value) -> Value {
        let order: Value = list(&profile["attributes"]).iter().map(|attribute| text(&attribute["name"])).collect();
        let mut shown = fields::essence(profile);
        *fields::slot(&mut shown, "order") = order;
        shown
    }

    fn agrees(&self, _: &Value, actual: &Value, wanted: &Value) -> bool {
        profile::same(actual, wanted)
    }

    async fn write(&self, at: &At<'_>, action: Action, _: &Member, body: Value) -> Result<()> {
        let (path, wanted) =
            (profile::path(&at.realm), if action == Action::Delete { &*profile::DEFAULT } else { &body[DOCUMENT] });
        let keeps_marks = profile::has_marks(&at.api.get(&path).await?);
        at.api.put(&path, &if keeps_marks { profile::with_marks(wanted.clone()) } else { wanted.clone() }).await
    }
}
