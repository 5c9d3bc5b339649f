//! Things in Keycloak in the shape of their specs, without what differs from one creation to the next.

use super::{Sso, admin};
use crate::support::*;

/// Attributes that are drawn at random, are times, or only repeat a field.
const INCIDENTAL: [&str; 12] = [
    "fairlead.dev",
    "client.secret.creation.time",
    "saml.signing.",
    "saml.artifact.binding.identifier",
    "clientSession",
    "clientOfflineSession",
    "oauth2Device",
    "realmReusableOtpCode",
    "scimApiEnabled",
    "organizationsEnabled",
    "adminPermissionsEnabled",
    "verifiableCredentialsEnabled",
];

pub fn realm(name: &str) -> Value {
    realm_on(admin(), name)
}

pub fn realm_on(admin: &fairlead_lab::Admin, name: &str) -> Value {
    let realm = admin.get(&format!("/{name}")).unwrap();
    tidy(&merged(&realm, &json!({"id": null, "realm": null, "defaultRole": null, "adminPermissionsClient": null})))
}

pub fn client(sso: &Sso, client_id: &str) -> Value {
    let mut client = sso.stored(client_id);
    let path = format!("/clients/{}", client["id"].as_str().unwrap());
    let get = |path: String| sso.by_hand("GET", &path, Value::Null);
    client["protocolMappers"] = pick(&client["protocolMappers"], &["name", "protocol", "protocolMapper", "config"]);
    client["roles"] = pick(&get(format!("{path}/roles")), &["name", "description"]);
    client["scopeMappings"] = roles(&get(format!("{path}/scope-mappings")), client_id);
    if client["serviceAccountsEnabled"] == true {
        let user = get(format!("{path}/service-account-user"));
        client["serviceAccountRoles"] =
            roles(&get(format!("/users/{}/role-mappings", user["id"].as_str().unwrap())), client_id);
    }
    let flows = sso.read("/authentication/flows");
    for id in client["authenticationFlowBindingOverrides"].as_object_mut().unwrap().values_mut() {
        *id = flows.as_array().unwrap().iter().find(|flow| flow["id"] == *id).unwrap()["alias"].clone();
    }
    client["secret"] = client["secret"].is_string().into();
    tidy(&merged(&client, &json!({"id": null, "clientId": null})))
}

/// These fields of each item of a list.
pub fn pick(list: &Value, fields: &[&str]) -> Value {
    let of = |item: &Value| fields.iter().map(|field| (*field, item[field].clone())).collect::<Value>();
    list.as_array().into_iter().flatten().map(of).collect()
}

/// One field of each item of a list.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// The parts of the test's realm that have endpoints of their own.
pub fn realm_parts(sso: &Sso) -> Value {
    let realm = sso.stored_realm();
    let mut actions = sso.read("/authentication/required-actions");
    actions
        .as_array_mut()
        .unwrap()
        .retain(|it| it["defaultAction"] == true || it["alias"] == "TERMS_AND_CONDITIONS" && it["enabled"] == true);
    let texts = sso.read("/localization");
    let texts = texts.as_array().unwrap().iter().map(|locale| locale.as_str().unwrap());
    let parts = json!({
        "defaultRoles": composites(sso, &realm["defaultRole"]),
        "defaultDefaultClientScopes": each(&sso.read("/default-default-client-scopes"), "name"),
        "defaultOptionalClientScopes": each(&sso.read("/default-optional-client-scopes"), "name"),
        "requiredActions": pick(&actions, &["alias", "enabled", "defaultAction", "config"]),
        "userProfile": sso.read("/users/profile"),
        "localizationTexts": texts.map(|locale| (locale, sso.read(&format!("/localization/{locale}")))).collect::<Value>(),
    });
    tidy(&merged(&realm, &parts))
}

fn composites(sso: &Sso, role: &Value) -> Value {
    let mut mappings = json!({"realmMappings": [], "clientMappings": {}});
    for role in sso.read(&format!("/roles-by-id/{}/composites", role["id"].as_str().unwrap())).as_array().unwrap() {
        let mut list = &mut mappings["realmMappings"];
        if role["clientRole"] == true {
            let client = sso.read(&format!("/clients/{}", role["containerId"].as_str().unwrap()));
            list = &mut mappings["clientMappings"][client["clientId"].as_str().unwrap()]["mappings"];
        }
        *list = list.as_array().into_iter().flatten().chain([role]).cloned().collect();
    }
    roles(&mappings, "")
}

/// The steps of a flow, nested as in a spec.
pub fn steps(sso: &Sso, alias: &str) -> Value {
    let listed = sso.read(&format!("/authentication/flows/{alias}/executions"));
    let step = |entry: &Value| {
        let config = entry["authenticationConfig"]
            .as_str()
            .map(|id| sso.read(&format!("/authentication/config/{id}"))["config"].take());
        let alias = entry["displayName"].as_str().filter(|_| entry["authenticationFlow"] == true);
        let below = alias.map(|alias| steps(sso, alias));
        let step = json!({"authenticator": entry["providerId"], "alias": alias, "requirement": entry["requirement"], "config": config});
        merged(&merged(&json!({}), &step), &json!({"authenticationExecutions": below}))
    };
    listed.as_array().unwrap().iter().filter(|entry| entry["level"] == 0).map(step).collect()
}

