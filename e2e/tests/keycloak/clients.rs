//! What a KeycloakClient makes in Keycloak.

use super::{Sso, snapshot};
use crate::support::*;

#[test]
fn an_application_logs_in_with_the_generated_secret_for_two_calls_and_three_writes() {
    let sso = Sso::new();
    let (calls, writes) = (sso.relay.calls().len(), sso.kube_relay.writes().len());
    let client =
        sso.client("shop", json!({"serviceAccountsEnabled": true, "redirectUris": ["https://shop.example.com/cb"]}));
    assert_eq!(sso.relay.calls()[calls..].iter().filter(|call| !call.is_login()).count(), 2);
    assert_eq!(sso.kube_relay.writes().len() - writes, 3);

    let secret = sso.secret("shop-oidc");
    let keys =
        "authorizationEndpoint clientId clientSecret endSessionEndpoint issuer jwksUri tokenEndpoint userinfoEndpoint";
    assert_eq!(secret.keys().cloned().collect::<Vec<_>>().join(" "), keys);
    let claims = sso.log_in("shop-oidc").unwrap();
    assert_eq!((&claims["azp"], &claims["iss"]), (&json!("shop"), &json!(secret["issuer"])));
    assert_eq!(merged(&json!(secret), &json!({"clientSecret": null})), sso.ready(&client)["outputs"]);
}

#[test]
fn a_client_applied_before_its_realm_and_connection_waits_and_then_converges() {
    let sso = Sso::without_realm();
    let client = sso.apply_client("shop", json!({}));
    sso.expect(&client, "WaitingForReference", &["spec.realmRef", "corp", "does not exist"]);
    sso.expect(
        &sso.apply_realm(json!({"connectionRef": {"name": "later"}})),
        "WaitingForReference",
        &["KeycloakConnection later"],
    );
    sso.expect(&client, "WaitingForReference", &["no realm yet"]);
    sso.connect("later", json!({}));
    sso.ready(&client);
}

#[test]
fn a_public_client_has_pkce_and_no_secret_until_it_is_made_confidential() {
    let sso = Sso::new();
    let client = sso.client("spa", json!({"publicClient": true}));
    assert_eq!(sso.stored("spa")["attributes"]["pkce.code.challenge.method"], "S256");
    assert!(!sso.secret("spa-oidc").contains_key("clientSecret"));
    sso.assert_quiet(&client);

    sso.client("spa", json!({"serviceAccountsEnabled": true}));
    assert!(sso.stored("spa")["attributes"]["pkce.code.challenge.method"].is_null());
    sso.log_in("spa-oidc").unwrap();
}

#[test]
fn a_saml_client_gets_its_mappers_and_addresses_and_keeps_its_key_to_itself() {
    let sso = Sso::new();
    // The oldest server cannot make a certificate for an id with an equals sign.
    let id =
        if super::is_oldest() { "https://wiki.example.com/saml?x&y" } else { "https://wiki.example.com/saml?x=1&y=2" };
    let bare = json!({"clientId": id, "protocol": "saml"});
    let mapper =
        json!({"name": "mail", "protocolMapper": "saml-user-property-mapper", "config": {"user.attribute": "email"}});
    let more = json!({"protocolMappers": [mapper], "attributes": {"saml_name_id_format": "email"}, "defaultClientScopes": ["role_list"]});
    let client = sso.client("wiki", merged(&bare, &more));
    sso.assert_quiet(&client);
    let stored = sso.stored(id);
    sso.guard(stored["attributes"]["saml.signing.private.key"].as_str().unwrap());
    assert_eq!(
        (&stored["protocolMappers"][0]["protocol"], &stored["defaultClientScopes"]),
        (&json!("saml"), &json!(["role_list"]))
    );
    let secret = sso.secret("wiki-oidc");
    assert_eq!(secret.keys().collect::<Vec<_>>(), ["clientId", "issuer", "samlDescriptor", "samlEndpoint"]);
    assert!(
        reqwest::blocking::get(&secret["samlDescriptor"]).unwrap().text().unwrap().contains(&secret["samlEndpoint"])
    );

    sso.client("wiki", bare);
    sso.by_hand("POST", "/clients", json!({"clientId": "by-hand", "protocol": "saml", "fullScopeAllowed": false}));
    assert_eq!(snapshot::client(&sso, id), snapshot::client(&sso, "by-hand"));
}

