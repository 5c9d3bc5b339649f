//! The operator changes, deletes and discloses only what carries its mark, where it has been let in.

use super::{Sso, snapshot};
use crate::support::*;

#[test]
fn a_client_made_by_hand_is_untouched_until_adopted_and_then_only_in_what_is_declared() {
    let sso = Sso::new();
    sso.by_hand(
        "POST",
        "/clients",
        json!({"clientId": "shop", "directAccessGrantsEnabled": true, "secret": "the-hand-made-secret"}),
    );
    let before = snapshot::client(&sso, "shop");
    let client = sso.apply_client("shop", json!({"name": "Shop"}));
    sso.expect(&client, "Conflict", &[r#"client "shop""#, "spec.adopt: true"]);
    assert_eq!(sso.kube.secret(&sso.ns, "shop-oidc").ok(), None);
    sso.remove(&client);
    assert_eq!(snapshot::client(&sso, "shop"), before);

    sso.client("shop", json!({"name": "Shop", "adopt": true}));
    assert_eq!(snapshot::client(&sso, "shop"), merged(&before, &json!({"name": "Shop"})));
    assert_eq!(sso.secret("shop-oidc")["clientSecret"], "the-hand-made-secret");

    // The mark remembers the adoption when the spec no longer does.
    sso.remove(&sso.client("shop", json!({"name": "Shop"})));
    assert_eq!(sso.stored("shop")["directAccessGrantsEnabled"], true);
    becomes(|| sso.events(&client, "Retained"), ["The client stays, with its mark: it was adopted."]);
    sso.remove(&sso.client("shop", json!({"deletionPolicy": "Delete"})));
    assert_eq!(sso.stored("shop"), Value::Null);
}

#[test]
fn a_second_claimant_in_another_namespace_can_neither_change_read_nor_delete() {
    let sso = Sso::vigilant();
    let first = sso.client("shop", json!({"name": "First"}));
    let other = sso.new_namespace();
    sso.edit(&sso.connection, json!({"admins": {"namespaces": [sso.ns, other]}}));
    let writes = sso.writes_during(|| {
        sso.ready(
            &sso.apply(&Handle::new("KeycloakRealm", &other, "corp"), json!({"realm": sso.ns, "mode": "Observe"})),
        );
        let second = Handle::new("KeycloakClient", &other, "shop");
        sso.apply(&second, json!({"realmRef": {"name": "corp"}, "name": "Second", "adopt": true}));
        sso.expect(&second, "Conflict", &[&format!("KeycloakClient/{}/shop", sso.ns)]);
        assert_eq!(sso.kube.secret(&other, "shop-oidc").ok(), None);

        // A memo says where to look, and never whose the thing is.
        let memo = sso.get(&first)["metadata"]["annotations"]["fairlead.dev/memo"].as_str().unwrap().to_owned();
        let forged = memo.replace(&format!("KeycloakClient/{}/", sso.ns), &format!("KeycloakClient/{other}/"));
        let metadata = json!({"annotations": {"fairlead.dev/memo": forged}, "finalizers": ["fairlead.dev/finalizer"]});
        sso.kube.patch(&second, &json!({"metadata": metadata})).unwrap();
        sso.remove(&second);
    });
    assert_none(writes);
    assert_eq!(sso.stored("shop")["name"], "First");
}

#[test]
fn of_many_that_adopt_one_client_at_once_exactly_one_gets_it() {
    let sso = Sso::new();
    sso.by_hand("POST", "/clients", json!({"clientId": "shop"}));
    sso.kill();
    let claimants = ["a", "b", "c", "d"]
        .map(|name| sso.apply_client(name, json!({"clientId": "shop", "adopt": true, "name": name})));
    let writes = sso.writes_during(|| {
        sso.start();
        let reasons = || claimants.iter().map(|it| sso.get(it)["status"]["conditions"][0]["reason"].clone()).collect();
        becomes(|| snapshot::tidy(&reasons()), json!(["Conflict", "Conflict", "Conflict", "Synced"]));
    });
    assert_eq!(writes.len(), 1);
}

#[test]
fn a_resource_made_again_without_status_or_memo_finds_its_client_by_the_mark() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    let (secret, id) = (sso.secret("shop-oidc"), sso.path("shop"));
    let writes = sso.writes_during(|| {
        sso.wipe_status(&client);
        sso.ready(&client);
        sso.kill();
        sso.rip_out(&client);
        sso.apply_client("shop", json!({}));
        sso.start();
        sso.ready(&client);
    });
    assert_none(writes);
    assert_eq!((sso.secret("shop-oidc"), sso.path("shop")), (secret, id));
    sso.remove(&client);
    assert_eq!(sso.stored("shop"), Value::Null);
}

#[test]
fn what_a_deleted_resource_left_behind_needs_adoption_by_another_name() {
    let sso = Sso::new();
    sso.remove(&sso.client("old", json!({"clientId": "shop", "name": "Old", "deletionPolicy": "Retain"})));
    sso.expect(&sso.apply_client("new", json!({"clientId": "shop"})), "Conflict", &["left behind", "/old"]);
    sso.client("new", json!({"clientId": "shop", "adopt": true}));
    assert_eq!(sso.stored("shop")["name"], "Old");
}

#[test]
fn another_clusters_or_an_earlier_namespaces_things_are_taken_over_only_when_listed() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    let ours = format!("{}/{}", sso.cluster_id(), sso.namespace_id(&sso.ns));
    assert_eq!(sso.stored("shop")["attributes"]["fairlead.dev/origin"], ours);

    let earlier = format!("{}/earlier-namespace", sso.cluster_id());
    for (origin, listed, adopt) in [("old-cluster/x", "old-cluster", true), (&*earlier, "earlier-namespace", false)] {
        sso.tamper("shop", json!({"attributes": {"fairlead.dev/origin": origin}}));
        assert_none(sso.writes_during(|| {
            sso.expect(
                &sso.apply_client("shop", json!({"adopt": adopt, "name": listed})),
                "Conflict",
                &[listed, "takeOverFrom"],
            );
        }));
        sso.edit(&sso.connection, json!({"takeOverFrom": [listed]}));
        sso.ready(&client);
        let attributes = sso.stored("shop")["attributes"].clone();
        assert_eq!((&attributes["fairlead.dev/origin"], attributes.get("fairlead.dev/adopted")), (&json!(ours), None));
    }
}

