//! Every field of the realm and the client is set, changed and removed. The fields come from the CRDs, so one
//! that is added is tested, or fails here for want of samples.

use super::{Sso, admin, snapshot};
use crate::support::*;

/// Fields that say which thing is meant or how it is handled, and have tests of their own.
const NOT_SETTINGS: [&str; 9] =
    ["mode", "adopt", "deletionPolicy", "output", "connectionRef", "realm", "realmRef", "clientId", "protocol"];

/// Two values for a field, where the schema does not say enough to make them up.
fn samples(path: &str) -> Option<[Value; 2]> {
    let mapper = |name: &str, value: &str| {
        let config = json!({"claim.name": name, "claim.value": value, "id.token.claim": "true", "userinfo.token.claim": "false"});
        json!({"name": name, "protocol": "openid-connect", "protocolMapper": "oidc-hardcoded-claim-mapper", "config": config})
    };
    let pair = match path {
        _ if path.ends_with("Ref") => json!([{"name": "given", "key": "one"}, {"name": "given", "key": "two"}]),
        _ if path.ends_with("Url") => json!(["https://one.example.com", "https://two.example.com/"]),
        _ if path.ends_with("Theme") => json!(["keycloak", "base"]),
        _ if path.ends_with("SignatureAlgorithms") => json!([["RS256", "ES256"], ["ES384"]]),
        _ if path.ends_with("Origins") || path == "redirectUris" => {
            json!([["https://b.example.com", "https://a.example.com"], []])
        }
        "smtpServer.from" | "smtpServer.replyTo" | "smtpServer.envelopeFrom" => {
            json!(["one@example.com", "two@example.com"])
        }
        "smtpServer.auth" => json!([true, false]),
        "attributes" => {
            json!([{"a.b": "1", "cibaInterval": "9", "backchannel.logout.session.required": "false"}, {"a.b": "2", "c": "3"}])
        }
        "clientAuthenticatorType" => json!(["client-jwt", "client-secret-jwt"]),
        "defaultSignatureAlgorithm" => json!(["PS256", "ES256"]),
        "passwordPolicy" => json!(["length(12) and notUsername(undefined)", "digits(2)"]),
        "supportedLocales" => json!([["fr", "de", "en"], ["nl"]]),
        "eventsListeners" => json!([["email", "jboss-logging"], []]),
        "enabledEventTypes" => json!([["LOGOUT", "LOGIN"], ["LOGIN_ERROR"]]),
        "webAuthnPolicyPasswordlessMediation" => json!(["optional", "required"]),
        "protocolMappers" => json!([[mapper("a", "1"), mapper("b", "1")], [mapper("b", "2"), mapper("c", "1")]]),
        "defaultClientScopes" => json!([["basic", "phone", "email"], ["basic", "address"]]),
        "optionalClientScopes" => json!([["email", "phone"], []]),
        "roles" => {
            json!([[{"name": "a", "description": "A"}, {"name": "b/c d"}], [{"name": "a"}, {"name": "e", "description": "E"}]])
        }
        "serviceAccountRoles" | "scopeMappings" => json!([
            {"realm": ["offline_access"], "clients": {"account": ["view-profile", "view-groups"]}},
            {"realm": ["uma_authorization"], "clients": {"account": ["view-groups"], "broker": ["read-token"]}},
        ]),
        _ => return None,
    };
    Some([pair[0].clone(), pair[1].clone()])
}

/// What else a spec needs for a field to be allowed, or to have an effect.
fn context(path: &str) -> Value {
    let token = json!({
        "user": "mailer",
        "authTokenUrl": "https://id.example.com/token",
        "authTokenScope": "mail",
        "authTokenClientId": "mailer",
        "authTokenClientSecretRef": {"name": "given", "key": "three"},
    });
    let smtp = |more: Value| json!({"smtpServer": merged(&json!({"from": "sso@example.com"}), &more)});
    match path {
        "serviceAccountRoles" => json!({"serviceAccountsEnabled": true}),
        "smtpServer.passwordRef" => smtp(json!({"user": "mailer"})),
        _ if path.starts_with("smtpServer.authToken") => smtp(token),
        _ if path.starts_with("smtpServer.") => smtp(json!({})),
        _ => json!({}),
    }
}

/// Each leaf of a schema, with two values for it.
fn cases(prefix: &str, schema: &Value) -> Vec<(String, [Value; 2])> {
    let fields =
        schema["properties"].as_object().unwrap().iter().map(|(name, schema)| (format!("{prefix}{name}"), schema));
    let of_field = |(path, schema): (String, &Value)| {
        assert!(schema["description"].is_string() && schema.get("default").is_none(), "{path}");
        let values = samples(&path).or_else(|| match (schema["type"].as_str().unwrap(), schema["enum"].as_array()) {
            (_, Some(values)) => Some([values[values.len() - 1].clone(), values[0].clone()]),
            ("boolean", _) => Some([json!(true), json!(false)]),
            ("integer", _) => Some([json!(77), json!(88)]),
            ("string", _) => Some([json!("one"), json!("twö & \"2\"")]),
            ("array", _) if schema["items"]["type"] == "string" => Some([json!(["b", "a"]), json!(["c"])]),
            _ => None,
        });
        match values {
            Some(values) => vec![(path, values)],
            None if schema.get("properties").is_some() => cases(&format!("{path}."), schema),
            None => panic!("{path} needs samples"),
        }
    };
    fields.filter(|field| !NOT_SETTINGS.contains(&&*field.0)).flat_map(of_field).collect()
}

