//! A realm that is shared: what a tenant gets, and what happens when its grant shrinks.

use std::ops::Deref;

use super::{Sso, snapshot, specs::with_roles};
use crate::support::*;

/// A realm with one tenant namespace.
pub struct Shared {
    sso: Sso,
    pub team: String,
}

impl Deref for Shared {
    type Target = Sso;

    fn deref(&self) -> &Sso {
        &self.sso
    }
}

impl Shared {
    pub fn new(grant: Value) -> Self {
        let sso = Sso::new();
        let shared = Self { team: sso.new_namespace(), sso };
        shared.admit(&shared.team, Some("yes"));
        shared.grant(grant);
        shared
    }

    pub fn admit(&self, namespace: &str, label: Option<&str>) {
        self.kube
            .patch(&Handle::new("Namespace", "", namespace), &json!({"metadata": {"labels": {&self.ns: label}}}))
            .unwrap();
    }

    pub fn grant(&self, patch: Value) {
        let grant = json!({"namespaceSelector": {"matchLabels": {&self.ns: "yes"}}, "hosts": ["*.$(ns).example.com"]});
        self.ready(&self.apply_realm(json!({"tenants": [merged(&grant, &patch)]})));
    }

    pub fn ask_from(&self, namespace: &str, name: &str, spec: Value) -> Handle {
        let realm = json!({"realmRef": {"name": "corp", "namespace": self.ns}});
        self.apply(&Handle::new("KeycloakClient", namespace, name), merged(&realm, &spec))
    }

    pub fn ask(&self, name: &str, spec: Value) -> Handle {
        self.ask_from(&self.team, name, spec)
    }

    fn client_of_team(&self, name: &str) -> Value {
        snapshot::client(self, &format!("{}.{name}", self.team))
    }
}

#[test]
fn a_tenant_gets_a_prefixed_client_without_offline_access_and_can_delete_it() {
    let shared = Shared::new(json!({}));
    let client = shared.ask("shop", json!({"redirectUris": [format!("https://shop.{}.example.com/*", shared.team)]}));
    shared.ready(&client);
    assert_eq!(shared.kube.secret(&shared.team, "shop-oidc").unwrap()["clientId"], format!("{}.shop", shared.team));
    let has_offline = || shared.client_of_team("shop")["optionalClientScopes"].to_string().contains("offline_access");
    assert!(!has_offline());
    shared.assert_quiet(&client);
    shared.remove(&client);
    assert_eq!(shared.stored(&format!("{}.shop", shared.team)), Value::Null);
}

#[test]
fn a_forbidden_edit_changes_nothing() {
    let shared = Shared::new(json!({"realmRoles": ["uma_authorization"]}));
    let client = shared.ask("shop", with_roles(json!({"realm": ["uma_authorization"]})));
    shared.ready(&client);
    assert_none(shared.writes_during(|| {
        for edit in [with_roles(json!({"realm": ["offline_access"]})), json!({"name": "New", "redirectUris": ["*"]})] {
            shared.expect(&shared.ask("shop", edit), "Forbidden", &[]);
        }
    }));
}

#[test]
fn a_narrowed_grant_cuts_roles_and_scopes_back_then_disables_and_a_mended_one_restores_all() {
    let wide =
        json!({"realmRoles": ["uma_authorization"], "clientScopes": ["offline_access"], "grantTypes": ["password"]});
    let shared = Shared::new(wide.clone());
    let spec = json!({"optionalClientScopes": ["offline_access", "phone"], "directAccessGrantsEnabled": true});
    let client = shared.ask("shop", merged(&spec, &with_roles(json!({"realm": ["uma_authorization"]}))));
    shared.ready(&client);
    let whole = shared.client_of_team("shop");

    shared.grant(json!({"grantTypes": ["password"]}));
    shared.expect(&client, "Forbidden", &["spec.tenants[0].realmRoles"]);
    let cut =
        merged(&whole, &json!({"serviceAccountRoles": null, "scopeMappings": null, "optionalClientScopes": ["phone"]}));
    assert_eq!(shared.client_of_team("shop"), cut);
    shared.assert_quiet(&client);

    shared.grant(json!({}));
    shared.expect(&client, "Forbidden", &["spec.tenants[0].grantTypes", "disabled"]);
    assert_eq!(shared.client_of_team("shop"), merged(&cut, &json!({"enabled": null})));
    shared.grant(wide);
    shared.ready(&client);
    assert_eq!(shared.client_of_team("shop"), whole);
}

#[test]
fn a_namespace_that_loses_its_label_has_its_clients_disabled_and_never_deleted() {
    let shared = Shared::new(json!({"clientIdPrefix": "app-$(ns)-"}));
    let (client, id) = (shared.ask("shop", json!({})), format!("app-{}-shop", shared.team));
    shared.ready(&client);
    for (label, reason) in [(None, "Forbidden"), (Some("yes"), "Synced"), (None, "Forbidden")] {
        shared.admit(&shared.team, label);
        shared.expect(&client, reason, &[]);
        assert_eq!(shared.stored(&id)["enabled"], label.is_some());
    }
    shared.remove(&client);
    assert_eq!(shared.stored(&id)["enabled"], false);
}