#[test]
fn renaming_a_manifest_keeps_the_client_its_id_and_its_secret() {
    let sso = Sso::new();
    let spec = json!({"clientId": "shop", "output": {"secretName": "login"}});
    let old = sso.client("old", merged(&spec, &json!({"name": "Old"})));
    let secret = Handle::new("Secret", &sso.ns, "login");
    let identity = || (sso.path("shop"), sso.secret("login"), sso.get(&secret)["metadata"]["uid"].clone());
    let before = identity();

    let new = sso.apply_client("new", spec);
    sso.remove(&old);
    sso.ready(&new);
    assert_eq!((identity(), &sso.stored("shop")["name"]), (before, &json!("")));
    sso.remove(&new);
    assert_eq!(sso.stored("shop"), Value::Null);
}

#[test]
fn names_too_long_for_a_mark_still_have_one_owner() {
    let sso = Sso::new();
    let spec = |secret: &str| json!({"clientId": "shop", "adopt": true, "output": {"secretName": secret}});
    let long = "a".repeat(252);
    sso.client(&format!("{long}1"), spec("one"));
    sso.expect(&sso.apply_client(&format!("{long}2"), spec("two")), "Conflict", &["belongs to"]);
}

#[test]
fn only_the_connections_admins_declare_realms_and_only_their_namespace_clients() {
    let sso = Sso::new();
    let other = sso.new_namespace();
    let realm = Handle::new("KeycloakRealm", &other, &other);
    let writes = sso.writes_during(|| {
        sso.expect(&sso.apply(&realm, json!({})), "Forbidden", &[&other, "spec.admins"]);
        let client = sso.apply(
            &Handle::new("KeycloakClient", &other, "shop"),
            json!({"realmRef": {"name": "corp", "namespace": sso.ns}}),
        );
        sso.expect(&client, "Forbidden", &["spec.realmRef", &sso.ns]);
    });
    assert_none(writes);

    sso.edit(&sso.connection, json!({"admins": {"namespaceSelector": {"matchLabels": {"sso": other}}}}));
    sso.kube.patch(&Handle::new("Namespace", "", &other), &json!({"metadata": {"labels": {"sso": other}}})).unwrap();
    sso.ready(&realm);
}

