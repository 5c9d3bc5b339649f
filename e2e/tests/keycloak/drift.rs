//! Quiet at rest, and outside changes put back.

use super::{Sso, admin, snapshot};
use crate::support::*;

fn rich() -> Value {
    json!({
        "redirectUris": ["https://b.example.com/cb", "https://a.example.com/cb"],
        "serviceAccountsEnabled": true,
        "serviceAccountRoles": {"realm": ["offline_access"]},
        "roles": [{"name": "read"}],
        "defaultClientScopes": ["roles", "email"],
        "protocolMappers": [{"name": "name", "protocolMapper": "oidc-full-name-mapper", "config": {"id.token.claim": "true"}}],
    })
}

fn surveys(sso: &Sso) -> usize {
    sso.relay.count(|call| call.path.contains("/clients?first=0"))
}

#[test]
fn converged_resources_cause_no_write_through_surveys_sweeps_and_a_restart() {
    let sso = Sso::vigilant();
    let (swept, plain) = (sso.client("rich", rich()), sso.client("plain", json!({})));
    let before = (sso.relay.writes(), sso.kube_relay.writes(), sso.passes(&plain));
    for restart in [false, true] {
        if restart {
            sso.restart();
        }
        let (surveyed, passes) = (surveys(&sso), sso.passes(&swept));
        becomes(|| surveys(&sso) > surveyed + 2 && sso.passes(&swept) > passes, true);
    }
    assert_eq!((sso.relay.writes(), sso.kube_relay.writes(), sso.passes(&plain)), before);
}

#[test]
fn a_restart_costs_pages_not_clients_and_finds_what_changed_meanwhile() {
    let sso = Sso::new();
    let clients: Vec<Handle> = (0..230).map(|index| sso.apply_client(&format!("c{index:03}"), json!({}))).collect();
    for client in &clients {
        sso.ready(client);
    }
    sso.kill();
    sso.tamper("c229", json!({"enabled": false}));
    sso.delete(&Handle::new("Secret", &sso.ns, "c007-oidc"));
    sso.relay.forget();
    sso.start();

    becomes(|| sso.stored("c229")["enabled"].clone(), true);
    sso.secret("c007-oidc");
    assert!(sso.relay.calls().len() < 15, "{:#?}", sso.relay.calls());
}

#[test]
fn an_edit_of_a_realm_costs_its_clients_one_listing() {
    let sso = Sso::new();
    let clients = ["a", "b", "c"].map(|name| sso.client(name, json!({})));
    let before = clients.each_ref().map(|client| sso.passes(client));
    sso.ready(&sso.apply_realm(json!({"displayName": "Corp"})));
    becomes(|| surveys(&sso) > 0, true);
    sso.poke(&sso.realm);
    assert_eq!(clients.each_ref().map(|client| sso.passes(client)), before);
}

#[test]
fn console_edits_are_put_back_with_an_event_and_undeclared_fields_are_left() {
    let sso = Sso::vigilant();
    sso.ready(&sso.apply_realm(json!({"bruteForceProtected": true})));
    let client = sso.client("shop", rich());
    let expected = merged(&snapshot::client(&sso, "shop"), &json!({"description": "Theirs"}));
    let ready = sso.ready(&client);

    sso.tamper("shop", json!({"enabled": false, "fullScopeAllowed": true, "redirectUris": ["*"], "protocolMappers": [], "description": "Theirs"}));
    let message = "Set back to what is declared: enabled, fullScopeAllowed, protocolMappers[name], redirectUris.";
    becomes(|| sso.events(&client, "DriftRepaired"), [message]);
    sso.by_hand("POST", &format!("{}/roles", sso.path("shop")), json!({"name": "backdoor"}));
    sso.by_hand("PUT", "", json!({"bruteForceProtected": false}));
    becomes(|| sso.events(&client, "DriftRepaired").len(), 2);
    assert_eq!((snapshot::client(&sso, "shop"), sso.ready(&client)), (expected, ready));
    becomes(|| sso.stored_realm()["bruteForceProtected"].clone(), true);
}

#[test]
fn the_secret_follows_a_regeneration_in_keycloak() {
    let sso = Sso::vigilant();
    sso.client("shop", json!({"serviceAccountsEnabled": true}));
    let regenerated = sso.by_hand("POST", &format!("{}/client-secret", sso.path("shop")), Value::Null);
    assert_none(
        sso.writes_during(|| becomes(|| sso.secret("shop-oidc")["clientSecret"].clone(), regenerated["value"].clone())),
    );
    sso.log_in("shop-oidc").unwrap();
}

