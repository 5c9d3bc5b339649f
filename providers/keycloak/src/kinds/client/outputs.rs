//! What goes into a client's Secret.

use std::collections::BTreeMap;

use fairlead_core::{Error, Offers, Outputs, Result, Strings};
use serde_json::{Value, json};

use super::{Context, SAML, SECRET};
use crate::{
    engine::{Desired, MASK},
    kinds::realm::ENDPOINTS,
};

pub fn offers(desired: &Desired<Context>) -> Offers {
    let declared = json!(desired.fields);
    let mut offers = addresses(&declared, &desired.context.realm);
    offers.push(("clientId", desired.place.name().into()));
    offers.extend(uses_secret(&declared).then(|| ("clientSecret", "x".repeat(64))));
    offers.into_iter().map(|(name, value)| (name, Some(value))).collect()
}

pub fn of(desired: &Desired<Context>, client: &Value) -> Result<Outputs> {
    let values =
        addresses(client, &desired.context.realm).into_iter().chain([("clientId", desired.place.name().into())]);
    let mut secrets = BTreeMap::new();
    match client[SECRET].as_str().filter(|_| uses_secret(client)) {
        Some(_) if is_secret_hidden(client) => {
            return Err(Error::failed(
                "Keycloak hides the client's secret. Give the connection's account manage-clients.",
            ));
        }
        Some(secret) => drop(secrets.insert("clientSecret".into(), secret.into())),
        None => {}
    }
    Ok(Outputs { values: values.map(|(name, value)| (name.into(), value)).collect(), secrets, ..Outputs::default() })
}

/// Where an application with this client finds the realm.
fn addresses(client: &Value, realm: &Strings) -> Vec<(&'static str, String)> {
    let discovered = ENDPOINTS.into_iter().filter_map(|(name, _)| Some((name, realm.get(name)?.clone())));
    match realm.get("issuer").filter(|_| client["protocol"] == SAML) {
        Some(issuer) => vec![
            ("issuer", issuer.clone()),
            ("samlEndpoint", format!("{issuer}/protocol/saml")),
            ("samlDescriptor", format!("{issuer}/protocol/saml/descriptor")),
        ],
        None => discovered.collect(),
    }
}

pub fn uses_secret(client: &Value) -> bool {
    client["protocol"] != SAML
        && client["publicClient"] != true
        && client["bearerOnly"] != true
        && client["clientAuthenticatorType"]
            .as_str()
            .is_none_or(|authenticator| authenticator.starts_with("client-secret"))
}

/// Keycloak masks a secret for those who may only view. It also stores the mask, when it imports a masked export.
pub fn is_secret_hidden(client: &Value) -> bool {
    client[SECRET] == MASK && client["access"]["manage"] != true
}
