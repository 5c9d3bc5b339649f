//! A spec in FSx's terms.

use std::collections::BTreeMap;

use fairlead_core::{
    Error, Inputs, Mark, Place, Result, Strings,
    spec::{SecretRef, SecretValue},
};
use serde::Deserialize;
use serde_json::Value;

use super::table::Table;
use crate::{
    fsx::claim::Claim,
    grant::Grant,
    region::{
        fields::{self, Fields},
        quota::Quota,
    },
    tags,
};

pub struct Desired {
    pub place: Place,
    /// What the spec declares, and is held.
    pub fields: Fields,
    /// What a creation sends besides, unless it is declared. It is never compared afterwards.
    pub at_birth: Fields,
    /// By the path of their field.
    pub passwords: BTreeMap<&'static str, SecretValue>,
    pub tags: Strings,
    /// Why the thing cannot be created now. It means nothing to one that exists.
    pub obstacle: Option<Error>,
    pub quota: Option<Quota>,
    pub claim: Option<Claim>,
    /// The outputs of the parent's resource.
    pub parent: Strings,
    /// Tells this resource from an earlier one of the same name.
    pub(super) uid: String,
    /// The resource, as a mark names it.
    pub(super) owner: String,
}

impl Desired {
    pub(super) async fn read(mut spec: Value, table: &Table, inputs: Inputs<'_>) -> Result<Self> {
        let Inputs { resource, place, lookup, .. } = inputs;
        let mut passwords = BTreeMap::new();
        for path in table.passwords {
            if let Ok(reference) = SecretRef::deserialize(fields::take(&mut spec, &format!("{path}Ref"))) {
                let field = format!("spec.{path}Ref");
                passwords.insert(*path, reference.read(&field, resource.key.namespace(), lookup).await?);
            }
        }
        let tags = Strings::deserialize(fields::take(&mut spec, "tags")).unwrap_or_default();
        let (fields, (at_birth, obstacle, quota, claim, parent)) = (fields::flatten(&spec), Default::default());
        let (place, uid, owner) = (place.clone(), resource.uid.clone(), Mark::owner_of(&resource.key));
        Ok(Self { place, fields, at_birth, passwords, tags, obstacle, quota, claim, parent, uid, owner })
    }

    /// Refuses bad tags, and every value that the grant does not allow.
    pub(super) fn check(&self, grant: &Grant) -> Result<()> {
        tags::check(&self.tags)?;
        for (path, value) in &self.fields {
            let texts = fields::list(value).iter().chain([value]).filter_map(Value::as_str);
            texts.into_iter().try_for_each(|text| grant.check(path, text))?;
        }
        Ok(())
    }

    /// A field as a creation would send it, or null.
    pub fn get(&self, path: &str) -> &Value {
        self.fields.get(path).or(self.at_birth.get(path)).unwrap_or(&Value::Null)
    }

    /// Whether anything is declared at or below a path.
    pub fn has(&self, path: &str) -> bool {
        let paths = self.fields.keys().chain(self.at_birth.keys()).map(String::as_str);
        paths.chain(self.passwords.keys().copied()).any(|declared| fields::is_under(declared, &[path]))
    }

    /// Has a creation send this, unless the spec says otherwise.
    pub fn or_at_birth(&mut self, path: &str, value: impl Into<Value>) {
        self.at_birth.insert(path.into(), value.into());
    }

    /// All that a creation sends, but for passwords and tags.
    pub fn request(&self) -> Fields {
        self.at_birth.clone().into_iter().chain(self.fields.clone()).collect()
    }
}
