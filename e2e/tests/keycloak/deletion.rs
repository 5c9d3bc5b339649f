//! Deletion ends, or names its blocker and the way out.

use super::Sso;
use crate::support::*;

#[test]
fn a_realm_is_retained_by_default_and_its_client_can_still_be_deleted_afterwards() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    sso.remove(&sso.realm);
    becomes(|| sso.events(&sso.realm, "Retained").len(), 1);
    sso.expect(&client, "WaitingForReference", &["does not exist"]);
    sso.remove(&client);
    sso.gone(&Handle::new("Secret", &sso.ns, "shop-oidc"));
    assert_eq!(sso.stored("shop"), Value::Null);
    assert_none(sso.writes_during(|| drop(sso.ready(&sso.apply_realm(json!({}))))));
}

#[test]
fn a_realm_and_a_connection_wait_for_what_depends_on_them_and_take_nothing_new() {
    let sso = Sso::new();
    sso.ready(&sso.apply_realm(json!({"deletionPolicy": "Delete"})));
    let client = sso.client("shop", json!({}));
    sso.delete(&sso.connection);
    sso.delete(&sso.realm);
    sso.expect(&sso.realm, "WaitingForDependents", &["KeycloakClient", "/shop", "Retain"]);
    sso.expect(&sso.connection, "WaitingForDependents", &["KeycloakRealm", "/corp"]);
    sso.expect(&sso.apply_client("late", json!({})), "WaitingForReference", &["being deleted"]);
    sso.client("shop", json!({"name": "Still managed"}));

    sso.remove(&client);
    sso.gone(&sso.connection);
    assert_eq!(sso.stored_realm(), Value::Null);
}

#[test]
fn a_client_that_is_already_gone_counts_as_deleted() {
    let sso = Sso::new();
    let [first, second] = ["first", "second"].map(|name| sso.client(name, json!({})));
    sso.by_hand("DELETE", &sso.path("first"), Value::Null);
    sso.remove(&first);
    sso.by_hand("DELETE", "", Value::Null);
    sso.remove(&second);
}

#[test]
fn without_credentials_a_deletion_names_the_secret_and_either_way_out_works() {
    let sso = Sso::new();
    let [kept, deleted] = ["kept", "deleted"].map(|name| sso.client(name, json!({})));
    sso.kill();
    sso.remove(&Handle::new("Secret", &sso.ns, "keycloak"));
    sso.start();
    for client in [&kept, &deleted] {
        sso.delete(client);
        sso.expect(client, "ProviderUnavailable", &["/keycloak, which does not exist", "spec.deletionPolicy: Retain"]);
    }
    sso.edit(&kept, json!({"deletionPolicy": "Retain"}));
    sso.gone(&kept);
    sso.put_secret("keycloak", "secret", &super::admin().secret);
    sso.gone(&deleted);
    assert_eq!((sso.stored("kept").is_object(), sso.stored("deleted")), (true, Value::Null));
}

#[test]
fn a_proxys_404_is_never_taken_for_a_client_that_is_gone() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    sso.relay.intercept(|call| call.path.contains("/clients").then_some(Fault::Answer(404, "<h1>Not Found</h1>")));
    sso.delete(&client);
    sso.expect(&client, "ProviderUnavailable", &["not Keycloak's"]);
    sso.relay.heal();
    sso.gone(&client);
    assert_eq!(sso.stored("shop"), Value::Null);
}

#[test]
fn a_last_moment_switch_to_retain_is_seen_before_anything_is_destroyed() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    let (kube, handle) = (sso.kube.clone(), client.clone());
    sso.relay.intercept(move |call| {
        let retain = || kube.patch(&handle, &json!({"spec": {"deletionPolicy": "Retain"}})).unwrap();
        call.path.contains("clientId=shop").then(|| std::thread::scope(|scope| drop(scope.spawn(retain))));
        None
    });
    sso.remove(&client);
    assert!(sso.stored("shop").is_object());
}

#[test]
fn a_deletion_is_retried_while_the_connections_secret_is_gone() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    sso.remove(&Handle::new("Secret", &sso.ns, "keycloak"));
    sso.expect(&sso.connection, "WaitingForReference", &[]);
    let mut faults = vec![Fault::Answer(500, r#"{"error":"unknown_error"}"#); 2];
    sso.relay.intercept(move |call| if call.method == "DELETE" { faults.pop() } else { None });
    sso.remove(&client);
    assert_eq!(sso.stored("shop"), Value::Null);
}

#[test]
fn an_orphaning_deletion_keeps_the_secret_whenever_the_operator_sees_it() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    sso.kill();
    sso.kubectl(&format!("delete keycloakclient/shop --cascade=orphan --wait=false -n {}", sso.ns), "").ends(0, &[]);
    becomes(|| sso.get(&client)["metadata"]["finalizers"].clone(), json!(["fairlead.dev/finalizer"]));
    sso.start();
    sso.gone(&client);
    sso.kube.secret(&sso.ns, "shop-oidc").unwrap();
}

#[test]
fn a_client_can_move_once_its_realm_is_gone() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    sso.remove(&sso.realm);
    sso.by_hand("DELETE", "", Value::Null);
    let other = format!("{}-other", sso.ns);
    sso.apply(&Handle::new("KeycloakRealm", &sso.ns, &other), json!({}));
    sso.edit(&client, json!({"realmRef": {"name": other}}));
    assert!(sso.ready(&client)["outputs"]["issuer"].as_str().unwrap().ends_with(&other));
}

#[test]
fn uninstalling_by_the_manual_leaves_logins_working_and_secrets_in_place() {
    let sso = Sso::new();
    let person = json!({"email": "ada@example.com", "firstName": "Ada", "lastName": "L", "generatePassword": true});
    sso.client("shop", json!({"serviceAccountsEnabled": true}));
    sso.provide("User", "ada", person);
    // This is all that `helm uninstall` means to them.
    sso.kill();
    let page = std::fs::read_to_string(fairlead_lab::checkout("docs/upgrade.md")).unwrap();
    for line in page.lines().filter(|line| line.starts_with("kubectl ")) {
        let commands = line
            .split("  #")
            .next()
            .unwrap()
            .trim()
            .split(" | ")
            .map(|it| it.replace("kubectl ", "").replace('\'', ""));
        commands.fold(String::new(), |input, command| sso.kubectl(&command, &input).ends(0, &[]).out);
    }

    assert_eq!(sso.kubectl("get fairlead -A -o name", "").ends(0, &[]).out, "");
    sso.log_in("shop-oidc").unwrap();
    sso.log_in_as("ada", &sso.kube.secret(&sso.ns, "ada-user").unwrap()["password"]).unwrap();
}
