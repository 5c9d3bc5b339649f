//! How Keycloak treats one kind of object, as data.

use std::collections::BTreeMap;

use fairlead_core::{Error, Mark, Place, Result, spec::SecretValue};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{MASK, fields::Fields, links::Link};
use crate::api::Path;

/// Fields are named by path: `enabled`, or `attributes.frontendUrl` for an entry of a map.
pub struct Table {
    /// The field that names an object.
    pub key: &'static str,
    /// Where a realm keeps these objects. Realms themselves have none.
    pub collection: Option<&'static str>,
    /// What a new object is made from, and what a removed field returns to. It may depend on the object.
    pub defaults: fn(&Value) -> &'static Value,
    /// Fields that older servers refuse, so that they are sent only if declared.
    pub recent: &'static [&'static str],
    /// Fields that only a new object can differ in.
    pub fixed: &'static [&'static str],
    /// Lists whose order has meaning.
    pub ordered: &'static [&'static str],
    /// Fields that the kind compares by itself.
    pub custom: &'static [&'static str],
    /// Fields that are never shown. Keycloak reads them back either as they are or as the mask.
    pub secrets: &'static [&'static str],
    /// Fields that a read shows, and an update must not send back.
    pub not_sent_back: &'static [&'static str],
    /// Whether an update merges maps, so that only a null removes an entry. Otherwise it replaces them.
    pub merges_maps: bool,
    /// Beginnings of attribute names that hold secrets or other fields, and that a spec therefore cannot set.
    pub reserved_attributes: &'static [&'static str],
    /// Creations and deletions that name the same exclusion run one at a time.
    pub exclusion: Option<&'static str>,
    /// In the order in which members are added.
    pub links: &'static [Link],
}

impl Table {
    pub(super) fn collection_path(&self, place: &Place) -> Result<Path> {
        match self.collection {
            Some(collection) => Ok(Path::realm(place.require("realm")?).join(&[collection])),
            None => Ok(Path::new(&["admin", "realms"])),
        }
    }

    /// What follows the collection in an object's own path.
    pub(super) fn address(&self, body: &Value) -> String {
        body[if self.collection.is_some() { "id" } else { self.key }].as_str().unwrap_or_default().into()
    }

    /// Refuses what the schema cannot see.
    pub(super) fn check(&self, fields: &Fields, secrets: &BTreeMap<&str, SecretValue>) -> Result<()> {
        for name in fields.keys().filter_map(|path| path.strip_prefix("attributes.")) {
            Mark::reserve("spec.attributes", name)?;
            let problem = if name.is_empty() || name.chars().count() > 255 {
                "a name has 1 to 255 characters. Rename it"
            } else if self.collection.is_none() && (self.defaults)(&Value::Null).get(name).is_some() {
                "that is a field of the spec. Move it there"
            } else if self.reserved_attributes.iter().any(|start| name.starts_with(start)) {
                "Keycloak keeps a secret or another field under that name. Remove it"
            } else {
                continue;
            };
            return Err(Error::invalid(format!("spec.attributes has the key {name:?}, but {problem}.")));
        }
        for (path, secret) in secrets {
            let text = secret.text.expose_secret();
            if text == MASK || text.chars().count() > 255 {
                return Err(Error::invalid(format!(
                    "spec.{path}Ref leads to a row of asterisks, or to more than 255 characters. Put the real value \
                     into that Secret."
                )));
            }
        }
        Ok(())
    }
}