#[test]
fn a_given_secret_is_the_truth_and_is_followed() {
    let sso = Sso::vigilant();
    let client = sso
        .apply_client("shop", json!({"serviceAccountsEnabled": true, "secretRef": {"name": "given", "key": "secret"}}));
    sso.expect(&client, "WaitingForReference", &["spec.secretRef", "given", "does not exist"]);
    for secret in ["the-first-given-secret\n", "the-second-given-secret\r\n"] {
        sso.put_secret("given", "secret", secret);
        becomes(|| sso.secret("shop-oidc")["clientSecret"].clone(), secret.trim());
        sso.log_in("shop-oidc").unwrap();
    }
    sso.by_hand("POST", &format!("{}/client-secret", sso.path("shop")), Value::Null);
    becomes(|| sso.stored("shop")["secret"].clone(), "the-second-given-secret");

    sso.edit(&client, json!({"secretRef": null}));
    sso.ready(&client);
    assert_ne!(sso.secret("shop-oidc")["clientSecret"], "the-second-given-secret");
    sso.log_in("shop-oidc").unwrap();
}

#[test]
fn a_service_accounts_roles_reach_its_token_and_a_scope_list_without_basic_keeps_sub() {
    let sso = Sso::new();
    sso.by_hand("POST", "/roles", json!({"name": "reader"}));
    sso.client("stock", json!({"roles": [{"name": "read"}]}));
    let roles = json!({"realm": ["reader"], "clients": {"stock": ["read"], "shop": ["own"]}});
    let spec = json!({"serviceAccountsEnabled": true, "serviceAccountRoles": roles, "roles": [{"name": "own"}], "defaultClientScopes": ["roles"]});
    let client = sso.client("shop", spec);

    let claims = sso.log_in("shop-oidc").unwrap();
    assert_eq!(claims["realm_access"]["roles"], json!(["reader"]));
    assert_eq!(claims["resource_access"], json!({"stock": {"roles": ["read"]}, "shop": {"roles": ["own"]}}));
    assert!(claims["sub"].is_string());
    assert_eq!(snapshot::client(&sso, "shop")["defaultClientScopes"], json!(["basic", "roles", "service_account"]));
    sso.assert_quiet(&client);
}

