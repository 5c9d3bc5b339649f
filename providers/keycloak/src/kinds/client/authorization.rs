//! A client's authorization settings, and their form in Keycloak's export.

use std::collections::BTreeMap;

use fairlead_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    engine::links::Member,
    kinds::{
        Identifier, LongText, Text, one_of,
        shared::{GroupPath, Lists, Roles},
    },
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Authorization {
    /// What holds for a resource that no permission is about. The default is ENFORCING.
    policy_enforcement_mode: Option<Enforcement>,
    /// How the permissions for one resource are combined. The default is UNANIMOUS.
    decision_strategy: Option<Strategy>,
    /// Let the application manage resources too. Resources and scopes that are not listed then stay.
    allow_remote_resource_management: bool,
    /// All the actions that can be permitted.
    scopes: Vec<Scope>,
    /// All that is protected.
    resources: Vec<Resource>,
    /// All conditions.
    policies: Vec<Policy>,
    /// All ties of conditions to resources or scopes. Their type is resource or scope.
    permissions: Vec<Policy>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Scope {
    /// The scope's name.
    name: Identifier,
    /// The name that people see.
    display_name: Option<Text>,
    /// Its icon.
    icon_uri: Option<Text>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Resource {
    /// The resource's name.
    name: Identifier,
    /// The name that people see.
    display_name: Option<Text>,
    /// Groups it with others, for one permission.
    r#type: Option<Text>,
    /// Its icon.
    #[serde(rename(serialize = "icon_uri"))]
    icon_uri: Option<Text>,
    /// Let its owner decide who else has access.
    #[serde(default)]
    owner_managed_access: bool,
    /// The paths that it stands for.
    #[serde(default)]
    uris: Vec<Text>,
    /// Its scopes, by name.
    #[serde(default)]
    scopes: Vec<Identifier>,
    /// Attributes.
    #[serde(default)]
    attributes: Lists,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Policy {
    /// Its name, which no other policy or permission of the client has.
    name: Identifier,
    /// For a policy: role, group, client, user, aggregate, time, regex or another. For a permission: resource or scope.
    r#type: Identifier,
    /// What it is for.
    description: Option<Text>,
    /// NEGATIVE turns its result around.
    logic: Option<Logic>,
    /// How its own policies are combined. The default is UNANIMOUS.
    decision_strategy: Option<Strategy>,
    /// For role: any of these.
    roles: Option<Roles>,
    /// For group: any of these, by path.
    groups: Option<Vec<GroupPath>>,
    /// For client: any of these, by id.
    clients: Option<Vec<Identifier>>,
    /// For user: any of these, by name.
    users: Option<Vec<Identifier>>,
    /// For aggregate and for permissions: the policies that decide.
    policies: Option<Vec<Identifier>>,
    /// For permissions: the resources that they are about.
    resources: Option<Vec<Identifier>>,
    /// For scope permissions: the scopes that they are about.
    scopes: Option<Vec<Identifier>>,
    /// Further settings, as in Keycloak's export.
    #[serde(default)]
    config: BTreeMap<String, LongText>,
}

one_of!(Enforcement: ["ENFORCING", "PERMISSIVE", "DISABLED"]);
one_of!(Strategy: ["UNANIMOUS", "AFFIRMATIVE", "CONSENSUS"]);
one_of!(Logic: ["POSITIVE", "NEGATIVE"]);

impl Authorization {
    pub fn export(&self) -> Result<Value> {
        self.check()?;
        let resource = |it: &Resource| {
            let mut resource = json!(it);
            resource["scopes"] = it.scopes.iter().map(|name| json!({"name": name})).collect();
            resource
        };
        Ok(json!({
            "policyEnforcementMode": self.policy_enforcement_mode.as_ref().map_or("ENFORCING", |it| &it.0),
            "decisionStrategy": strategy(self.decision_strategy.as_ref()),
            "allowRemoteResourceManagement": self.allow_remote_resource_management,
            "scopes": self.scopes,
            "resources": self.resources.iter().map(resource).collect::<Value>(),
            "policies": self.policies.iter().chain(&self.permissions).map(Policy::export).collect::<Value>(),
        }))
    }

    /// Keycloak answers a name that leads nowhere with a bare 500, or makes something up.
    fn check(&self) -> Result<()> {
        let all = || self.policies.iter().chain(&self.permissions);
        let require = |list: &str, names: Vec<&Identifier>, used: Vec<&Identifier>| match used
            .iter()
            .find(|it| !names.contains(it))
        {
            Some(name) => Err(Error::invalid(format!(
                "spec.authorizationSettings.{list} lacks {:?}, which is used. Add it.",
                name.0
            ))),
            None => Ok(()),
        };
        let used =
            all().flat_map(|it| it.scopes.iter().flatten()).chain(self.resources.iter().flat_map(|it| &it.scopes));
        require("scopes", self.scopes.iter().map(|it| &it.name).collect(), used.collect())?;
        require(
            "resources",
            self.resources.iter().map(|it| &it.name).collect(),
            all().flat_map(|it| it.resources.iter().flatten()).collect(),
        )?;
        require(
            "policies",
            self.policies.iter().map(|it| &it.name).collect(),
            all().flat_map(|it| it.policies.iter().flatten()).collect(),
        )
    }
}

impl Policy {
    fn export(&self) -> Value {
        let role = |Member(client, name)| json!({"id": client.map_or(name.clone(), |it| format!("{it}/{name}")), "required": false});
        let group = |path: &GroupPath| json!({"path": path, "extendChildren": false});
        let lists = [
            ("roles", json!(self.roles.as_ref().map(|roles| roles.members().map(role).collect::<Value>()))),
            ("groups", json!(self.groups.as_ref().map(|groups| groups.iter().map(group).collect::<Value>()))),
            ("clients", json!(self.clients)),
            ("users", json!(self.users)),
            ("applyPolicies", json!(self.policies)),
            ("resources", json!(self.resources)),
            ("scopes", json!(self.scopes)),
        ];
        let mut config = json!(self.config);
        for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_null()) {
            config[key] = list.to_string().into();
        }
        json!({
            "name": self.name,
            "type": self.r#type,
            "description": self.description,
            "logic": self.logic.as_ref().map_or("POSITIVE", |it| &it.0),
            "decisionStrategy": strategy(self.decision_strategy.as_ref()),
            "config": config,
        })
    }
}

fn strategy(declared: Option<&Strategy>) -> &str {
    declared.map_or("UNANIMOUS", |it| &it.0)
}
