//! What a KeycloakRealm makes in Keycloak.

use super::{Sso, admin, snapshot};
use crate::support::*;

#[test]
fn a_realm_made_with_settings_equals_one_that_was_edited_into_them() {
    let sso = Sso::new();
    sso.put_secret("smtp", "password", "the-smtp-password");
    let settings = json!({
        "otpPolicyDigits": 8,
        "webAuthnPolicyRpId": "example.com",
        "passwordPolicy": " length(8)   and digits(1)",
        "internationalizationEnabled": true,
        "supportedLocales": ["fr", "de", "en"],
        "browserSecurityHeaders": {"xFrameOptions": ""},
        "attributes": {"cibaInterval": "7"},
        "smtpServer": {"host": "mail", "port": 587, "from": "a@example.com", "user": "a", "passwordRef": {"name": "smtp", "key": "password"}},
    });
    sso.ready(&sso.apply_realm(settings.clone()));
    let name = format!("{}-fresh", sso.ns);
    let fresh = sso.apply(&Handle::new("KeycloakRealm", &sso.ns, &name), settings);
    sso.ready(&fresh);
    sso.assert_quiet(&fresh);
    assert_eq!(snapshot::realm(&name), snapshot::realm(&sso.ns));
}

#[test]
fn a_masked_password_is_written_only_when_its_secret_changes() {
    let sso = Sso::new();
    sso.put_secret("smtp", "password", "the-first-smtp-password");
    sso.ready(
        &sso.apply_realm(json!({"smtpServer": {"from": "a@example.com", "user": "a", "passwordRef": {"name": "smtp", "key": "password"}}})),
    );
    sso.assert_quiet(&sso.realm);

    sso.put_secret("smtp", "password", "the-second-smtp-password");
    becomes(|| sso.relay.count(|call| call.body.contains("the-second-smtp-password")), 1);
    becomes(|| sso.events(&sso.realm, "DriftRepaired").len(), 1);
    sso.assert_quiet(&sso.realm);
}

#[test]
fn adopting_a_realm_by_name_alone_changes_nothing_but_its_mark() {
    let sso = Sso::without_realm();
    let policies = json!({"policies": [{"name": "theirs", "enabled": true, "conditions": [], "profiles": []}]});
    let smtp = json!({"host": "mail", "from": "a@example.com", "auth": "true", "authType": "basic", "user": "a", "password": "p"});
    let attributes = json!({"another.tool": "x", "cibaInterval": "9"});
    admin()
        .send(
            "POST",
            "",
            &json!({"realm": sso.ns, "displayName": "Theirs", "attributes": attributes, "smtpServer": smtp}),
        )
        .unwrap();
    sso.by_hand("PUT", "/client-policies/policies", policies);
    let before = snapshot::realm(&sso.ns);
    assert_eq!(before["clientPolicies"]["policies"][0]["name"], "theirs");

    assert_none(
        sso.writes_during(|| drop(sso.expect(&sso.apply_realm(json!({})), "Conflict", &["no owner", "spec.adopt"]))),
    );
    sso.ready(&sso.apply_realm(json!({"adopt": true})));
    assert_eq!(snapshot::realm(&sso.ns), before);
    sso.ready(&sso.apply_realm(json!({"rememberMe": true})));
    assert_eq!(snapshot::realm(&sso.ns), merged(&before, &json!({"rememberMe": true})));
}

#[test]
fn a_renamed_realm_is_refused_and_its_clients_stay_where_they_are() {
    let sso = Sso::new();
    let renamed = format!("{}-renamed", sso.ns);
    sso.expect(&sso.apply_realm(json!({"realm": renamed})), "Immutable", &["spec.realm ", &renamed]);
    sso.client("shop", json!({}));
    assert!(sso.stored("shop").is_object());
    assert_eq!(admin().call("GET", &format!("/{renamed}"), &Value::Null).unwrap(), None);

    sso.connect("second", json!({}));
    sso.expect(
        &sso.apply_realm(json!({"connectionRef": {"name": "second"}})),
        "Immutable",
        &["spec.connectionRef", "second"],
    );
}

#[test]
fn an_observed_realm_serves_as_a_parent() {
    let sso = Sso::without_realm();
    sso.make_realm_by_hand();
    sso.expect(
        &sso.apply_realm(json!({"mode": "Observe", "rememberMe": true})),
        "Drifted",
        &["in rememberMe", "spec.adopt: true"],
    );
    sso.client("shop", json!({"serviceAccountsEnabled": true}));
    sso.log_in("shop-oidc").unwrap();
    assert!(!sso.stored_realm().to_string().contains("fairlead"));
}

#[test]
fn a_realm_that_belongs_to_another_takes_no_clients() {
    let sso = Sso::without_realm();
    admin().send("POST", "", &json!({"realm": sso.ns})).unwrap();
    sso.expect(&sso.apply_realm(json!({})), "Conflict", &[]);
    sso.expect(&sso.apply_client("shop", json!({})), "WaitingForReference", &["no realm yet"]);
    assert_none(sso.relay.writes());
}

#[test]
fn a_new_frontend_url_reaches_the_secrets_of_the_realms_clients() {
    let sso = Sso::new();
    sso.client("shop", json!({}));
    sso.apply_realm(json!({"attributes": {"frontendUrl": "https://login.example.com"}}));
    becomes(|| sso.secret("shop-oidc")["issuer"].clone(), format!("https://login.example.com/realms/{}", sso.ns));
}

#[test]
fn realms_are_created_one_at_a_time_while_clients_are_not_held_up() {
    let sso = Sso::new();
    let is_creation = |call: &fairlead_lab::Call| call.method == "POST" && call.path == "/admin/realms";
    sso.relay.forget();
    sso.relay.intercept(move |call| is_creation(call).then_some(Fault::Hang));
    let realms = ["a", "b", "c"]
        .map(|name| sso.apply(&Handle::new("KeycloakRealm", &sso.ns, &format!("{}-{name}", sso.ns)), json!({})));
    becomes(|| realms.iter().filter(|realm| sso.passes(realm) >= 2).count(), 2);
    sso.client("shop", json!({}));
    assert_eq!(sso.relay.count(is_creation), 1);

    sso.relay.heal();
    for realm in &realms {
        sso.ready(realm);
    }
}

#[test]
fn a_race_that_keycloak_reports_as_a_conflict_or_bad_request_is_retried_and_never_stalls() {
    let sso = Sso::new();
    for (status, name) in [(409, "One"), (400, "Two"), (500, "Three")] {
        let mut fault = Some(Fault::Answer(status, r#"{"errorMessage":"Realm with same name exists"}"#));
        sso.relay.intercept(move |call| if call.method == "PUT" { fault.take() } else { None });
        sso.ready(&sso.apply_realm(json!({"displayName": name})));
        assert_eq!(sso.stored_realm()["displayName"], name);
    }
    assert!(!sso.kube_relay.calls().iter().any(|call| call.body.contains("Stalled")));
}