#[test]
fn two_clients_that_each_want_a_role_of_the_other_converge() {
    let sso = Sso::vigilant();
    let wanting = |other: &str| json!({"roles": [{"name": "read"}], "scopeMappings": {"clients": {other: ["read"]}}});
    let first = sso.apply_client("a", wanting("b"));
    sso.expect(&first, "WaitingForReference", &["spec.scopeMappings", r#""read" of the client "b""#]);
    sso.client("b", wanting("a"));
    sso.ready(&first);
    assert_eq!(snapshot::client(&sso, "a")["scopeMappings"], json!({"clients": {"b": ["read"]}}));
}

#[test]
fn mappers_keep_their_ids_and_salts_and_those_that_the_server_makes_stay() {
    let sso = Sso::new();
    let pairwise = json!({"name": "sub", "protocolMapper": "oidc-sha256-pairwise-sub-mapper"});
    let audience = |name: &str| {
        let config = json!({"included.custom.audience": name, "id.token.claim": "true", "access.token.claim": "true", "unset": ""});
        json!({"name": "aud", "protocolMapper": "oidc-audience-mapper", "config": config})
    };
    let spec = |name| json!({"serviceAccountsEnabled": true, "redirectUris": ["https://a.example.com/cb"], "protocolMappers": [pairwise, audience(name)]});
    let client = sso.client("shop", spec("one"));
    let note = json!({"name": "Client Host", "protocol": "openid-connect", "protocolMapper": "oidc-usersessionmodel-note-mapper"});
    sso.by_hand("POST", &format!("{}/protocol-mappers/models", sso.path("shop")), note);
    let ids = || {
        snapshot::tidy(
            &sso.stored("shop")["protocolMappers"].as_array().unwrap().iter().map(|it| it["id"].clone()).collect(),
        )
    };
    let (before, subject) = (ids(), sso.log_in("shop-oidc").unwrap()["sub"].clone());
    sso.assert_quiet(&client);

    sso.client("shop", spec("two"));
    let claims = sso.log_in("shop-oidc").unwrap();
    assert_eq!((ids(), &claims["sub"], &claims["aud"]), (before, &subject, &json!("two")));
}

#[test]
fn an_update_keeps_authorization_settings_and_sends_no_secret() {
    let sso = Sso::new();
    let spec = json!({"serviceAccountsEnabled": true, "roles": [], "serviceAccountRoles": {}});
    let client = sso.client("api", spec);
    sso.tamper("api", json!({"authorizationServicesEnabled": true}));
    let resources = format!("{}/authz/resource-server/resource", sso.path("api"));
    sso.by_hand("POST", &resources, json!({"name": "orders"}));

    let writes = sso.writes_during(|| {
        sso.edit(&client, json!({"description": "Orders"}));
        sso.ready(&client);
    });
    assert_eq!(writes.len(), 1);
    assert!(sso.by_hand("GET", &resources, Value::Null).to_string().contains("orders"));
    let update = sso.relay.calls().into_iter().rfind(|call| call.method == "PUT").unwrap();
    assert!(!update.body.contains(&sso.secret("api-oidc")["clientSecret"]));
}

#[test]
fn an_edit_that_needs_another_client_is_refused_by_its_field() {
    let sso = Sso::new();
    sso.ready(
        &sso.apply(&Handle::new("KeycloakRealm", &sso.ns, "other"), json!({"realm": format!("{}-other", sso.ns)})),
    );
    let client = sso.client("shop", json!({}));
    let writes = sso.writes_during(|| {
        for (spec, words) in [
            (json!({"clientId": "store"}), ["spec.clientId", r#""shop" to "store""#]),
            (json!({"realmRef": {"name": "other"}}), ["spec.realmRef", "-other"]),
            (json!({"protocol": "saml", "name": "Shop"}), ["spec.protocol", "saml"]),
        ] {
            sso.expect(&sso.apply_client("shop", spec), "Immutable", &words);
        }
        sso.client("shop", json!({}));
    });
    assert_none(writes);

    sso.expect(&sso.apply_client("shop", json!({"clientId": "store"})), "Immutable", &[]);
    sso.remove(&client);
    assert_eq!(sso.stored("shop"), Value::Null);
}

#[test]
fn a_client_id_can_be_mended_while_nothing_exists() {
    let sso = Sso::new();
    sso.expect(&sso.apply_client("shop", json!({"clientId": "shpo", "baseUrl": "javascript:x"})), "InvalidSpec", &[]);
    sso.client("shop", json!({"clientId": "shop"}));
    assert_eq!(sso.stored("shpo"), Value::Null);
}

#[test]
fn observe_mode_publishes_a_redacted_plan_and_changes_nothing() {
    let sso = Sso::new();
    sso.by_hand(
        "POST",
        "/clients",
        json!({"clientId": "legacy", "secret": "the-legacy-secret", "redirectUris": ["https://old.example.com"]}),
    );
    sso.guard("the-legacy-secret");
    sso.put_secret("given", "secret", "the-given-secret");
    let writes = sso.writes_during(|| {
        let spec = json!({"mode": "Observe", "redirectUris": ["https://new.example.com"], "secretRef": {"name": "given", "key": "secret"}});
        let client = sso.apply_client("legacy", spec);
        let changes = json!([
            {"field": "redirectUris", "from": r#"["https://old.example.com"]"#, "to": r#"["https://new.example.com"]"#},
            {"field": "secret", "to": "(redacted)"},
        ]);
        assert_eq!(sso.expect(&client, "Drifted", &[])["plan"], json!([{"action": "Update", "target": "client \"legacy\"", "changes": changes}]));
        sso.client("legacy", json!({"mode": "Observe", "redirectUris": ["https://old.example.com"]}));
        assert_eq!(sso.kube.secret(&sso.ns, "legacy-oidc").ok(), None);
        sso.remove(&client);
        assert_eq!(sso.expect(&sso.apply_client("new", json!({"mode": "Observe"})), "Drifted", &["does not exist"])["plan"][0]["action"], "Create");
    });
    assert_none(writes);
}

#[test]
fn a_paused_client_causes_no_call_and_its_deletion_waits() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    let calls = sso.relay.calls().len();
    sso.edit(&client, json!({"mode": "Paused", "name": "Shop"}));
    sso.expect(&client, "Paused", &["no calls"]);
    sso.delete(&client);
    sso.expect(&client, "Paused", &["Deletion waits"]);
    assert_eq!(sso.relay.calls().len(), calls);

    sso.edit(&client, json!({"mode": "Manage"}));
    sso.gone(&client);
    assert_eq!(sso.stored("shop"), Value::Null);
}

#[test]
fn the_roles_of_a_service_account_reach_its_tokens_unless_that_is_turned_off() {
    let sso = Sso::new();
    let spec =
        json!({"serviceAccountsEnabled": true, "serviceAccountRoles": {"clients": {"account": ["view-groups"]}}});
    for (is_mapped, roles) in
        [(None, json!(["view-groups"])), (Some(false), Value::Null), (Some(true), json!(["view-groups"]))]
    {
        sso.client("shop", merged(&spec, &json!({"mapServiceAccountRoles": is_mapped})));
        assert_eq!(sso.log_in("shop-oidc").unwrap()["resource_access"]["account"]["roles"], roles);
    }
}