#[test]
fn a_withdrawn_grant_stops_edits_and_releases_without_deleting() {
    let sso = Sso::new();
    sso.ready(&sso.apply_realm(json!({"deletionPolicy": "Delete"})));
    let client = sso.client("shop", json!({}));
    let writes = sso.writes_during(|| {
        sso.edit(&sso.connection, json!({"admins": null}));
        sso.expect(&sso.realm, "Forbidden", &[]);
        sso.edit(&client, json!({"name": "Shop"}));
        sso.expect(&client, "Forbidden", &["spec.admins"]);
        sso.remove(&sso.realm);
        sso.remove(&client);
    });
    assert_none(writes);
}

#[test]
fn renaming_a_realms_manifest_and_its_clients_together_keeps_both() {
    let sso = Sso::new();
    let spec = json!({"clientId": "shop", "output": {"secretName": "login"}});
    let old = sso.client("old", spec.clone());
    let before = (sso.path("shop"), sso.secret("login"));

    let realm = sso.apply(&Handle::new("KeycloakRealm", &sso.ns, "renamed"), json!({"realm": sso.ns}));
    let new = sso.apply_client("new", merged(&spec, &json!({"realmRef": {"name": "renamed"}})));
    sso.delete(&old);
    sso.expect(&old, "WaitingForReference", &["/new", "spec.deletionPolicy: Retain"]);
    sso.remove(&sso.realm);
    sso.ready(&realm);
    sso.gone(&old);
    sso.ready(&new);
    assert_eq!((sso.path("shop"), sso.secret("login")), before);
}

#[test]
fn an_heir_is_held_before_the_mark_moves_so_that_deleting_it_leaks_nothing() {
    let sso = Sso::new();
    let old = sso.client("old", json!({"clientId": "shop"}));
    let new = sso.apply_client("new", json!({"clientId": "shop"}));
    sso.expect(&new, "Conflict", &[]);
    sso.relay.intercept(|call| call.is_write().then_some(Fault::HangAfter));
    sso.delete(&old);
    becomes(|| sso.relay.hung(), 1);
    sso.kill();
    sso.relay.heal();
    sso.delete(&new);
    sso.start();
    sso.gone(&old);
    sso.gone(&new);
    assert_eq!(sso.stored("shop"), Value::Null);
}

#[test]
fn a_deletion_goes_by_the_grant_where_the_thing_is_whatever_the_spec_names_by_now() {
    let sso = Sso::new();
    sso.ready(&sso.apply_realm(json!({"deletionPolicy": "Delete"})));
    let client = sso.client("shop", json!({}));
    sso.edit(&client, json!({"realmRef": {"namespace": "mistyped"}}));
    sso.remove(&client);
    assert_eq!(sso.stored("shop"), Value::Null);

    sso.edit(&sso.connection, json!({"admins": null}));
    sso.expect(&sso.realm, "Forbidden", &[]);
    sso.edit(&sso.realm, json!({"connectionRef": {"name": "nowhere"}}));
    sso.remove(&sso.realm);
    assert!(sso.stored_realm().is_object());
}

#[test]
fn adoption_keeps_the_description_of_a_role_until_one_has_been_declared() {
    let sso = Sso::new();
    sso.by_hand("POST", "/clients", json!({"clientId": "shop"}));
    let roles = format!("{}/roles", sso.path("shop"));
    sso.by_hand("POST", &roles, json!({"name": "read", "description": "Theirs"}));
    for (declared, expected) in [(None, "Theirs"), (Some("Ours"), "Ours"), (None, "")] {
        let role = merged(&json!({"name": "read"}), &json!({"description": declared}));
        sso.client("shop", json!({"adopt": true, "roles": [role]}));
        assert_eq!(sso.by_hand("GET", &roles, Value::Null)[0]["description"].as_str().unwrap_or(""), expected);
    }
}