/// The thing of this kind and name, if it exists, as Keycloak has it, and its path below the realm.
pub fn find(sso: &Sso, kind: &str, name: &str) -> Option<(Value, String)> {
    let (collection, key, address) = match kind {
        "Client" => ("/clients", "clientId", "id"),
        "ClientScope" => ("/client-scopes", "name", "id"),
        "Role" => ("/roles", "name", "name"),
        "Group" => ("/groups", "name", "id"),
        "User" => ("/users", "username", "id"),
        "Organization" => ("/organizations", "name", "id"),
        "IdentityProvider" => ("/identity-provider/instances", "alias", "alias"),
        "AuthenticationFlow" => ("/authentication/flows", "alias", "id"),
        _ => ("/components", "name", "id"),
    };
    let listing = sso.read(collection);
    let named: Vec<&Value> = listing.as_array().unwrap().iter().filter(|it| it[key] == name).collect();
    assert!(named.len() < 2, "there are two of {name}");
    let path = format!("{collection}/{}", named.first()?[address].as_str().unwrap());
    Some((sso.read(&path), path))
}

/// A thing of any kind but a realm or a client, or null.
pub fn thing(sso: &Sso, kind: &str, name: &str) -> Value {
    let Some((mut thing, path)) = find(sso, kind, name) else { return Value::Null };
    let below = |part: &str| sso.read(&format!("{path}/{part}"));
    match kind {
        "ClientScope" => {
            thing["protocolMappers"] =
                pick(&thing["protocolMappers"], &["name", "protocol", "protocolMapper", "config"]);
            thing["scopeMappings"] = roles(&below("scope-mappings"), "");
        }
        "Role" => thing["composites"] = composites(sso, &thing),
        "Group" => thing["roles"] = roles(&below("role-mappings"), ""),
        "User" => {
            (thing["roles"], thing["groups"]) = (roles(&below("role-mappings"), ""), each(&below("groups"), "path"));
        }
        "Organization" => {
            (thing["members"], thing["identityProviders"]) =
                (each(&below("members"), "username"), each(&below("identity-providers"), "alias"));
        }
        "IdentityProvider" => {
            thing["mappers"] = pick(&below("mappers"), &["name", "identityProviderMapper", "config"]);
            thing["clientSecret"] = thing["config"]["clientSecret"].take();
        }
        // As text, so that the order counts.
        "AuthenticationFlow" => thing["authenticationExecutions"] = steps(sso, name).to_string().into(),
        _ => {
            let mut mappers = sso.read(&format!("/components?parent={}", thing["id"].as_str().unwrap()));
            mappers.as_array_mut().unwrap().retain(|mapper| mapper["name"].as_str().unwrap().starts_with("our"));
            thing["mappers"] = pick(&mappers, &["name", "providerId", "config"]);
            thing["bindCredential"] = thing["config"]["bindCredential"].take()[0].clone();
        }
    }
    tidy(&merged(
        &thing,
        &json!({"id": null, "internalId": null, "containerId": null, "parentId": null, "createdTimestamp": null, "userProfileMetadata": null}),
    ))
}

fn roles(mappings: &Value, own: &str) -> Value {
    let names = |list: &Value| -> Value {
        let names = list.as_array().into_iter().flatten().map(|role| role["name"].as_str().unwrap());
        names.filter(|name| !name.starts_with("default-roles-")).collect()
    };
    let clients = mappings["clientMappings"].as_object().into_iter().flatten();
    let clients = clients.map(|(id, entry)| (if id == own { "itself" } else { id }, names(&entry["mappings"])));
    json!({"realm": names(&mappings["realmMappings"]), "clients": clients.collect::<Value>()})
}

/// Sorts lists, and drops what is empty or incidental.
pub fn tidy(value: &Value) -> Value {
    let is_empty =
        |value: &Value| [Value::Null, json!(""), json!([]), json!({}), json!(false), json!(0)].contains(value);
    match value {
        Value::Array(items) => {
            let mut items: Vec<Value> = items.iter().map(tidy).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        Value::Object(fields) => {
            let mut fields = fields.clone();
            for map in ["attributes", "config"] {
                if let Some(Value::Object(entries)) = fields.get_mut(map) {
                    entries.retain(|name, _| !INCIDENTAL.iter().any(|start| name.starts_with(start)));
                }
            }
            fields.iter().map(|(name, value)| (name, tidy(value))).filter(|field| !is_empty(&field.1)).collect()
        }
        other => other.clone(),
    }
}
