//! Exports that are nearly right.

use fairlead_fuzz::{mutated, seeded};
use proptest::prelude::*;
use secrecy::ExposeSecret;
use serde_json::json;

use super::*;
use crate::{
    engine::MASK,
    kinds::{KEYS, STORAGE},
};

/// A realm with one of everything, and with `secret` wherever a secret can be.
fn export(secret: &str) -> Value {
    let mapper = json!({"name": "m", "protocolMapper": "p", "config": {"id.token.claim": "true", "salt": secret}});
    let policy =
        json!({"name": "p", "type": "role", "config": {"roles": "[{\"id\":\"r\"}]", "applyPolicies": "[\"p\"]"}});
    let client = json!({
        "clientId": "shop", "secret": secret, "redirectUris": ["https://a/b", ""], "serviceAccountsEnabled": true,
        "attributes": {"saml.signing.private.key": secret}, "protocolMappers": [mapper], "defaultClientScopes": ["s"],
        "authenticationFlowBindingOverrides": {"browser": "top"},
        "authorizationSettings": {"resources": [{"name": "r", "uri": "/", "scopes": [{"name": "s"}]}], "policies": [policy]},
    });
    let steps = json!([
        {"flowAlias": "sub", "requirement": "REQUIRED", "priority": 1},
        {"authenticator": "a", "authenticatorConfig": "c", "requirement": "OPTIONAL"},
    ]);
    let below = json!({"t": [{"name": "m", "config": {"password": [secret]}}]});
    let profile = json!({"attributes": [{"name": "username", "validations": {"length": {"min": 3}}}]}).to_string();
    json!({
        "realm": "corp", "keycloakVersion": "26.0.0", "attributes": {"frontendUrl": "a"}, "defaultGroups": ["/g"],
        "smtpServer": {"auth": "true", "password": secret}, "localizationTexts": {"en": {"a": "b"}},
        "requiredActions": [{"alias": "CONFIGURE_TOTP", "enabled": true}], "clientPolicies": {"policies": [{"name": "p"}]},
        "clients": [client, {"clientId": "account", "publicClient": true}],
        "clientScopes": [{"name": "s", "protocol": "openid-connect"}],
        "scopeMappings": [{"client": "shop", "roles": ["r"]}],
        "roles": {"realm": [{"name": "r", "composites": {"client": {"shop": ["c"]}}}], "client": {"shop": [{"name": "c"}]}},
        "groups": [{"name": "g", "realmRoles": ["r"], "subGroups": [{"name": "h", "attributes": {"a": ["b"]}}]}],
        "users": [
            {"username": "ada", "groups": ["/g/h"], "credentials": [{"type": "password", "value": secret}]},
            {"username": "service-account-shop", "serviceAccountClientId": "shop", "clientRoles": {"shop": ["c"]}},
        ],
        "authenticationFlows": [
            {"alias": "top", "topLevel": true, "authenticationExecutions": steps},
            {"alias": "sub", "authenticationExecutions": [{"flowAlias": "top"}]},
        ],
        "authenticatorConfig": [{"alias": "c", "config": {"secret": secret, "a": "b"}}],
        "identityProviders": [{"alias": "idp", "config": {"clientSecret": secret}}],
        "identityProviderMappers": [{"name": "m", "identityProviderAlias": "idp", "config": {"syncMode": "INHERIT"}}],
        "components": {
            STORAGE: [{"name": "l", "providerId": "ldap", "config": {"bindCredential": [secret]}, "subComponents": below}],
            KEYS: [{"name": "k", "providerId": "rsa", "config": {"privateKey": [secret]}}],
            realm::PROFILE: [{"config": {"kc.user.profile.config": [profile]}}],
        },
        "organizations": [{"alias": "o", "name": "o", "domains": [{"name": "a"}], "members": [{"username": "ada"}]}],
    })
}

fn import(export: Value) -> Vec<fairlead_core::import::Imported> {
    let mut exports = Exports::default();
    exports.add(export).and_then(|()| exports.import(None, &Options::default())).unwrap_or_default().resources
}

fn takes_a_mask(export: Value) -> bool {
    import(export).iter().flat_map(|it| it.secrets.values()).any(|it| it.expose_secret().contains(MASK))
}

/// The export with each of its secrets in a list.
fn listed(secret: &str) -> Value {
    serde_json::from_str(&export(secret).to_string().replace(&format!("{secret:?}"), &format!("[{secret:?}]"))).unwrap()
}

#[test]
fn a_secret_in_a_list_is_a_secret_too_and_a_mask_is_a_mask() {
    assert!(!takes_a_mask(listed(MASK)));
    for (export, secret) in [(export("hunter2"), "hunter2"), (listed("hunter2"), "hunter2"), (listed(MASK), MASK)] {
        let resources = import(export);
        assert!(resources.len() > 10);
        for resource in resources {
            assert!(!resource.spec.to_string().contains(secret), "{}", resource.spec);
        }
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn no_mask_is_taken_for_a_secret_and_no_two_resources_have_one_name(
        export in mutated(export(MASK), &[MASK, "master", "realm-management", "browser", "profile", "saml", "js", "7.0"]),
    ) {
        let mut names = BTreeSet::new();
        for resource in import(export) {
            prop_assert!(resource.secrets.values().all(|it| !it.expose_secret().contains(MASK)), "{}", resource.what);
            prop_assert!(resource.spec["adopt"] == true && names.insert((resource.object_type.kind, resource.name)));
        }
    }
}
