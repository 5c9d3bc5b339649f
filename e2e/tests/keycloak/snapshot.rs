//! Things in Keycloak in the shape of their specs, without what differs from one creation to the next.

use super::{Sso, admin};
use crate::support::*;

/// Attributes that are drawn at random, are times, or only repeat a field.
const INCIDENTAL: [&str; 12] = [
    "fairlead.dev/",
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
    let realm = admin().get(&format!("/{name}")).unwrap();
    tidy(&merged(&realm, &json!({"id": null, "realm": null, "defaultRole": null, "adminPermissionsClient": null})))
}

pub fn client(sso: &Sso, client_id: &str) -> Value {
    let mut client = sso.stored(client_id);
    let path = format!("/clients/{}", client["id"].as_str().unwrap());
    let get = |path: String| sso.by_hand("GET", &path, Value::Null);
    let pick = |list: &Value, fields: &[&str]| -> Value {
        let of = |item: &Value| fields.iter().map(|field| (*field, item[field].clone())).collect::<Value>();
        list.as_array().into_iter().flatten().map(of).collect()
    };
    client["protocolMappers"] = pick(&client["protocolMappers"], &["name", "protocol", "protocolMapper", "config"]);
    client["roles"] = pick(&get(format!("{path}/roles")), &["name", "description"]);
    client["scopeMappings"] = roles(&get(format!("{path}/scope-mappings")), client_id);
    if client["serviceAccountsEnabled"] == true {
        let user = get(format!("{path}/service-account-user"));
        client["serviceAccountRoles"] =
            roles(&get(format!("/users/{}/role-mappings", user["id"].as_str().unwrap())), client_id);
    }
    client["secret"] = client["secret"].is_string().into();
    tidy(&merged(&client, &json!({"id": null, "clientId": null})))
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
            if let Some(Value::Object(attributes)) = fields.get_mut("attributes") {
                attributes.retain(|name, _| !INCIDENTAL.iter().any(|start| name.starts_with(start)));
            }
            fields.iter().map(|(name, value)| (name, tidy(value))).filter(|field| !is_empty(&field.1)).collect()
        }
        other => other.clone(),
    }
}
