//! How Keycloak treats one kind of object, as data.

use std::collections::BTreeMap;

use fairlead_core::{Error, Mark, Place, Result, spec::SecretValue};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{MASK, Marks, links::Link, realm_path};
use crate::{
    api::Path,
    fields::{self, Fields, text},
};

/// Fields are named by path: `enabled`, or `attributes.frontendUrl` for an entry of a map.
pub struct Table {
    /// The field that names an object.
    pub key: &'static str,
    /// The label of that name in its place.
    pub label: &'static str,
    /// Where a realm keeps these objects. Realms themselves have none.
    pub collection: &'static [&'static str],
    /// The field that follows the collection in an object's own path.
    pub address: &'static str,
    /// Whether a listing of the collection comes in pages.
    pub is_paged: bool,
    pub marks: Marks,
    /// Whether a listing never shows all that is checked of one, whatever its spec declares.
    pub is_swept: bool,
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
    /// Beginnings of the paths of entries that hold secrets or other fields, and that a spec therefore cannot set.
    pub reserved: &'static [&'static str],
    /// In the order in which members are added.
    pub links: &'static [Link],
}

impl Table {
    /// What most kinds have in common.
    pub const PLAIN: Self = Self {
        key: "name",
        label: "",
        is_paged: true,
        is_swept: false,
        collection: &[],
        address: "id",
        marks: Marks::Attributes,
        defaults: |_| &Value::Null,
        recent: &[],
        fixed: &[],
        ordered: &[],
        custom: &[],
        secrets: &[],
        not_sent_back: &[],
        merges_maps: false,
        reserved: &[],
        links: &[],
    };

    /// What it takes to write a realm, which the engine itself does for marks that are kept there.
    pub const OF_REALMS: Self = Self {
        key: "realm",
        label: "realm",
        address: "realm",
        not_sent_back: &["clientProfiles", "clientPolicies", "notBefore"],
        ..Self::PLAIN
    };

    pub fn collection_path(&self, place: &Place) -> Result<Path> {
        Ok(if self.collection.is_empty() {
            Path::new(&["admin", "realms"])
        } else {
            realm_path(place)?.join(self.collection)
        })
    }

    /// An object's own path.
    pub fn path(&self, place: &Place, body: &Value) -> Result<Path> {
        Ok(self.collection_path(place)?.join(&[text(&body[self.address])]))
    }

    /// An object that was read, as an update may send it.
    pub fn sendable(&self, mut body: Value) -> Value {
        for path in self.not_sent_back {
            fields::remove(&mut body, path);
        }
        body
    }

    /// Refuses what the schema cannot see.
    pub(super) fn check(&self, fields: &Fields, secrets: &BTreeMap<&str, SecretValue>) -> Result<()> {
        for path in fields.keys() {
            let Some((map @ ("attributes" | "config"), name)) = path.split_once('.') else { continue };
            Mark::reserve(&format!("spec.{map}"), &name.replacen("fairlead.dev.", Mark::PREFIX, 1))?;
            let problem = if name.is_empty() || name.chars().count() > 255 {
                "a name has 1 to 255 characters. Rename it"
            } else if self.collection.is_empty() && (self.defaults)(&Value::Null).get(name).is_some() {
                "that is a field of the spec. Move it there"
            } else if self.secrets.contains(&path.as_str()) && map == "config" {
                &format!("that is a secret. Put it into a Secret, and name that in spec.{name}Ref")
            } else if self.reserved.iter().any(|start| path.starts_with(start)) {
                "Keycloak keeps a secret or another field under that name. Remove it"
            } else {
                continue;
            };
            return Err(Error::invalid(format!("spec.{map} has the key {name:?}, but {problem}.")));
        }
        for (path, secret) in secrets {
            let (text, field) = (secret.text.expose_secret(), path.trim_start_matches("config."));
            if text == MASK || field == *path && text.chars().count() > 255 {
                return Err(Error::invalid(format!(
                    "spec.{field}Ref leads to a row of asterisks, or to more than 255 characters. Put the real value \
                     into that Secret."
                )));
            }
        }
        Ok(())
    }
}
