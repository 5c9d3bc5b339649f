//! `fairlead import keycloak`, on realms of our own making.

use fairlead_lab::Keycloak;

use super::{Sso, admin, round_trips::round_trips, specs};
use crate::support::*;

/// A realm as somebody might write it for Keycloak to import, with something of every kind.
fn by_hand(name: &str) -> Value {
    let step = |authenticator: &str, priority: u8| json!({"authenticator": authenticator, "requirement": "REQUIRED", "priority": priority});
    let config = specs::ldap()["config"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, it)| (key, json!([it.to_string().replace('"', "")])))
        .collect::<Value>();
    let default_role = format!("default-roles-{name}");
    json!({
        "realm": name, "enabled": true, "displayName": "Zoë's \"realm\": yes", "accessTokenLifespan": "120", "organizationsEnabled": true,
        "smtpServer": {"host": "mail.example.com", "from": "a@example.com", "port": "25", "auth": "true", "user": "no", "password": "a-mail-password"},
        "attributes": {"on": "off", "n": "007", "time": "12:30", "tilde": "~", "lines": "one\n  two \n"},
        "roles": {
            "realm": [{"name": "Reader"}, {"name": "reader", "composite": true, "composites": {"realm": ["Reader"], "client": {"urn:api": ["read"]}}}],
            "client": {"urn:api": [{"name": "read", "description": "Reads"}]},
        },
        "groups": [{"name": "staff", "realmRoles": ["reader"], "subGroups": [{"name": "sales", "attributes": {"floor": ["2"]}}]}],
        "clients": [
            {"clientId": "urn:api", "bearerOnly": true},
            {"clientId": "shop", "secret": "a-client-secret-in-a-file", "redirectUris": ["https://shop.example.com/*"], "directAccessGrantsEnabled": true},
            {"clientId": "spa", "publicClient": true, "redirectUris": ["https://spa.example.com/*"], "webOrigins": ["+"]},
            {"clientId": "https://saml.example.com", "protocol": "saml", "attributes": {"saml.client.signature": "false"}},
        ],
        "users": [{
            "username": "Ada", "enabled": true, "groups": ["/staff/sales"], "realmRoles": [default_role, "Reader"],
            "credentials": [{"type": "password", "value": "a-password-in-a-file"}],
        }],
        "identityProviders": [merged(&specs::oidc(), &json!({"alias": "partner", "config": {"clientSecret": "a-partner-secret"}}))],
        "authenticationFlows": [{
            "alias": "short", "providerId": "basic-flow", "topLevel": true,
            "authenticationExecutions": [step("auth-otp-form", 20), step("auth-username-password-form", 10)],
        }],
        "components": {"org.keycloak.storage.UserStorageProvider": [{"name": "directory", "providerId": "ldap", "config": config}]},
    })
}

#[test]
fn a_realm_written_by_hand_makes_both_round_trips() {
    assert_none(round_trips(&by_hand("by-hand").to_string()));
}

#[test]
fn a_realm_in_the_manner_of_old_versions_makes_both_round_trips() {
    let forms = json!([
        {"authenticator": "auth-username-password-form", "requirement": "REQUIRED", "priority": 1},
        {"authenticator": "auth-otp-form", "requirement": "OPTIONAL", "priority": 2},
    ]);
    let flow =
        json!({"alias": "mine", "providerId": "basic-flow", "topLevel": true, "authenticationExecutions": forms});
    let old = json!({"realm": "old", "enabled": true, "keycloakVersion": "4.8.3.Final", "browserFlow": "mine", "authenticationFlows": [flow]});
    fairlead("import keycloak -f -", old.to_string())
        .ends(0, &["mine - auth-otp-form - Conditional", "conditional-user-configured"]);
    let unknown = old.to_string().replace("OPTIONAL", "SOMETIMES");
    assert!(!fairlead("import keycloak -f -", unknown).ends(0, &["It is left out"]).out.contains("AuthenticationFlow"));

    let user = |name: &str, more: Value| merged(&json!({"username": name, "enabled": true}), &more);
    let realm = json!({
        "realm": "loose", "enabled": true, "internationalizationEnabled": true, "supportedLocales": ["de", "en"],
        "defaultRoles": ["user"], "roles": {"realm": [{"name": "user"}]}, "defaultDefaultClientScopes": ["profile"],
        "clients": [
            {"clientId": "api", "secret": 12345, "serviceAccountsEnabled": true, "authorizationSettings": {"resources": [{"name": "R"}]}},
            {"clientId": "spa", "publicClient": true, "redirectUris": ["http://localhost:*", "http://localhost:80/*"]},
        ],
        "users": [user("ada", json!({"attributes": {"locale": ["de"]}})), user("joe", json!({"firstName": "Jo (test)"}))],
    });
    assert_none(round_trips(&realm.to_string()));
}

