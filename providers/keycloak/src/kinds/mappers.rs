//! Protocol mappers, which one update of their client brings into line while keeping their ids.

use std::collections::BTreeMap;

use fairlead_core::Change;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Identifier, LongText};
use crate::{
    api::Choice,
    engine::Draft,
    fields::entries,
    sets::{SALT, is_forced},
};

pub const FIELD: &str = "protocolMappers";
/// Older servers give these mappers to a service account's client, and put them back when they are deleted.
const SERVERS_OWN: [&str; 3] = ["Client ID", "Client Host", "Client IP Address"];
const PAIRWISE: &str = "oidc-sha256-pairwise-sub-mapper";

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Mapper {
    /// The mapper's name, unique within the client.
    name: Identifier,
    /// Its type, such as oidc-audience-mapper.
    protocol_mapper: Identifier,
    /// Its protocol. The default is the client's.
    protocol: Option<super::Protocol>,
    /// All its settings, such as `claim.name` and `access.token.claim: "true"`.
    #[serde(default)]
    config: BTreeMap<String, LongText>,
}

impl Mapper {
    /// The mapper as Keycloak will store it.
    pub fn to_value(&self, client_protocol: &str) -> Value {
        let mut config: BTreeMap<&str, &str> =
            self.config.iter().map(|(key, value)| (key.as_str(), &**value)).collect();
        // Keycloak does this when it creates a mapper, but not when it updates one.
        if let Some(in_id_token) = config.get("id.token.claim").copied() {
            config.entry("userinfo.token.claim").or_insert(in_id_token);
        }
        config.retain(|_, value| !value.is_empty());
        let protocol = self.protocol(client_protocol);
        json!({"name": self.name, "protocol": protocol, "protocolMapper": self.protocol_mapper, "config": config})
    }

    pub fn choice(&self, client_protocol: &str) -> Choice {
        let field = format!("{FIELD}[{}].protocolMapper", &*self.name);
        Choice::new(&field, &self.protocol_mapper, self.protocol(client_protocol))
    }

    fn protocol<'a>(&'a self, client_protocol: &'a str) -> &'a str {
        self.protocol.as_ref().map_or(client_protocol, |protocol| &protocol.0)
    }
}

/// Gives the draft these mappers and no others.
pub fn set(draft: &mut Draft, wanted: &Value) {
    let (current, wanted) = (by_name(&draft.current[FIELD]), by_name(wanted));
    let mut mappers = Vec::new();
    for (name, mapper) in &wanted {
        let (old, mut mapper) = (current.get(name).copied().unwrap_or(&Value::Null), (*mapper).clone());
        draft.changes.extend(change(name, old, &mapper));
        let salt = format!("{FIELD}[{name}].config.{SALT}");
        match (&old["config"][SALT], &mapper["config"][SALT]) {
            _ if mapper["protocolMapper"] != PAIRWISE => {}
            (Value::Null, Value::Null) => draft.generate(&salt, format!("/{FIELD}/{}/config/{SALT}", mappers.len())),
            (kept, Value::Null) => mapper["config"][SALT] = kept.clone(),
            (stored, declared) => draft.changes.extend((stored != declared).then(|| Change::secret(salt))),
        }
        mappers.push(mapper);
    }
    for (name, old) in current.iter().filter(|(name, _)| !wanted.contains_key(*name)) {
        if SERVERS_OWN.contains(name) && draft.body["serviceAccountsEnabled"] == true {
            mappers.push((*old).clone());
        } else {
            draft.changes.extend(change(name, old, &Value::Null));
        }
    }
    draft.body[FIELD] = mappers.into();
}

fn change(name: &str, from: &Value, to: &Value) -> Vec<Change> {
    Change::within(&format!("{FIELD}[{name}]"), &essence(from), &essence(to))
}

fn by_name(mappers: &Value) -> BTreeMap<&str, &Value> {
    mappers.as_array().into_iter().flatten().filter_map(|mapper| Some((mapper["name"].as_str()?, mapper))).collect()
}

/// What is compared and shown of a mapper.
fn essence(mapper: &Value) -> Value {
    if mapper.is_null() {
        return Value::Null;
    }
    let is_chosen = |(key, value): &(&String, &Value)| *key != SALT && *value != "" && !is_forced(mapper, key);
    let config: BTreeMap<_, _> = entries(&mapper["config"]).filter(is_chosen).collect();
    json!({"protocol": mapper["protocol"], "protocolMapper": mapper["protocolMapper"], "config": config})
}
