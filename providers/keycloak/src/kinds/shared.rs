//! The parts of specs that several kinds have.

use std::collections::BTreeMap;

use fairlead_core::text_type;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Identifier, Text};
use crate::engine::links::{Member, Wish};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Roles {
    /// Realm roles, by name.
    realm: Vec<Identifier>,
    /// Client roles by name, under their client's id.
    clients: BTreeMap<String, Vec<Identifier>>,
}

impl Roles {
    pub fn members(&self) -> impl Iterator<Item = Member> {
        let of_clients = self
            .clients
            .iter()
            .flat_map(|(client, names)| names.iter().map(move |name| Member(Some(client.clone()), name.0.clone())));
        self.realm.iter().map(|name| Member::named(name)).chain(of_clients)
    }

    pub fn wish(&self) -> Wish {
        Wish::only(self.members())
    }
}

/// Attributes, each with a list of values.
pub type Lists = BTreeMap<String, Vec<Text>>;

text_type!(
    /// The path of a group, such as /staff/sales.
    pub GroupPath,
    ("maxLength" = 2048, "pattern" = "^(/[^/]{1,255})+$", "x-kubernetes-validations" = [{
        "rule": "self.startsWith('/')",
        "message": "must be a path, such as /staff/sales",
    }])
);

text_type!(
    /// The alias of an authentication flow.
    pub FlowAlias,
    ("minLength" = 1, "maxLength" = 240)
);

/// A part of a spec that is passed to Keycloak as it is written.
#[derive(Clone, Serialize, Deserialize)]
pub struct Verbatim(pub Value);

impl JsonSchema for Verbatim {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Verbatim".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-preserve-unknown-fields": true})
    }
}