#[test]
fn secrets_are_printed_only_on_request_and_a_mask_is_never_taken_for_one() {
    let export = by_hand("corp").to_string();
    let secrets = ["a-mail-password", "a-client-secret-in-a-file", "a-password-in-a-file", "a-partner-secret"];
    let plain = fairlead("import keycloak -f -", &export).ends(0, &["secretRef", "passwordRef", "--show-secrets"]);
    assert!(!secrets.iter().any(|secret| plain.said(secret)), "{plain:?}");
    fairlead("import keycloak -f - --show-secrets", &export).ends(0, &secrets);

    let unfilled = export.replace(secrets[1], "${SHOP_SECRET:a-default}");
    assert!(!fairlead("import keycloak -f -", unfilled).ends(0, &["${SHOP_SECRET} is kept as text"]).said("a-default"));

    let masked = secrets.iter().fold(export, |export, secret| export.replace(secret, "**********"));
    let shown = fairlead("import keycloak -f - --show-secrets", masked).ends(0, &["is masked"]);
    assert!(!shown.out.contains("***") && !shown.out.contains("Ref:\n    name: corp."), "{}", shown.out);
}

#[test]
fn a_new_realm_imports_as_itself_alone_through_an_address_and_a_secret_that_is_a_mask_is_told_of() {
    let sso = Sso::without_realm();
    sso.make_realm_by_hand();
    let import = |account: &str| {
        let line = format!("import keycloak --realm {} --url {} {account} {}", sso.ns, admin().url, Keycloak::ACCOUNT);
        Ran::of(command(&line).env("FAIRLEAD_SECRET", &admin().secret), "").ends(0, &[])
    };
    let new = import("--username");
    if !super::is_oldest() {
        let expected = manifest("KeycloakRealm", &sso.ns, json!({"realm": sso.ns, "adopt": true}));
        assert_eq!(serde_saphyr::from_multiple::<Value>(&new.out).unwrap(), [expected]);
    }
    sso.by_hand("POST", "/clients", json!({"clientId": "starred", "secret": "**********"}));
    let imported = import("--client-id").ends(0, &["anybody can guess"]);
    sso.apply_all(&imported.out);
    assert_eq!(sso.stored("starred")["secret"], "**********");
    sso.fairlead("import keycloak --realm nowhere", "").ends(1, &["no realm \"nowhere\""]);
}

#[test]
fn a_live_import_shows_no_key_or_rotated_secret_and_on_request_only_observes() {
    let sso = Sso::without_realm();
    sso.make_realm_by_hand();
    let rotated = json!({"client.secret.rotated": "the-rotated-secret"});
    sso.by_hand("POST", "/clients", json!({"clientId": "shop", "secret": "the-new-secret", "attributes": rotated}));
    sso.by_hand("POST", "/clients", json!({"clientId": "wiki", "protocol": "saml"}));
    let key = sso.stored("wiki")["attributes"]["saml.signing.private.key"].as_str().unwrap()[100..140].to_owned();

    let imported =
        sso.fairlead(&format!("import keycloak --observe --realm {}", sso.ns), "").ends(0, &["shop", "wiki"]);
    assert!(![&key, "the-rotated-secret", "the-new-secret"].iter().any(|it| imported.said(it)), "{imported:?}");
    assert_none(sso.writes_during(|| assert_eq!(sso.apply_all(&imported.out).len(), 3)));
}