#[test]
fn a_vanished_client_or_realm_comes_back_with_the_secret_that_pods_hold() {
    let sso = Sso::new();
    // With no sweeps, since a deletion in the middle of a pass is told as that pass's failure and not as drift.
    sso.edit(&sso.connection, json!({"driftInterval": "1s"}));
    let client = sso.client("shop", rich());
    let (secret, before) = (sso.secret("shop-oidc"), snapshot::client(&sso, "shop"));
    for (round, path) in [(1, format!("/{}{}", sso.ns, sso.path("shop"))), (2, format!("/{}", sso.ns))] {
        admin().send("DELETE", &path, &Value::Null).unwrap();
        becomes(
            || sso.relay.writes().iter().filter(|write| write.ends_with("/scope-mappings/realm")).count(),
            round + 1,
        );
        sso.ready(&client);
        becomes(|| snapshot::client(&sso, "shop"), before.clone());
        assert_eq!(sso.secret("shop-oidc"), secret);
        sso.log_in("shop-oidc").unwrap();
        becomes(|| sso.events(&client, "DriftRepaired").iter().any(|it| it.contains("made again")), true);
    }
}

#[test]
fn a_listing_that_always_breaks_off_does_not_stop_repairs() {
    let sso = Sso::vigilant();
    sso.client("shop", json!({}));
    sso.relay
        .intercept(|call| call.path.contains("first=").then_some(Fault::Answer(200, r#"[{"clientId":"account"},"#)));
    sso.tamper("shop", json!({"enabled": false}));
    becomes(|| sso.stored("shop")["enabled"].clone(), true);
}

#[test]
fn an_adopted_realm_that_vanishes_is_lost_and_not_made_again_empty() {
    let sso = Sso::without_realm();
    sso.make_realm_by_hand();
    sso.ready(&sso.apply_realm(json!({"adopt": true})));
    sso.by_hand("DELETE", "", Value::Null);
    sso.poke(&sso.realm);
    sso.expect(&sso.realm, "Lost", &[&sso.ns, "apply it again"]);
    assert_eq!(sso.stored_realm(), Value::Null);
}

#[test]
fn a_memo_that_is_taken_off_during_a_pass_comes_back_and_drift_is_still_repaired() {
    let sso = Sso::vigilant();
    let client = sso.client("shop", json!({}));
    let (kube, mut handle) = (sso.kube.clone(), Some(client.clone()));
    sso.relay.intercept(move |call| {
        let handle = handle.take_if(|_| call.method == "PUT")?;
        let strip = || kube.patch(&handle, &json!({"metadata": {"annotations": null}})).unwrap();
        std::thread::scope(|scope| drop(scope.spawn(strip)));
        Some(Fault::Delay(std::time::Duration::from_millis(300)))
    });
    sso.client("shop", json!({"name": "Shop"}));
    sso.tamper("shop", json!({"enabled": false}));
    becomes(|| sso.stored("shop")["enabled"].clone(), true);
}

#[test]
fn without_events_a_scopes_mappers_are_put_back_by_a_survey_and_its_roles_by_a_sweep() {
    let sso = Sso::vigilant();
    sso.provide(
        "ClientScope",
        "team",
        json!({"protocolMappers": rich()["protocolMappers"], "scopeMappings": {"realm": ["offline_access"]}}),
    );
    let (declared, (scope, path)) =
        (snapshot::thing(&sso, "ClientScope", "team"), snapshot::find(&sso, "ClientScope", "team").unwrap());
    let mapper = format!("{path}/protocol-mappers/models/{}", scope["protocolMappers"][0]["id"].as_str().unwrap());
    for (path, body) in
        [(mapper, Value::Null), (format!("{path}/scope-mappings/realm"), json!([sso.read("/roles/offline_access")]))]
    {
        sso.by_hand("DELETE", &path, body);
        becomes(|| snapshot::thing(&sso, "ClientScope", "team"), declared.clone());
    }
}

#[test]
fn a_login_is_no_drift_whatever_the_mappers_do_to_their_own_settings() {
    let sso = Sso::new();
    let types = "address allowed-origins acr amr audience-resolve full-name group-membership organization-membership sub \
        usermodel-attribute usermodel-client-role usermodel-property usermodel-realm-role usersessionmodel-note";
    let mapper = |name: &str| {
        let config = json!({"claim.name": name, "access.token.claim": "true", "user.attribute": "username", "user.session.note": "a"});
        json!({"name": name, "protocolMapper": format!("oidc-{name}-mapper"), "config": config})
    };
    let mappers: Value = types.split(' ').map(mapper).collect();
    let scope = sso.provide("ClientScope", "all", json!({"protocolMappers": mappers}));
    let spec = json!({"serviceAccountsEnabled": true, "protocolMappers": mappers, "defaultClientScopes": ["all"]});
    let client = sso.client("shop", spec);

    sso.log_in("shop-oidc").unwrap();
    sso.assert_quiet(&client);
    sso.assert_quiet(&scope);
}
