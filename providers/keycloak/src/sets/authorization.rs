//! A client's authorization settings, as one document in the form of Keycloak's export.

use async_trait::async_trait;
use fairlead_core::{Action, Result};
use serde_json::{Value, json};

use super::{DOCUMENT, by, document};
use crate::{
    api::Path,
    engine::links::{At, Member, Members, Set},
    fields::{self, list, text},
};

/// The lists of the document in the order in which they can be pruned, each with its endpoint and its field of ids.
const LISTS: [(&str, &str, &str); 3] =
    [("policies", "policy", "id"), ("resources", "resource", "_id"), ("scopes", "scope", "id")];

pub struct Authorization;

#[async_trait]
impl Set for Authorization {
    fn defines(&self) -> bool {
        true
    }

    async fn list(&self, at: &At<'_>) -> Result<Members> {
        if at.object["authorizationServicesEnabled"] != true {
            return Ok(Members::new());
        }
        let settings: Value = at.api.get(&at.path.join(&["authz", "resource-server", "settings"])).await?;
        Ok([(document(), json!({DOCUMENT: settings}))].into())
    }

    fn agrees(&self, _: &Value, actual: &Value, wanted: &Value) -> bool {
        let mut actual = actual.clone();
        for name in ["resources", "scopes"].into_iter().filter(|name| is_open(wanted, name)) {
            let declared = by("name", list(&wanted[name]).to_vec());
            actual[name] = list(&actual[name])
                .iter()
                .filter(|it| declared.contains_key(&Member::named(text(&it["name"]))))
                .cloned()
                .collect();
        }
        meaning(&actual) == meaning(wanted)
    }

    fn show(&self, settings: &Value) -> Value {
        if settings.is_null() { Value::Null } else { meaning(settings) }
    }

    async fn write(&self, at: &At<'_>, action: Action, _: &Member, body: Value) -> Result<()> {
        // Turning the services off, which comes first, has deleted it all.
        if action == Action::Delete {
            return Ok(());
        }
        let (server, wanted) = (at.path.join(&["authz", "resource-server"]), &body[DOCUMENT]);
        let lists = LISTS.map(|(name, endpoint, id)| List { at, name, path: server.join(&[endpoint]), id });
        let [_, resources, scopes] = &lists;
        // An import updates these too, but leaves them stale in Keycloak's cache, and empties none of their fields.
        scopes.upsert(wanted).await?;
        resources.upsert(wanted).await?;
        let mut rest = wanted.clone();
        (rest["scopes"], rest["resources"]) = (json!([]), json!([]));
        at.api.post(&server.join(&["import"]), &rest).await?;
        for list in lists.iter().filter(|list| !is_open(wanted, list.name)) {
            list.prune(wanted).await?;
        }
        Ok(())
    }
}

/// One list of the document, at its own endpoint.
struct List<'a> {
    at: &'a At<'a>,
    name: &'static str,
    path: Path,
    id: &'static str,
}

impl List<'_> {
    /// What users own is theirs, and is in no export.
    async fn stored(&self) -> Result<Members> {
        let is_servers =
            |it: &Value| it["type"] != "uma" && it["owner"].get("id").is_none_or(|id| *id == self.at.object["id"]);
        Ok(by("name", self.at.api.all(&self.path, is_servers).await?.unwrap_or_default()))
    }

    async fn upsert(&self, settings: &Value) -> Result<()> {
        let stored = self.stored().await?;
        for (member, item) in by("name", list(&settings[self.name]).to_vec()) {
            match stored.get(&member) {
                Some(old) => self.at.api.put(&self.path.join(&[text(&old[self.id])]), &item).await?,
                None => drop(self.at.api.post(&self.path, &item).await?),
            }
        }
        Ok(())
    }

    async fn prune(&self, settings: &Value) -> Result<()> {
        let wanted = by("name", list(&settings[self.name]).to_vec());
        for (member, item) in self.stored().await?.into_iter().filter(|(member, _)| !wanted.contains_key(member)) {
            // Deleting a policy can take a permission with it.
            if let Err(error) = self.at.api.delete(&self.path.join(&[text(&item[self.id])])).await
                && self.stored().await?.contains_key(&member)
            {
                return Err(error);
            }
        }
        Ok(())
    }
}

/// Whether the application may add to a list by itself, so that what it adds must stay.
fn is_open(settings: &Value, name: &str) -> bool {
    name != "policies" && settings["allowRemoteResourceManagement"] == true
}

/// A policy's settings are JSON within text, and ids and order differ from server to server.
fn meaning(settings: &Value) -> Value {
    fn unpack(value: &Value) -> Value {
        match value {
            Value::String(text) if text.starts_with('[') => {
                serde_json::from_str(text).unwrap_or_else(|_| value.clone())
            }
            Value::String(text) if text == "false" => false.into(),
            Value::Array(items) => items.iter().map(unpack).collect(),
            Value::Object(entries) => {
                let stated = entries.iter().filter(|(name, _)| !["id", "_id", "clientId"].contains(&name.as_str()));
                stated.map(|(name, value)| (name, unpack(value))).collect()
            }
            _ => value.clone(),
        }
    }
    let mut settings = unpack(settings);
    fields::remove(&mut settings, "name");
    // A resource's scopes are named, and the export repeats their other fields.
    for resource in settings.get_mut("resources").and_then(Value::as_array_mut).into_iter().flatten() {
        resource["scopes"] = list(&resource["scopes"]).iter().map(|scope| scope["name"].clone()).collect();
    }
    fields::essence(&settings)
}