#[test]
fn another_teams_role_and_audience_follow_its_grant_to_and_no_forged_memo_does() {
    let (shared, offer) =
        (Shared::new(json!({})), |to: &[&str]| json!({"roles": [{"name": "read", "grantTo": {"namespaces": to}}]}));
    let owner = shared.new_namespace();
    shared.admit(&owner, Some("yes"));
    let stock = format!("{owner}.stock");
    let audience =
        json!({"name": "a", "protocolMapper": "oidc-audience-mapper", "config": {"included.client.audience": stock}});
    let reader = shared.ask("reader", with_roles(json!({"clients": {&stock: ["read"]}})));
    let caller = shared.ask("caller", json!({"protocolMappers": [audience]}));
    shared.ready(&shared.ask_from(&owner, "stock", offer(&[])));

    let forger = shared.ask("forger", merged(&offer(&[&shared.team]), &json!({"mode": "Paused"})));
    let place = ["KeycloakConnection=default".into(), format!("realm={}", shared.ns), format!("clientId={stock}")];
    let memo = json!({"owner": format!("KeycloakClient/{}/forger", shared.team), "place": place}).to_string();
    let metadata = json!({"annotations": {"fairlead.dev/memo": memo}, "finalizers": ["fairlead.dev/finalizer"]});
    shared.kube.patch(&forger, &json!({"metadata": metadata})).unwrap();
    for client in [&reader, &caller] {
        shared.poke(client);
        shared.expect(client, "Forbidden", &["another team's", "grantTo"]);
    }

    shared.ask_from(&owner, "stock", offer(&[&shared.team]));
    shared.ready(&caller);
    shared.ready(&reader);
    assert_eq!(shared.client_of_team("reader")["serviceAccountRoles"], json!({"clients": {&stock: ["read"]}}));
    shared.ask_from(&owner, "stock", offer(&[]));
    shared.expect(&reader, "Forbidden", &["grantTo"]);
    assert_eq!(shared.client_of_team("reader").get("serviceAccountRoles"), None);

    shared.provide("Role", "auditor", json!({"grantTo": {"namespaces": [shared.team]}}));
    shared.ready(&shared.ask("reader", with_roles(json!({"realm": ["auditor"]}))));
}

#[test]
fn a_quota_holds_for_a_crowd_and_counts_what_is_retained() {
    let shared = Shared::new(json!({"maxClients": 3}));
    let kept = shared.ask("kept", json!({"deletionPolicy": "Retain"}));
    shared.ready(&kept);
    shared.remove(&kept);
    shared.kill();
    let crowd: Vec<Handle> = (0..10).map(|index| shared.ask(&format!("app-{index}"), json!({}))).collect();
    shared.start();
    becomes(|| (shared.count(&crowd, "Synced"), shared.count(&crowd, "Forbidden")), (2, 8));
    assert_eq!(shared.read(&format!("/clients?search=true&clientId={}.", shared.team)).as_array().unwrap().len(), 3);
}

#[test]
fn neither_a_missing_role_nor_a_dropped_memo_keeps_a_withdrawn_role_alive() {
    let shared = Shared::new(json!({"realmRoles": ["uma_authorization"]}));
    let [waiting, replaced] =
        ["waiting", "replaced"].map(|name| shared.ask(name, with_roles(json!({"realm": ["uma_authorization"]}))));
    shared.ready(&waiting);
    shared.ready(&replaced);
    shared.ask("waiting", with_roles(json!({"clients": {format!("{}.waiting", shared.team): ["nope"]}})));
    shared.expect(&waiting, "WaitingForReference", &["nope"]);
    shared.grant(json!({}));
    becomes(|| shared.client_of_team("waiting")["serviceAccountRoles"].take(), Value::Null);

    shared.kill();
    shared.kube.patch(&replaced, &json!({"metadata": {"annotations": null}})).unwrap();
    shared.admit(&shared.team, None);
    shared.start();
    shared.expect(&replaced, "Forbidden", &["disabled"]);
}

#[test]
fn a_reference_to_the_vault_in_the_generated_secret_never_reaches_keycloak() {
    let shared = Shared::new(json!({}));
    let client = shared.ask("shop", json!({}));
    shared.ready(&client);
    shared.kill();
    shared.by_hand("DELETE", &shared.path(&format!("{}.shop", shared.team)), Value::Null);
    let forged = json!({"stringData": {"clientSecret": "${vault.smtp}"}});
    shared.kube.patch(&Handle::new("Secret", &shared.team, "shop-oidc"), &forged).unwrap();
    shared.start();
    becomes(|| shared.kube.secret(&shared.team, "shop-oidc").unwrap()["clientSecret"].len(), 64);
    assert!(shared.relay.calls().iter().all(|call| !call.body.contains("vault")));
}
