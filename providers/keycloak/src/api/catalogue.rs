//! The providers that a server has installed. Keycloak stores any name, and fails only when somebody logs in.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fairlead_core::{Error, Result};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{Admin, Path};

/// A miss reads the server's lists again at most this often, in case a provider was installed.
const FRESH_FOR: Duration = Duration::from_secs(30);

/// A value in a spec that must name an installed provider.
pub struct Choice {
    field: String,
    value: String,
    /// A service provider interface such as `signature`, the protocol of a mapper, or a field such as `loginTheme`.
    among: String,
}

impl Choice {
    pub fn new(field: &str, value: &str, among: &str) -> Self {
        Self { field: field.into(), value: value.into(), among: among.into() }
    }
}

#[derive(Default)]
pub struct Catalogue(Mutex<Option<(Instant, ServerInfo)>>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServerInfo {
    providers: BTreeMap<String, Interface>,
    protocol_mapper_types: BTreeMap<String, Vec<MapperType>>,
    themes: BTreeMap<String, Vec<Theme>>,
}

#[derive(Deserialize)]
struct Interface {
    providers: serde_json::Map<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct MapperType {
    id: String,
}

#[derive(Deserialize)]
struct Theme {
    name: String,
}

impl Catalogue {
    pub async fn check(&self, api: &Admin, choices: &[Choice]) -> Result<()> {
        if choices.is_empty() {
            return Ok(());
        }
        let mut known = self.0.lock().await;
        match known.as_ref().map(|(read, info)| (read.elapsed(), info.check(choices))) {
            Some((age, verdict)) if verdict.is_ok() || age < FRESH_FOR => verdict,
            _ => {
                let info = api.get(&Path::new(&["admin", "serverinfo"])).await?;
                known.insert((Instant::now(), info)).1.check(choices)
            }
        }
    }
}

impl ServerInfo {
    fn check(&self, choices: &[Choice]) -> Result<()> {
        for Choice { field, value, among } in choices {
            let mappers = self.protocol_mapper_types.get(among).into_iter().flatten().map(|mapper| &*mapper.id);
            let providers =
                self.providers.get(among).into_iter().flat_map(|it| it.providers.keys().map(String::as_str));
            let themes = among.strip_suffix("Theme").and_then(|sort| self.themes.get(sort)).into_iter().flatten();
            let mut names: Vec<&str> = mappers.chain(providers).chain(themes.map(|theme| &*theme.name)).collect();
            // A server may keep its lists from an account outside master.
            if !names.is_empty() && !names.contains(&value.as_str()) {
                names.sort_unstable();
                let names = names.join(", ");
                return Err(Error::invalid(format!(
                    "spec.{field} has {value:?}, which this Keycloak lacks. Use one of {names}."
                )));
            }
        }
        Ok(())
    }
}
