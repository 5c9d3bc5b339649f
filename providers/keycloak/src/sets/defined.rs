//! Sets whose members are made from the spec: a client's roles, and mappers.

use async_trait::async_trait;
use fairlead_core::{Action, Mark, Result};
use serde_json::Value;

use super::{by, roles::UMA_PROTECTION};
use crate::{
    api::Path,
    engine::links::{At, Member, Members, Set},
    fields::{self, list, text},
};

/// A pairwise mapper breaks every login without this, and a new one would change every user's `sub`.
pub const SALT: &str = "pairwiseSubAlgorithmSalt";

/// Whether a mapper shows this setting whatever it was given. One of groups writes it into Keycloak's cache at each login.
pub fn is_forced(mapper: &Value, setting: &str) -> bool {
    setting == "multivalued" && text(&mapper["protocolMapper"]).ends_with("group-membership-mapper")
}

/// Creates a member in a collection, and changes or deletes it by its id in another.
async fn write(at: &At<'_>, action: Action, [collection, by_id]: [&Path; 2], body: &Value) -> Result<()> {
    match action {
        Action::Create => at.api.post(collection, body).await.map(drop),
        Action::Update => at.api.put(&by_id.join(&[text(&body["id"])]), body).await,
        Action::Delete => at.api.delete(&by_id.join(&[text(&body["id"])])).await,
    }
}

pub struct ClientRoles;

#[async_trait]
impl Set for ClientRoles {
    fn defines(&self) -> bool {
        true
    }

    async fn list(&self, at: &At<'_>) -> Result<Members> {
        Ok(by("name", at.api.get::<Vec<Value>>(&at.path.join(&["roles"]).with("briefRepresentation", "false")).await?))
    }

    fn is_exempt(&self, member: &Member, role: &Value, _: &Value) -> bool {
        member.1 == UMA_PROTECTION || self.is_anothers(role)
    }

    fn is_anothers(&self, role: &Value) -> bool {
        Mark::read(|key| role["attributes"][key][0].as_str()).is_some()
    }

    async fn write(&self, at: &At<'_>, action: Action, _: &Member, role: Value) -> Result<()> {
        write(at, action, [&at.path.join(&["roles"]), &at.realm.join(&["roles-by-id"])], &role).await
    }
}

#[derive(PartialEq)]
pub enum Mappers {
    OfScope,
    OfProvider,
}

#[async_trait]
impl Set for Mappers {
    fn defines(&self) -> bool {
        true
    }

    /// A scope shows its mappers as they are stored, and their own endpoint with defaults filled in.
    fn listed(&self, scope: &Value, field: &str) -> Option<Members> {
        (*self == Self::OfScope).then(|| by("name", list(&scope[field]).to_vec()))
    }

    async fn list(&self, at: &At<'_>) -> Result<Members> {
        Ok(by("name", at.api.get::<Vec<Value>>(&at.path.join(&["mappers"])).await?))
    }

    /// Keycloak gives a pairwise mapper a salt, which is as good as a secret.
    fn show(&self, value: &Value) -> Value {
        let mut value = value.clone();
        // Keycloak ignores an empty setting, and stores one only on import.
        if let Value::Object(config) = &mut value {
            config.retain(|key, value| key != SALT && *value != "");
        }
        value
    }

    fn agrees(&self, mapper: &Value, actual: &Value, wanted: &Value) -> bool {
        let chosen = |value| {
            let mut value = self.show(value);
            value.as_object_mut().into_iter().for_each(|config| config.retain(|key, _| !is_forced(mapper, key)));
            value
        };
        fields::same(&chosen(actual), &chosen(wanted), false) && wanted.get(SALT).is_none_or(|it| *it == actual[SALT])
    }

    async fn write(&self, at: &At<'_>, action: Action, member: &Member, mut mapper: Value) -> Result<()> {
        let path = if *self == Self::OfScope {
            // A new salt would change every user's `sub`.
            let stored = list(&at.object["protocolMappers"]).iter().find(|stored| stored["name"] == *member.1);
            if let Some(salt) =
                stored.and_then(|it| it["config"].get(SALT)).filter(|_| mapper["config"].get(SALT).is_none())
            {
                *fields::slot(&mut mapper, &format!("config.{SALT}")) = salt.clone();
            }
            at.path.join(&["protocol-mappers", "models"])
        } else {
            mapper["identityProviderAlias"] = at.object["alias"].clone();
            at.path.join(&["mappers"])
        };
        write(at, action, [&path, &path], &mapper).await
    }
}

/// The mappers of an LDAP provider, which are components below it.
pub struct ComponentMappers;

#[async_trait]
impl Set for ComponentMappers {
    fn defines(&self) -> bool {
        true
    }

    async fn list(&self, at: &At<'_>) -> Result<Members> {
        let mut mappers: Vec<Value> =
            at.api.get(&at.realm.join(&["components"]).with("parent", text(&at.object["id"]))).await?;
        mappers.iter_mut().for_each(config_as_text);
        Ok(by("name", mappers))
    }

    /// Keycloak adds these by itself, and logins need them.
    fn is_exempt(&self, member: &Member, _: &Value, _: &Value) -> bool {
        let own = "username,first name,last name,full name,email,creation date,modify date,MSAD account controls,\
                   Kerberos principal attribute mapper";
        own.split(',').any(|name| name == member.1)
    }

    async fn write(&self, at: &At<'_>, action: Action, _: &Member, mut mapper: Value) -> Result<()> {
        config_as_lists(&mut mapper);
        mapper["parentId"] = at.object["id"].clone();
        mapper["providerType"] = "org.keycloak.storage.ldap.mappers.LDAPStorageMapper".into();
        let path = at.realm.join(&["components"]);
        write(at, action, [&path, &path], &mapper).await
    }
}

fn config_values(component: &mut Value) -> impl Iterator<Item = &mut Value> {
    component.get_mut("config").and_then(Value::as_object_mut).into_iter().flat_map(|config| config.values_mut())
}

pub fn config_as_text(component: &mut Value) {
    for value in config_values(component) {
        if let [only] = list(value) {
            *value = only.clone();
        }
    }
}

/// An empty list removes a setting.
pub fn config_as_lists(component: &mut Value) {
    for value in config_values(component).filter(|value| !value.is_array()) {
        *value = Some(value.take()).into_iter().filter(|it| !it.is_null()).collect();
    }
}
