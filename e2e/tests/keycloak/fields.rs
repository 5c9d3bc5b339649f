//! Every field of every kind is set, changed and removed. The fields come from the CRDs, so one
//! that is added is tested, or fails here for want of samples.

use fairlead_lab::Call;

use super::{Sso, admin, snapshot, specs};
use crate::support::*;

/// Fields that say which thing is meant or how it is handled, and have tests of their own.
const NOT_SETTINGS: &str = "mapServiceAccountRoles \
    mode adopt deletionPolicy output connectionRef realm realmRef clientId protocol tenants \
    grantTo secretRotation authorizationSettings";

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
        _ if path.ends_with("Flow") && !path.contains("Lifespan")
            || path.contains("FlowAlias")
            || path.contains("Overrides.") =>
        {
            json!(["one", "two"])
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

/// Each leaf of a schema, with two values for it. The kind's `own` samples come first, and null leaves a field out.
fn cases(prefix: &str, schema: &Value, own: &Value) -> Vec<(String, [Value; 2])> {
    let fields =
        schema["properties"].as_object().unwrap().iter().map(|(name, schema)| (format!("{prefix}{name}"), schema));
    let of_field = |(path, schema): (String, &Value)| {
        assert!(schema["description"].is_string() && schema.get("default").is_none(), "{path}");
        let given = own.get(&path).map(|pair| [pair[0].clone(), pair[1].clone()]);
        let values = given.or_else(|| samples(&path)).or_else(|| {
            match (schema["type"].as_str().unwrap(), schema["enum"].as_array()) {
                (_, Some(values)) => Some([values[values.len() - 1].clone(), values[0].clone()]),
                ("boolean", _) => Some([json!(true), json!(false)]),
                ("integer", _) => Some([json!(77), json!(88)]),
                ("string", _) => Some([json!("one"), json!("twö & \"2\"")]),
                ("array", _) if schema["items"]["type"] == "string" => Some([json!(["b", "a"]), json!(["c"])]),
                _ => None,
            }
        });
        match values {
            Some(values) => vec![(path, values)],
            None if schema.get("properties").is_some() => cases(&format!("{path}."), schema, own),
            None => panic!("{path} needs samples"),
        }
    };
    let is_left_out =
        |path: &str| NOT_SETTINGS.split(' ').any(|it| it == path) || own.get(path).is_some_and(Value::is_null);
    fields.filter(|field| !is_left_out(&field.0)).flat_map(of_field).collect()
}

fn differences(removed: &str, actual: &Value, fresh: &Value) -> Vec<String> {
    let names = [actual, fresh].into_iter().flat_map(|thing| thing.as_object().unwrap().keys());
    let differing = names.filter(|name| actual[name] != fresh[name]);
    differing
        .map(|name| format!("after {removed} was removed, {name} is {}, not {}", actual[name], fresh[name]))
        .collect()
}

/// The cases of a kind, and the Secret and the flows that samples name.
fn prepare(sso: &Sso, kind: &str, own: &Value) -> Vec<(String, [Value; 2])> {
    sso.kube.put_secret(&sso.ns, "given", &["one", "two", "three"].map(|key| (key, key))).unwrap();
    for alias in ["one", "two"] {
        sso.provide("AuthenticationFlow", alias, json!({}));
    }
    cases("", &sso.schema(kind), own)
}

/// A spec with nothing but this value at this path.
fn nested(path: &str, value: &Value) -> Value {
    path.rsplit('.').fold(value.clone(), |inner, key| json!({key: inner}))
}

/// The body of the latest call that could carry a secret. A realm's can only with its mail server.
fn last_with_secrets(sso: &Sso) -> String {
    let could = |call: &Call| {
        call.method == "PUT" && !call.body.contains("accessTokenLifespan") || call.body.contains("smtpServer\":{\"")
    };
    sso.relay.calls().into_iter().rfind(could).unwrap().body
}

/// Runs these cases, and gives how many there were. `fresh` is the thing with nothing declared.
fn exercise(
    sso: &Sso,
    resource: &Handle,
    cases: &[(String, [Value; 2])],
    snapshot: impl Fn() -> Value,
    fresh: &Value,
) -> usize {
    let bare = sso.get(resource)["spec"].clone();
    let apply = |spec: Value| {
        let writes = sso.writes_during(|| drop(sso.ready(&sso.apply(resource, spec))));
        sso.assert_quiet(resource);
        writes
    };
    assert_none(differences("nothing", &snapshot(), fresh));
    // Only a realm has more fields than this.
    let chosen = sample::sample((0..cases.len()).collect(), 40, &mut sample::dice());
    for (_, (path, values)) in cases.iter().enumerate().filter(|(index, _)| chosen.contains(index)) {
        let declare = |value| apply(merged(&merged(&bare, &context(path)), &nested(path, value)));
        for value in values {
            let writes = declare(value);
            let stored = snapshot();
            let actual = path.split('.').fold(&stored, |value, key| &value[key.trim_end_matches("Ref")]);
            match path.as_str() {
                "secretRef" => assert_eq!(sso.stored(&resource.name)["secret"], value["key"]),
                _ if path.ends_with("Ref") => {
                    let was_sent = last_with_secrets(sso).contains(&value["key"].to_string());
                    assert!(*actual == "**********" && !writes.is_empty() && was_sent, "{path}");
                }
                "attributes" | "config" => assert_eq!(snapshot::tidy(&merged(&fresh[path], value)), *actual),
                "authenticationExecutions" => assert_eq!(*actual, value.to_string()),
                _ => {
                    let text = (path.contains('.') && !value.is_string() && !value.is_array())
                        .then(|| json!(value.to_string()));
                    assert_eq!(*actual, snapshot::tidy(&json!({"it": text.as_ref().unwrap_or(value)}))["it"], "{path}");
                }
            }
        }
        // From the first value, which unlike a boolean's second may differ from the default.
        declare(&values[0]);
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
    let mut fresh = snapshot::realm(&by_hand);
    let mut cases = prepare(&sso, "KeycloakRealm", &realm_parts());
    cases.retain(|(path, _)| realm_parts().get(path).is_none());
    if super::is_oldest() {
        // It has another default for one field, and lacks some.
        fresh["webAuthnPolicyPasswordlessRequireResidentKey"] = "not specified".into();
        let lacking =
            ["maxSecondaryAuthFailures", "PolicyResidentKey", "PasswordlessResidentKey", "PasswordlessMediation"];
        cases.retain(|(path, _)| !lacking.iter().any(|end| path.ends_with(end)));
    }
    assert!(exercise(&sso, &sso.realm, &cases, || snapshot::realm(&sso.ns), &fresh) > 120);
}

#[test]
fn every_client_field_can_be_set_changed_and_removed() {
    let sso = Sso::new();
    let safe = json!({"publicClient": false, "directAccessGrantsEnabled": false, "fullScopeAllowed": false});
    sso.by_hand("POST", "/clients", merged(&safe, &json!({"clientId": "by-hand", "protocol": "openid-connect"})));
    let client = sso.client("shop", json!({}));
    let cases = prepare(&sso, "KeycloakClient", &Value::Null);
    assert!(
        exercise(&sso, &client, &cases, || snapshot::client(&sso, "shop"), &snapshot::client(&sso, "by-hand")) > 25
    );
}

#[test]
fn a_client_made_with_any_field_equals_one_that_was_edited_into_it() {
    let sso = Sso::new();
    for (index, (path, [value, _])) in prepare(&sso, "KeycloakClient", &Value::Null).into_iter().enumerate() {
        let (spec, name) = (merged(&context(&path), &nested(&path, &value)), format!("fresh-{index}"));
        sso.client("edited", spec.clone());
        sso.assert_quiet(&sso.client(&name, spec));
        assert_eq!(snapshot::client(&sso, "edited"), snapshot::client(&sso, &name), "{path}");
    }
}

fn realm_parts() -> Value {
    let attribute = |name: &str| json!({"name": name, "permissions": {"view": ["admin", "user"], "edit": ["admin"]}});
    let profile = |more: &str| json!({"attributes": [attribute("username"), attribute("email"), attribute(more)]});
    let profiles = |name: &str| json!([{"name": name, "executors": [{"executor": "pkce-enforcer", "configuration": {"auto-configure": true}}]}]);
    let policies = |name: &str| {
        let conditions = json!([{"condition": "client-roles", "configuration": {"roles": [name]}}]);
        json!([{"name": "strict", "enabled": true, "conditions": conditions, "profiles": ["fapi-1-baseline"]}])
    };
    json!({
        "defaultRoles": samples("scopeMappings"),
        "defaultGroups": [["/a", "/b"], ["/b"]],
        "defaultDefaultClientScopes": [["basic", "phone", "email"], ["basic"]],
        "defaultOptionalClientScopes": [["email", "phone"], []],
        "requiredActions": [
            [{"alias": "TERMS_AND_CONDITIONS", "enabled": true}, {"alias": "CONFIGURE_TOTP", "enabled": true, "defaultAction": true}],
            [{"alias": "UPDATE_PASSWORD", "enabled": true, "defaultAction": true, "config": {"max_auth_age": "60"}}],
        ],
        "userProfile": [profile("team"), profile("desk")],
        "clientProfiles.profiles": [profiles("a"), profiles("b")],
        "clientPolicies.policies": [policies("a"), policies("b")],
        "localizationTexts": [{"en": {"a.b": "One", "c/d": "Two"}, "de": {"a.b": "Eins"}}, {"en": {"a.b": "Ünö"}}],
    })
}

#[test]
fn every_part_of_a_realm_can_be_set_changed_and_removed() {
    let sso = Sso::new();
    for group in ["a", "b"] {
        sso.provide("Group", group, json!({}));
    }
    let mut cases = prepare(&sso, "KeycloakRealm", &realm_parts());
    cases.retain(|(path, _)| realm_parts().get(path).is_some());
    assert_eq!(exercise(&sso, &sso.realm, &cases, || snapshot::realm_parts(&sso), &snapshot::realm_parts(&sso)), 9);
}

/// Exercises a kind whose least spec is `bare`.
fn exercise_kind(sso: &Sso, kind: &str, bare: Value, own: Value) {
    let cases = prepare(sso, &format!("Keycloak{kind}"), &own);
    let (resource, snapshot) = (sso.provide(kind, "subject", bare), || snapshot::thing(sso, kind, "subject"));
    assert!(exercise(sso, &resource, &cases, snapshot, &snapshot()) > 1);
}

#[test]
fn every_field_of_scopes_roles_groups_users_and_organizations_can_be_set_changed_and_removed() {
    let sso = Sso::new();
    let profile = json!({"attributes": (["username", "email", "firstName", "lastName"].map(|name| json!({"name": name, "permissions": {"edit": ["admin"]}}))), "unmanagedAttributePolicy": "ADMIN_EDIT"});
    sso.ready(&sso.apply_realm(json!({"organizationsEnabled": true, "userProfile": profile})));
    for name in ["aaa", "bbb"] {
        sso.provide("Group", name, json!({}));
        sso.provide("User", name, json!({}));
        sso.provide("IdentityProvider", name, specs::oidc());
    }
    let (roles, lists) = (samples("scopeMappings"), json!([{"a.b": ["1", "2"], "c": ["3"]}, {"a.b": ["4"]}]));
    exercise_kind(&sso, "ClientScope", json!({}), json!({"name": null}));
    exercise_kind(&sso, "Role", json!({}), json!({"name": null, "attributes": lists, "composites": roles}));
    exercise_kind(&sso, "Group", json!({}), json!({"path": null, "attributes": lists, "roles": roles}));
    let user = json!({
        "username": null, "passwordRef": null, "generatePassword": null, "temporaryPassword": null,
        "attributes": lists, "roles": roles, "groups": [["/aaa", "/bbb"], ["/bbb"]], "email": ["one@example.com", "two@example.com"],
        "requiredActions": [["CONFIGURE_TOTP", "UPDATE_PASSWORD"], ["VERIFY_EMAIL"]], "enabled": [false, true],
        "firstName": ["Ada", "Zoë"], "lastName": ["King", "Brontë"],
    });
    exercise_kind(&sso, "User", json!({}), user);
    let organization = json!({
        "name": null, "alias": null, "attributes": lists, "members": [["aaa", "bbb"], ["bbb"]], "identityProviders": [["aaa"], ["bbb"]],
        "domains": [[{"name": "a.example.com", "verified": true}, {"name": "b.example.com"}], [{"name": "a.example.com"}]],
    });
    exercise_kind(&sso, "Organization", json!({"domains": [{"name": "example.com"}]}), organization);
}

#[test]
fn every_field_of_providers_flows_and_components_can_be_set_changed_and_removed() {
    let sso = Sso::new();
    let mapper = |name: &str, claim: &str| json!({"name": name, "identityProviderMapper": "oidc-user-attribute-idp-mapper", "config": {"claim": claim, "syncMode": "FORCE"}});
    let provider = json!({
        "alias": null, "providerId": null, "config": [{"defaultScope": "openid email", "prompt": "login"}, {"prompt": "consent"}],
        "mappers": [[mapper("a", "1"), mapper("b", "1")], [mapper("b", "2"), mapper("c", "1")]],
    });
    exercise_kind(&sso, "IdentityProvider", specs::oidc(), provider);

    let steps = [specs::with_otp("operator"), specs::password_only()];
    exercise_kind(
        &sso,
        "AuthenticationFlow",
        json!({}),
        json!({"alias": null, "providerId": null, "authenticationExecutions": steps}),
    );

    let mapper = |name: &str, config: Value| {
        let config = merged(&json!({"user.model.attribute": [name], "ldap.attribute": ["title"]}), &config);
        json!({"name": name, "providerId": "user-attribute-ldap-mapper", "config": config})
    };
    // The other references go the same way as bindCredentialRef, and need other providers.
    let component = json!({
        "name": null, "providerId": null, "providerType": null,
        "privateKeyRef": null, "keystorePasswordRef": null, "keyPasswordRef": null,
        "config": [{"priority": ["3"], "searchScope": ["2"]}, {"priority": ["4"]}],
        "mappers": [[mapper("our-a", json!({"read.only": ["true"]})), mapper("our-b", json!({}))], [mapper("our-a", json!({}))]],
    });
    exercise_kind(&sso, "Component", specs::ldap(), component);
}
