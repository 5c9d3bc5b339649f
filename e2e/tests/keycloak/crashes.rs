//! Killed before or after any write, or with any reply lost, a change ends as a clean one does.

use super::{Sso, outputs::deployment, snapshot};
use crate::support::{
    crash::{at_every_write, survive},
    *,
};

fn first() -> Value {
    json!({
        "rootUrl": "https://shop.example.com",
        "serviceAccountsEnabled": true,
        "serviceAccountRoles": {"realm": ["offline_access"]},
        "roles": [{"name": "read"}],
        "optionalClientScopes": ["email", "address", "phone", "offline_access", "organization", "microprofile-jwt"],
    })
}

fn is_ready(sso: &Sso, resource: &Handle) -> bool {
    let object = sso.get(resource);
    object["status"]["conditions"][0]["status"] == "True"
        && object["status"]["observedGeneration"] == object["metadata"]["generation"]
}

fn is_gone(sso: &Sso, object: &Handle) -> bool {
    sso.kube.find(object).unwrap().is_none()
}

#[test]
fn the_creation_of_a_client_survives_every_crash() {
    let sso = Sso::new();
    sso.client("clean", first());
    let client = Handle::new("KeycloakClient", &sso.ns, "shop");
    let writes = at_every_write(|fault| {
        let hit =
            survive(&sso, &sso.relay, fault, || drop(sso.apply_client("shop", first())), || is_ready(&sso, &client));
        assert_eq!(snapshot::client(&sso, "shop"), snapshot::client(&sso, "clean"), "{fault:?}");
        sso.log_in("shop-oidc").unwrap();
        sso.remove(&client);
        hit
    });
    assert_eq!(writes, 10);
}

#[test]
fn an_edit_that_removes_fields_and_rolls_a_workload_survives_every_crash() {
    let sso = Sso::new();
    let workload = deployment(&sso, "shop");
    let generation = || sso.get(&workload)["metadata"]["generation"].as_i64().unwrap();
    let second = json!({"name": "Shop", "output": {"template": {"NEW": "x"}, "restart": [{"kind": "Deployment", "name": "shop"}]}});
    sso.client("clean", second.clone());
    let writes = at_every_write(|fault| {
        let (client, before) = (sso.client("shop", first()), generation());
        let hit = survive(
            &sso,
            &sso.relay,
            fault,
            || drop(sso.apply_client("shop", second.clone())),
            || is_ready(&sso, &client),
        );
        assert_eq!(snapshot::client(&sso, "shop"), snapshot::client(&sso, "clean"), "{fault:?}");
        assert_eq!(generation(), before + 1, "{fault:?}");
        hit
    });
    assert!(writes >= 10, "{writes}");
}

#[test]
fn a_deletion_survives_every_crash() {
    let sso = Sso::new();
    let writes = at_every_write(|fault| {
        let client = sso.client("shop", json!({}));
        let hit = survive(&sso, &sso.relay, fault, || sso.delete(&client), || is_gone(&sso, &client));
        assert_eq!(sso.stored("shop"), Value::Null, "{fault:?}");
        assert!(is_gone(&sso, &Handle::new("Secret", &sso.ns, "shop-oidc")), "{fault:?}");
        hit
    });
    assert_eq!(writes, 3);
}

#[test]
fn a_handover_survives_every_crash() {
    let sso = Sso::new();
    let spec = json!({"clientId": "shop", "output": {"secretName": "login"}});
    let writes = at_every_write(|fault| {
        let old = sso.client("old", spec.clone());
        let before = (sso.path("shop"), sso.secret("login"));
        let new = sso.apply_client("new", spec.clone());
        sso.expect(&new, "Conflict", &[]);
        let hit = survive(&sso, &sso.relay, fault, || sso.delete(&old), || is_gone(&sso, &old) && is_ready(&sso, &new));
        assert_eq!((sso.path("shop"), sso.secret("login")), before, "{fault:?}");
        sso.remove(&new);
        hit
    });
    assert!(writes >= 5, "{writes}");
}

#[test]
fn the_life_of_a_realm_and_its_connection_survives_every_crash() {
    let sso = Sso::without_realm();
    let connection = Handle::new("KeycloakConnection", "", "own");
    let writes = at_every_write(|fault| {
        let create = || {
            sso.connect("own", json!({}));
            sso.apply_realm(
                json!({"connectionRef": {"name": "own"}, "deletionPolicy": "Delete", "displayName": "Corp"}),
            );
        };
        let hit =
            survive(&sso, &sso.relay, fault, create, || is_ready(&sso, &connection) && is_ready(&sso, &sso.realm));
        assert_eq!(sso.stored_realm()["displayName"], "Corp");
        let delete = || [&connection, &sso.realm].into_iter().for_each(|resource| sso.delete(resource));
        let hit_again =
            survive(&sso, &sso.relay, fault, delete, || is_gone(&sso, &connection) && is_gone(&sso, &sso.realm));
        assert_eq!(sso.stored_realm(), Value::Null, "{fault:?}");
        hit || hit_again
    });
    assert!(writes >= 5, "{writes}");
}