fn differences(removed: &str, actual: &Value, fresh: &Value) -> Vec<String> {
    let names = [actual, fresh].into_iter().flat_map(|thing| thing.as_object().unwrap().keys());
    let differing = names.filter(|name| actual[name] != fresh[name]);
    differing
        .map(|name| format!("after {removed} was removed, {name} is {}, not {}", actual[name], fresh[name]))
        .collect()
}

/// Runs every case, and gives how many there were. `fresh` is the thing with nothing declared.
fn exercise(sso: &Sso, resource: &Handle, snapshot: impl Fn() -> Value, fresh: &Value) -> usize {
    sso.kube.put_secret(&sso.ns, "given", &["one", "two", "three"].map(|key| (key, key))).unwrap();
    let name = format!("{}s.keycloak.fairlead.dev", resource.kind.to_lowercase());
    let definition = sso.get(&Handle::new("CustomResourceDefinition", "", &name));
    let cases = cases("", &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]);
    let bare = sso.get(resource)["spec"].clone();
    let apply = |spec: Value| {
        let writes = sso.writes_during(|| drop(sso.ready(&sso.apply(resource, spec))));
        sso.assert_quiet(resource);
        writes
    };
    assert_none(differences("nothing", &snapshot(), fresh));
    for (path, values) in &cases {
        let keys: Vec<&str> = path.split('.').collect();
        for value in values {
            let declared = keys.iter().rfold(value.clone(), |inner, key| json!({*key: inner}));
            let writes = apply(merged(&merged(&bare, &context(path)), &declared));
            let stored = snapshot();
            let actual = keys.iter().fold(&stored, |value, key| &value[key.trim_end_matches("Ref")]);
            match path.as_str() {
                "secretRef" => assert_eq!(sso.stored(&resource.name)["secret"], value["key"]),
                _ if path.ends_with("Ref") => {
                    let sent = sso.relay.calls().into_iter().rfind(|call| call.method == "PUT").unwrap().body;
                    assert!(
                        *actual == "**********" && !writes.is_empty() && sent.contains(&value["key"].to_string()),
                        "{path}"
                    );
                }
                "attributes" => assert_eq!(merged(&fresh["attributes"], value), *actual),
                _ => {
                    let text = (keys.len() > 1 && !value.is_string()).then(|| json!(value.to_string()));
                    assert_eq!(*actual, snapshot::tidy(&json!({"it": text.as_ref().unwrap_or(value)}))["it"], "{path}");
                }
            }
        }
        // From the first value, which unlike a boolean's second may differ from the default.
        apply(merged(
            &merged(&bare, &context(path)),
            &keys.iter().rfold(values[0].clone(), |inner, key| json!({*key: inner})),
        ));
        apply(bare.clone());
        assert_none(differences(path, &snapshot(), fresh));
    }
    cases.len()
}

#[test]
fn every_realm_field_can_be_set_changed_and_removed() {
    let sso = Sso::new();
    let by_hand = format!("{}-by-hand", sso.ns);
    admin().send("POST", "", &json!({"realm": by_hand, "enabled": true})).unwrap();
    assert!(exercise(&sso, &sso.realm, || snapshot::realm(&sso.ns), &snapshot::realm(&by_hand)) > 120);
}

#[test]
fn every_client_field_can_be_set_changed_and_removed() {
    let sso = Sso::new();
    let safe = json!({"publicClient": false, "directAccessGrantsEnabled": false, "fullScopeAllowed": false});
    sso.by_hand("POST", "/clients", merged(&safe, &json!({"clientId": "by-hand", "protocol": "openid-connect"})));
    let client = sso.client("shop", json!({}));
    assert!(exercise(&sso, &client, || snapshot::client(&sso, "shop"), &snapshot::client(&sso, "by-hand")) > 25);
}

#[test]
fn a_client_made_with_any_field_equals_one_that_was_edited_into_it() {
    let sso = Sso::new();
    sso.kube.put_secret(&sso.ns, "given", &[("one", "one")]).unwrap();
    let definition = sso.get(&Handle::new("CustomResourceDefinition", "", "keycloakclients.keycloak.fairlead.dev"));
    let cases = cases("", &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]);
    for (index, (path, [value, _])) in cases.into_iter().enumerate() {
        let (spec, name) = (merged(&context(&path), &json!({&path: value})), format!("fresh-{index}"));
        sso.client("edited", spec.clone());
        sso.assert_quiet(&sso.client(&name, spec));
        assert_eq!(snapshot::client(&sso, "edited"), snapshot::client(&sso, &name), "{path}");
    }
}
