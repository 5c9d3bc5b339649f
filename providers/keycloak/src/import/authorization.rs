//! A client's authorization settings.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Importer, by_name, is_on, piece::Piece};
use crate::fields::{self, entries, list, text};

const FIELD: &str = "authorizationSettings";

/// Lists of names that an export has as text in a policy's config, each with its field in a spec.
const LISTS: [(&str, &str); 5] = [
    ("applyPolicies", "policies"),
    ("resources", "resources"),
    ("scopes", "scopes"),
    ("clients", "clients"),
    ("users", "users"),
];

impl Importer<'_> {
    pub(super) fn shape_authorization(&self, piece: &mut Piece) {
        let (is_enabled, mut settings) = (is_on(&piece.take("authorizationServicesEnabled")), piece.take(FIELD));
        // Keycloak's import goes by the settings alone.
        if !is_enabled && !settings.is_object() {
            return;
        }
        if piece.is_built_in {
            return piece.omit("Its authorization settings are Keycloak's own, for admin permissions, and stay there.");
        }
        if !settings.is_object() {
            settings = json!({});
        }
        // Keycloak's default, unlike Fairlead's.
        settings["allowRemoteResourceManagement"] =
            settings.get("allowRemoteResourceManagement").is_none_or(is_on).into();
        let id = piece.get("clientId").clone();
        for part in ["resources", "policies"] {
            let is_users = |it: &Value| {
                it["type"] == "uma" || it.get("owner").is_some_and(|owner| *owner != id && owner["name"] != id)
            };
            let (theirs, own): (Vec<Value>, Vec<Value>) = list(&settings[part]).iter().cloned().partition(is_users);
            if !theirs.is_empty() {
                piece.omit(format!("The {part} that users own are their data, and are not declared."));
            }
            settings[part] = own.into();
        }
        let mut all: Vec<Value> = by_name(list(&settings["policies"])).into_iter().map(policy).collect();
        if !self.is_live {
            drop_scripts(piece, &mut all);
        }
        let (permissions, policies): (Vec<Value>, _) =
            all.into_iter().partition(|it| ["resource", "scope"].contains(&text(&it["type"])));
        let resources: Vec<Value> = by_name(list(&settings["resources"])).into_iter().map(resource).collect();

        // Keycloak's import makes a scope that only a resource names.
        let mut scopes = by_name(list(&settings["scopes"]));
        let named: BTreeSet<&str> = resources.iter().flat_map(|it| list(&it["scopes"])).map(text).collect();
        let implied: Vec<&str> = named.into_iter().filter(|name| scopes.iter().all(|it| it["name"] != *name)).collect();
        scopes.extend(implied.into_iter().map(|name| json!({"name": name})));

        for (name, items) in
            [("scopes", scopes), ("resources", resources), ("policies", policies), ("permissions", permissions)]
        {
            settings[name] = items.into_iter().map(|item| without(item, &json!({}))).collect();
        }
        let implied = json!({"policyEnforcementMode": "ENFORCING", "decisionStrategy": "UNANIMOUS", "name": piece.get("clientId"), "clientId": settings["clientId"]});
        piece.set(FIELD, without(settings, &implied));
        // Keycloak turns this on with them.
        piece.set("serviceAccountsEnabled", true);
    }
}

/// An object without the fields that are empty, or as in `implied`.
fn without(mut object: Value, implied: &Value) -> Value {
    if let Value::Object(entries) = &mut object {
        entries.retain(|name, value| !fields::same(&Value::Null, value, false) && implied[name] != *value);
    }
    object
}

fn resource(mut resource: Value) -> Value {
    let names: BTreeSet<String> =
        list(&resource["scopes"]).iter().map(|it| text(it.get("name").unwrap_or(it)).into()).collect();
    resource["scopes"] = json!(names);
    resource["iconUri"] = resource["icon_uri"].take();
    resource["uris"] = fields::stable(
        &[resource["uri"].take()].iter().chain(list(&resource["uris"])).filter(|it| it.is_string()).cloned().collect(),
        false,
    );
    resource
}

fn policy(mut policy: Value) -> Value {
    let mut config: Value = entries(&policy["config"]).map(|(key, value)| (key, value.clone())).collect();
    for (key, field) in LISTS {
        if let Ok(names) = serde_json::from_str::<BTreeSet<String>>(text(&config[key])) {
            (policy[field], config[key]) = (json!(names), Value::Null);
        }
    }
    // The order of these differs from one export to the next.
    for key in ["roles", "groups", "clientScopes"] {
        if let Ok(members @ Value::Array(_)) = serde_json::from_str(text(&config[key])) {
            config[key] = fields::stable(&members, false).to_string().into();
        }
    }
    policy["config"] = without(config, &Value::Null);
    without(policy, &json!({"logic": "POSITIVE", "decisionStrategy": "UNANIMOUS"}))
}

/// Keycloak no longer takes scripts through its API. What depends on one goes with it, and so permits nothing.
fn drop_scripts(piece: &mut Piece, policies: &mut Vec<Value>) {
    let mut gone: BTreeSet<String> = BTreeSet::new();
    loop {
        let is_lost =
            |it: &mut Value| it["type"] == "js" || list(&it["policies"]).iter().any(|name| gone.contains(text(name)));
        let lost: Vec<Value> = policies.extract_if(.., is_lost).collect();
        if lost.is_empty() {
            break;
        }
        gone.extend(lost.iter().map(|policy| text(&policy["name"]).into()));
    }
    if !gone.is_empty() {
        let names = Vec::from_iter(gone).join(", ");
        piece.omit(format!(
            "The policies and permissions {names} are scripts or depend on one, which Keycloak's API refuses."
        ));
    }
}
