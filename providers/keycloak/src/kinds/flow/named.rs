//! The flows that realms, clients and identity providers name.

use fairlead_core::{Error, Place, Result, UNKNOWN};
use serde_json::{Value, json};

use super::calls::Flows;
use crate::{
    api::Admin,
    engine::{Desired, absent, realm_path},
    fields::text,
};

/// The flows that fields of a spec name.
pub struct Named {
    /// The ids of those that exist, by alias.
    pub ids: Value,
    /// The wait for the first that does not.
    pub missing: Option<Error>,
}

impl Named {
    pub async fn read<Context: Sync>(api: &Admin, desired: &Desired<Context>, paths: &[&str]) -> Result<Self> {
        let named = Self::places(desired, paths);
        let mut ids = if named.is_empty() { json!({}) } else { Self::ids(api, &desired.place).await? };
        for (_, place) in named.iter().filter(|(_, place)| desired.foreseen.contains(place)) {
            ids[place.name()] = ids.get(place.name()).cloned().unwrap_or(UNKNOWN.into());
        }
        let missing = named.iter().find(|(_, place)| ids.get(place.name()).is_none());
        let missing = missing.map(|(path, place)| Self::wait_for(path, place.name()));
        Ok(Self { ids, missing })
    }

    /// The places of the flows that these fields name.
    pub fn places<Context>(desired: &Desired<Context>, paths: &[&str]) -> Vec<(String, Place)> {
        let place = |path: &&str| Some(((*path).into(), desired.beside("flow", desired.fields.get(*path)?.as_str()?)));
        paths.iter().filter_map(place).collect()
    }

    /// The ids of all flows in a realm, by alias.
    pub async fn ids(api: &Admin, place: &Place) -> Result<Value> {
        let all = Flows::new(api, realm_path(place)?).all().await?;
        Ok(all.iter().map(|flow| (text(&flow["alias"]), flow["id"].clone())).collect())
    }

    pub fn wait_for(path: &str, alias: &str) -> Error {
        absent(format!("spec.{path} names the flow {alias:?}, which does not exist. Create it, or correct the name."))
    }
}
