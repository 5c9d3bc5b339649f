//! The forms that exports come in: one realm, a list of them, users in files of their own, or a KeycloakRealmImport.

use std::collections::BTreeMap;

use fairlead_core::{Error, Result, import::Import};
use serde_json::Value;

use super::{Importer, Options};
use crate::{
    built_in,
    fields::{entries, list, text},
};

const USERS: [&str; 2] = ["users", "federatedUsers"];

/// The realms in some files, which may be exports or have been written by hand for Keycloak to import.
#[derive(Default)]
pub struct Exports {
    realms: BTreeMap<String, Value>,
    /// What only adds users to a realm.
    supplements: Vec<Value>,
}

impl Exports {
    /// Takes in one document.
    pub fn add(&mut self, mut document: Value) -> Result<()> {
        if let Value::Array(realms) = document {
            return realms.into_iter().try_for_each(|realm| self.add(realm));
        }
        if document["kind"] == "KeycloakRealmImport" && document["spec"]["realm"].is_object() {
            return self.add(document["spec"]["realm"].take());
        }
        let name = text(&document["realm"]).to_owned();
        if name.is_empty() || document.get("auth-server-url").is_some() {
            return Err(Error::invalid(format!(
                "This is {}, and no realm export. Get one with `kc.sh export`, or under Realm settings > Partial export.",
                mistaken_for(&document)
            )));
        }
        let is_supplement = |(field, _): (&String, _)| field == "realm" || USERS.contains(&field.as_str());
        if entries(&document).all(is_supplement) && entries(&document).count() > 1 {
            self.supplements.push(document);
        } else if self.realms.insert(name.clone(), document).is_some() {
            return Err(Error::invalid(format!("Another export is of the realm {name:?} too. Pass only one.")));
        }
        Ok(())
    }

    /// Imports the realm with this name, or the only one.
    pub fn import(mut self, realm: Option<&str>, options: &Options) -> Result<Import> {
        for supplement in self.supplements {
            let name = &supplement["realm"];
            let export = self.realms.entry(text(name).into()).or_insert_with(|| serde_json::json!({"realm": name}));
            for field in USERS {
                let mut all = if let Value::Array(users) = export[field].take() { users } else { Vec::new() };
                all.extend_from_slice(list(&supplement[field]));
                export[field] = all.into();
            }
        }
        let names = self.realms.keys().collect::<Vec<_>>();
        let export = match (realm, &names[..]) {
            (_, []) => return Err(Error::invalid("The input is empty. Check the path, or what was piped in.")),
            (None, [only]) => self.realms.get(*only),
            _ => realm.and_then(|name| self.realms.get(name)),
        };
        let export = export.ok_or_else(|| {
            Error::invalid(format!("The files hold the realms {names:?}. Name one of them with --realm."))
        })?;
        Ok(Importer::new(export, options, false, Some(&built_in::FACTS)).run().import)
    }
}

fn mistaken_for(document: &Value) -> &'static str {
    match ["auth-server-url", "clientId", "issuer", "apiVersion"].map(|field| document.get(field).is_some()) {
        [true, ..] => "the configuration of a client adapter",
        [_, true, ..] => "the export of one client",
        [_, _, true, _] => "a discovery document",
        [.., true] => "a Kubernetes manifest",
        _ => "a document without a name in the field \"realm\"",
    }
}
